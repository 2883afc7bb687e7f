"""Starts a host's systemd in namespaces of its own, and exits: python -m tests.lab.boot ARGUMENTS (see `main`)."""

from __future__ import annotations

import os
import stat
import sys
import uuid
from pathlib import Path
from typing import NoReturn

from tests.lab import cgroups
from tests.lab.build import LAYERS
from tests.lab.disk import Disk
from tests.lab.process import CLONE_NEWNET, CLONE_NEWPID, CONFINED, NAMESPACES, identity, system_call

MS_RDONLY, MS_REMOUNT, MS_BIND, MS_REC, MS_PRIVATE, MS_SHARED = 1, 1 << 5, 1 << 12, 1 << 14, 1 << 18, 1 << 20
MNT_DETACH = 2
DEVICES = ("full", "null", "random", "tty", "urandom", "zero")
# The kubelet insists on setting these machine-wide knobs, so it gets plain files.
KUBELET_KNOBS = (
    "kernel/keys/root_maxbytes",
    "kernel/keys/root_maxkeys",
    "kernel/panic",
    "kernel/panic_on_oops",
    "vm/overcommit_memory",
    "vm/panic_on_oom",
)


def main(name: str, system: str, disk: str, network: str, pid_file: str, *groups: str) -> None:
    hierarchies = cgroups.of_this_machine()
    os.umask(0o022)
    for group in groups:
        Path(group, "cgroup.procs").write_text("0")
    with open(network) as namespace:
        system_call("setns", namespace.fileno(), CLONE_NEWNET)
    system_call("unshare", CLONE_NEWPID)
    executed, executing = os.pipe()  # Closed by the child's exec, or by its death.
    child = os.fork()
    if not child:
        system_call("unshare", NAMESPACES & ~CLONE_NEWPID)
        _become_init(name, Path(system), Disk(Path(disk)), hierarchies)
    Path(pid_file).write_text(identity(child))
    os.close(executing)
    os.read(executed, 1)


def _become_init(name: str, system: Path, disk: Disk, hierarchies: list[cgroups.Hierarchy]) -> NoReturn:
    _mount("", "/", flags=MS_REC | MS_PRIVATE)
    _mount_disk(system, disk)
    _mount_new("tmpfs", "run", "mode=755")
    _mount_devices()
    _mount_kernel()
    _mount_cgroups(hierarchies)
    system_call("sethostname", name.encode(), len(name))
    system_call("pivot_root", b".", b".")
    system_call("umount2", b".", MNT_DETACH)
    os.chdir("/")
    _mount("", "/", flags=MS_REC | MS_SHARED)
    environment = {"container": "lab", "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE": "1"}
    os.execve(CONFINED[0], [*CONFINED, "/usr/lib/systemd/systemd"], environment)


def _mount_disk(system: Path, disk: Disk) -> None:
    """Ends in the host's root folder."""
    # `volatile` makes fsync free. A host's power cut loses nothing by it, since the page cache is the real machine's.
    _mount_new("overlay", disk.mount_point, f"lowerdir={system},upperdir={disk.changes},workdir={disk.work},volatile")
    os.chdir(disk.mount_point)
    _mount(disk.layers, LAYERS, flags=MS_BIND)
    _mount(disk.kubelet, "var/lib/kubelet", flags=MS_BIND)


def _mount_devices() -> None:
    _mount_new("tmpfs", "dev", "mode=755")
    for device in DEVICES:
        os.mknod(f"dev/{device}", stat.S_IFCHR, os.stat(f"/dev/{device}").st_rdev)
        os.chmod(f"dev/{device}", 0o666)
    _mount_new("devpts", "dev/pts", "newinstance,ptmxmode=666,mode=620,gid=5")
    _mount_new("tmpfs", "dev/shm")
    os.symlink("pts/ptmx", "dev/ptmx")
    os.symlink("null", "dev/kmsg")


def _mount_kernel() -> None:
    """Only the network's settings are a host's own. The rest of the kernel is the real machine's."""
    _mount("sysfs", "sys", "sysfs", MS_RDONLY)
    _mount_new("proc", "proc")
    _mount("proc/sys/net", "proc/sys/net", flags=MS_BIND)
    for name in ("acpi", "bus", "driver", "dynamic_debug", "fs", "irq", "mtrr", "scsi", "sys", "sysrq-trigger"):
        path = Path("proc", name)
        if path.exists():
            _mount(path, path, flags=MS_BIND | MS_REC)
            _mount("", path, flags=MS_REMOUNT | MS_BIND | MS_RDONLY)
    for knob in KUBELET_KNOBS:
        _replace(Path("proc/sys", knob), Path("proc/sys", knob).read_text())
    _replace(Path("proc/sys/kernel/random/boot_id"), f"{uuid.uuid4()}\n")
    _replace(Path("proc/swaps"), "Filename\tType\tSize\tUsed\tPriority\n")  # A laptop's swap would stop the kubelet.


def _replace(path: Path, text: str) -> None:
    if path.exists():
        stand_in = Path("run/lab", path.name)
        stand_in.parent.mkdir(exist_ok=True)
        stand_in.write_text(text)
        _mount(stand_in, path, flags=MS_BIND)


def _mount_cgroups(hierarchies: list[cgroups.Hierarchy]) -> None:
    """In the cgroup namespace, each of these mounts shows only the host's own cgroup."""
    top = cgroups.ROOT.relative_to("/")
    v1 = [hierarchy for hierarchy in hierarchies if hierarchy.controllers]
    if not v1:
        _mount_new("cgroup2", top)
        return
    _mount_new("tmpfs", top, "mode=755")
    for hierarchy in v1:
        folder, options = hierarchy.mount_point.name, ",".join(hierarchy.controllers)
        _mount_new("cgroup", top / folder, f"none,{options}" if options.startswith("name=") else options)
        if len(hierarchy.controllers) > 1:
            for alias in set(hierarchy.controllers) - {folder}:
                (top / alias).symlink_to(folder)


def _mount_new(kind: str, target: str | Path, options: str = "") -> None:
    Path(target).mkdir(exist_ok=True)
    _mount(kind, target, kind, options=options)


def _mount(source: str | Path, target: str | Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    system_call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), flags, os.fsencode(options))


if __name__ == "__main__":
    main(*sys.argv[1:])
