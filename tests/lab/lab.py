"""The lab as a whole: its hosts, its snapshots, and the way onto its network."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from tests.lab import ssh
from tests.lab.commands import LabError
from tests.lab.disk import Disk
from tests.lab.host import Host
from tests.lab.state import State
from tests.support.programs import CACHE, KUBERNETES_VERSION

KUBEADM_CONFIG = Path(__file__).with_name("kubeadm.yaml")


class Lab:
    """Labs in different folders share nothing but the build. As a context manager, a lab ends in `down`."""

    def __init__(
        self, folder: Path = CACHE / "lab", kubernetes: str = KUBERNETES_VERSION, etcd: str | None = None
    ) -> None:
        """`etcd` is a minor version in $CLEANJOIN_PROGRAMS, which the hosts get in place of the build's."""
        self._state = State(folder, kubernetes, etcd)
        self._exit = ExitStack()

    def __enter__(self) -> Self:
        self._exit.enter_context(self._state.held())
        self._exit.callback(self.down)
        return self

    def __exit__(self, *_exception: object) -> None:
        self._exit.close()

    def build(self) -> Path:
        """Installs and builds whatever is missing, and returns the build's folder."""
        return self._state.build.folder

    @property
    def kubernetes(self) -> str:
        return self._state.kubernetes

    @property
    def etcd_tag(self) -> str:
        """For `imageTag` in kubeadm's configuration."""
        return self._state.images["etcd"].partition(":")[2]

    # Hosts

    def host(self, number: int) -> Host:
        return Host(self._state, number)

    def hosts(self) -> list[Host]:
        """Every host that is running or has a disk."""
        return [self.host(number) for number in _numbers_in(self._state.disks, self._state.running)]

    def up(self, *numbers: int) -> list[Host]:
        """Boots these hosts in parallel, and returns when sshd and containerd answer on each."""
        hosts = {number: self.host(number) for number in numbers}
        with self._state.held():
            self.build()
            self._state.switch.start()
            self._state.sockets.mkdir(exist_ok=True)
            _in_parallel(Host.boot, hosts.values())
        return [hosts[number] for number in numbers]

    def down(self) -> None:
        """Stops everything and deletes the hosts' disks. The build and the snapshots stay."""
        with self._state.held():
            _in_parallel(Host.off, self.hosts())
            ssh.end_masters(self._state.sockets)
            self._state.switch.delete()
            for host in self.hosts():
                host.disk.delete()
            _delete(self._state.disks)

    # Snapshots

    def snapshot(self, name: str) -> None:
        """Powers all hosts off and saves their disks, in place of any snapshot of this name."""
        saved, partial = self._snapshot_folder(name), self._state.snapshots / ".partial"
        with self._state.held():
            build, hosts = self._state.build, [host for host in self.hosts() if host.disk.exists()]
            if not hosts:
                raise LabError("The lab has no hosts to save.")
            _in_parallel(Host.off, hosts)
            _delete(partial)
            _in_parallel(lambda host: host.disk.copy_to(Disk(partial / host.name), build), hosts)
            _delete(saved)
            partial.rename(saved)

    def has_snapshot(self, name: str) -> bool:
        """Whether there is one that was taken on the present build."""
        disks = [Disk(folder) for folder in self._snapshot_folder(name).glob("n*")]
        return bool(disks) and all(disk.fits(self._state.build) for disk in disks)

    def snapshots(self) -> list[str]:
        return sorted(saved.name for saved in self._state.snapshots.glob("[!.]*") if self.has_snapshot(saved.name))

    def restore(self, name: str) -> list[Host]:
        """Takes the lab down, and boots the saved hosts."""
        saved = self._snapshot_folder(name)
        with self._state.held():
            if not self.has_snapshot(name):
                raise LabError(f"There is no snapshot {name!r} of the present build.")
            self.down()
            numbers, build = _numbers_in(saved), self._state.build
            _in_parallel(lambda host: Disk(saved / host.name).copy_to(host.disk, build), map(self.host, numbers))
            return self.up(*numbers)

    def _snapshot_folder(self, name: str) -> Path:
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise LabError(f"{name!r} cannot name a snapshot. Use letters, digits and _.+-")
        return self._state.snapshots / name

    # The real machine on the lab's network

    def ctl_argv(self, argv: Sequence[str | Path]) -> list[str]:
        """A command line that runs a program of the real machine on the lab's network, as it is until `down`."""
        if not self._state.switch.exists():
            raise LabError("The lab is down.")
        return [*self._state.switch.prefix, *map(str, argv)]

    def ctl(self, argv: Sequence[str | Path], **subprocess_kwargs: Any) -> subprocess.CompletedProcess[str]:
        """`subprocess.run` on the lab's network, in text mode. It neither captures nor checks unless told to."""
        return subprocess.run(self.ctl_argv(argv), **{"text": True, **subprocess_kwargs})

    def ssh_argv(self, host: Host, user: str = "root") -> list[str]:
        """A command line that logs in to the host. Append the remote command."""
        return self.ctl_argv(["ssh", *ssh.OPTIONS, "-i", self._state.build.key, f"{user}@{host.address}"])

    def write_inventory(
        self, path: Path, control_planes: Mapping[str, int], workers: Mapping[str, int], user: str = "deploy"
    ) -> Path:
        """Writes an Ansible inventory. Each mapping goes from an inventory name to a host's number."""
        path.write_text(ssh.inventory(control_planes, workers, user, self._state.build.key, self._state.sockets))
        return path


def _numbers_in(*folders: Path) -> list[int]:
    return sorted({int(host.name.removeprefix("n")) for folder in folders for host in folder.glob("n*")})


def _in_parallel(action: Callable[[Host], None], hosts: Iterable[Host]) -> None:
    """Acts on every host even if one fails, and then raises the first failure."""
    with ThreadPoolExecutor(max_workers=8) as pool:
        outcomes = [pool.submit(action, host) for host in hosts]
    for outcome in outcomes:
        outcome.result()


def _delete(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
