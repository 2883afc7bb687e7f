"""The read-only system that all hosts share."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from tests.lab import debian, images
from tests.lab.addresses import NUMBERS, address, hostname
from tests.lab.commands import run
from tests.support.programs import KUBERNETES_VERSION, cached, kubernetes_programs, oldest_python

HERE = Path(__file__).parent
PYTHON = "/opt/python3.9/bin/python3.9"
LAYERS = "var/lib/containerd/io.containerd.snapshotter.v1.overlayfs/snapshots"
MASKED_UNITS = (
    # These would reach for the real machine's kernel or consoles.
    "console-getty.service",
    "dev-hugepages.mount",
    "getty.target",
    "proc-sys-fs-binfmt_misc.automount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journald-audit.socket",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-sysctl.service",
    # These would change files or spend time that no test asked for.
    "ldconfig.service",
    "systemd-firstboot.service",
    "systemd-journal-catalog-update.service",
    "systemd-logind.service",
    "systemd-sysusers.service",
    "systemd-update-done.service",
)


@dataclass(frozen=True)
class Build:
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def layers(self) -> Path:
        """The unpacked images. They lie outside the root, because overlayfs cannot keep its changes on overlayfs."""
        return self.folder / "layers"

    @property
    def key(self) -> Path:
        return self.folder / "key"

    @property
    def stamp(self) -> str:
        """Differs between any two builds, even of one recipe. A disk fits only the build that it was made on."""
        return (self.folder / "stamp").read_text()


def recipe(source: Path = HERE, kubernetes: str = KUBERNETES_VERSION) -> str:
    """A digest of everything that decides what a build contains."""
    code = (source / name for name in ("addresses.py", "build.py", "debian.py", "images.py"))
    digest = hashlib.sha256(kubernetes.encode())
    for path in sorted((*code, *filter(Path.is_file, source.glob("files/**/*")))):
        digest.update(bytes(path.relative_to(source)) + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]


def current(kubernetes: str) -> Build:
    """The build of this recipe, made now if there is none."""
    debian.install_tools()
    umask = os.umask(0o022)
    try:
        return Build(cached(f"lab-build-{recipe(HERE, kubernetes)}", lambda folder: _make(folder, kubernetes)))
    finally:
        os.umask(umask)


def _make(folder: Path, kubernetes: str) -> None:
    print(f"Building the lab's hosts in {folder}, from Debian's and conda-forge's packages", file=sys.stderr)
    folder.chmod(0o700)  # It holds a private key and set-uid programs.
    build = Build(folder)
    run("cp", "-a", debian.base_system(), build.root)
    _add_programs(build.root, kubernetes_programs(kubernetes))
    _configure(build.root)
    _add_logins(build)
    images.install(build.root, kubernetes)
    (build.root / LAYERS).rename(build.layers)
    (build.root / LAYERS).mkdir()
    (folder / "stamp").write_text(uuid.uuid4().hex)


def _add_programs(root: Path, kubernetes: Path) -> None:
    for program in ("kubeadm", "kubectl", "kubelet"):
        run("install", kubernetes / program, root / "usr/bin")
    run("cp", "-a", oldest_python().parents[1], root / "opt/python3.9")
    # Otherwise the first task on each host would compile the library, and leave the files behind.
    run("chroot", root, PYTHON, "-m", "compileall", "-q", "-x", "/tests?/", "/opt/python3.9/lib/python3.9")


def _configure(root: Path) -> None:
    run("cp", "-r", "--no-preserve=mode", f"{HERE}/files/.", root)
    (root / "etc/sudoers.d/deploy").chmod(0o440)
    for folder in ("etc/kubernetes/manifests", "etc/cni/net.d", "var/lib/kubelet"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    shutil.rmtree(root / "var/log/journal", ignore_errors=True)
    (root / "etc/resolv.conf").write_text("")
    names = "".join(f"{address(number)} {hostname(number)}\n" for number in NUMBERS)
    (root / "etc/hosts").write_text(f"127.0.0.1 localhost\n::1 localhost\n{names}")

    # Without CAP_SYS_RESOURCE nothing may lower its OOM score or raise a hard limit.
    units = root / "usr/lib/systemd/system"
    containerd = units / "containerd.service"
    containerd.write_text(re.sub(r"(?m)^(OOMScoreAdjust|Limit\w+)=.*\n", "", containerd.read_text()))

    systemctl = ("chroot", root, "systemctl", "--root=/")
    run(*systemctl, "enable", "containerd", "kubelet", "ssh")
    run(*systemctl, "disable", "etcd")
    run(*systemctl, "mask", *MASKED_UNITS, *(timer.name for timer in units.glob("*.timer")))


def _add_logins(build: Build) -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", build.key)
    run("chroot", build.root, "useradd", "--create-home", "--shell", "/bin/bash", "deploy")
    for user, home in (("root", "root"), ("deploy", "home/deploy")):
        (build.root / home / ".ssh").mkdir(mode=0o700, exist_ok=True)
        shutil.copy(build.key.with_suffix(".pub"), build.root / home / ".ssh/authorized_keys")
        run("chroot", build.root, "chown", "-R", f"{user}:", f"/{home}/.ssh")
