"""A cgroup for each host, in every hierarchy that the real machine has."""

from __future__ import annotations

import errno
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tests.lab import process
from tests.lab.commands import LabError

ROOT = Path("/sys/fs/cgroup")
NEEDED_ON_V2 = ("cpu", "cpuset", "memory", "pids")


@dataclass(frozen=True)
class Hierarchy:
    mount_point: Path
    controllers: tuple[str, ...]  # Empty for v2. A v1 hierarchy can have several, or only a name: ("name=systemd",).
    parent: Path  # Where hosts' cgroups go.


def hierarchies(mountinfo: str, membership: str) -> list[Hierarchy]:
    """The hierarchies that are mounted, given a process's /proc/PID/mountinfo and /proc/PID/cgroup."""
    own = {names: path for _, names, path in (line.split(":", 2) for line in membership.splitlines())}
    found = {}
    for line in mountinfo.splitlines():
        mount, _, filesystem = line.partition(" - ")
        top, point = map(Path, mount.split()[3:5])
        kind, *_, options = filesystem.split()
        if kind == "cgroup2" and ROOT in (point, point.parent):
            # The caller's cgroup holds processes, so on v2 it cannot hand controllers down.
            found[point] = Hierarchy(point, (), point)
        elif kind == "cgroup" and point.parent == ROOT:
            names = next(names for names in own if set(names.split(",")) <= set(options.split(",")))
            found[point] = Hierarchy(point, tuple(names.split(",")), point / Path(own[names]).relative_to(top))
    return list(found.values())


def of_this_machine() -> list[Hierarchy]:
    found = hierarchies(Path("/proc/self/mountinfo").read_text(), Path("/proc/self/cgroup").read_text())
    if not found:
        raise LabError(f"No cgroup file system is mounted at {ROOT}.")
    return found


def create(hierarchy: Hierarchy, name: str) -> Path:
    group = hierarchy.parent / name
    if hierarchy.mount_point == ROOT:
        try:
            (ROOT / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in NEEDED_ON_V2))
        except OSError as error:
            raise LabError(f"{ROOT} does not hand down {', '.join(NEEDED_ON_V2)}: {error.strerror}.") from error
    group.mkdir(exist_ok=True)
    if "cpuset" in hierarchy.controllers:
        for setting in ("cpuset.cpus", "cpuset.mems"):
            (group / setting).write_text((group.parent / setting).read_text())
    return group


def remove(group: Path) -> None:
    """Removes a host's cgroup, and ends what is left in it: a host whose pid file was lost is found this way."""

    def is_member(pid: int) -> bool:
        return any(group.name in line.split("/") for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())

    deadline = time.monotonic() + 60
    while group.exists():
        for pid in _members(group):
            with process.pinned(pid, is_member) as pidfd:
                if pidfd is not None:
                    process.kill(pidfd)
        try:
            for procs in sorted(group.rglob("cgroup.procs"), key=lambda path: -len(path.parts)):
                procs.parent.rmdir()
        except OSError as error:
            if error.errno not in (errno.EBUSY, errno.ENOENT) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _members(group: Path) -> Iterator[int]:
    with suppress(FileNotFoundError):
        for procs in group.rglob("cgroup.procs"):
            yield from map(int, procs.read_text().split())
