"""The seam: all that differs between kubeadm and the k8s snap. The journal, the claim and the undo path do not.

Each also has a module `steps`, with its way forward.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._kubeadm import layout as kubeadm
from .._snap import paths as snap
from .model import KUBEADM, SNAP

if TYPE_CHECKING:
    from .._host.snapshot import Snapshot
    from .._kube.api import Api
    from .._kubeadm.layout import Layout
    from .._preflight.examination import Examination
    from .journal import Journal
    from .model import Secrets, Target, Wish

# Their data folders can be moved, and their units renamed. A bare /var/lib/rancher outlives an uninstall.
_UNSUPPORTED = {
    "k3s": ("/var/lib/rancher/k3s/server", "/var/lib/rancher/k3s/agent", "/etc/systemd/system/k3s*.service"),
    "RKE2": (
        *("/var/lib/rancher/rke2/server", "/var/lib/rancher/rke2/agent"),
        *(f"{prefix}/bin/rke2" for prefix in ("/usr", "/usr/local", "/opt/rke2")),
    ),
}


def found_here() -> str:
    """What is in use on this host wins over what is only installed."""
    if snap.is_in_use():
        return SNAP
    if kubeadm.KUBELET_FLAGS.exists() or kubeadm.manifest("kube-apiserver").exists():
        return KUBEADM
    others = (name for name, patterns in _UNSUPPORTED.items() if any(map(glob, patterns)))
    return next(others, SNAP if snap.COMMON.exists() else KUBEADM)


def named(name: str) -> Distribution:
    if name == SNAP:
        from .._snap.distribution import Snap

        return Snap()
    from .._kubeadm.distribution import Kubeadm

    return Kubeadm()


class Distribution(ABC):
    name: str
    kubelet_unit: str
    logged_units: tuple[str, ...]

    # What is on the host

    @abstractmethod
    def runs(self, component: str) -> bool:
        """Whether the host is set up to run it."""

    @abstractmethod
    def flag(self, component: str, name: str) -> str: ...

    @abstractmethod
    def etcd_data(self) -> str: ...

    @abstractmethod
    def traces(self, folders: Layout) -> list[str]:
        """What shows that the host is, or was, in a cluster."""

    @abstractmethod
    def installed_layout(self, *, with_etcd: bool) -> Layout:
        """From the host's own files, since we may not have the configuration that it joined with."""

    def has_files(self) -> bool:
        return bool(self.traces(self.installed_layout(with_etcd=False)))

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the host is set up anew."""

    @abstractmethod
    def running_installer(self) -> str:
        """The program that is changing the host now, if any."""

    @abstractmethod
    def describe_cluster(self, api: Api) -> dict[str, Any]: ...

    # How to start

    @abstractmethod
    def examination(self, wish: Wish, target: Target | None) -> Examination: ...

    @abstractmethod
    def layout(self, kind: str, secrets: Secrets, target: Target | None) -> Layout:
        """Where an attempt of this kind would write."""

    @abstractmethod
    def peer_port(self, target: Target | None) -> int: ...

    @abstractmethod
    def snapshot(self, folders: Layout, kind: str, secrets: Secrets, copies: Path) -> Snapshot: ...

    @abstractmethod
    def prepare(self, journal: Journal, secrets: Secrets, address: str, target: Target | None) -> None:
        """Write what its steps will read."""

    # How to leave

    @abstractmethod
    def is_set_up_anew(self, journal: Journal, since: float) -> bool: ...

    @abstractmethod
    def is_finished_by_hand(self, journal: Journal) -> bool:
        """Whether the host runs all that a join starts, though the attempt's own steps did not get that far."""

    @abstractmethod
    def await_rest(self, journal: Journal) -> None:
        """Returns when nothing of its own is changing the host or the cluster any more."""

    @abstractmethod
    def start_etcd_again(self, journal: Journal) -> None: ...

    @abstractmethod
    def withdraw(self, journal: Journal) -> None:
        """Stop the API server and its controllers, and leave etcd running."""

    @abstractmethod
    def stop(self, journal: Journal) -> None:
        """Stop what still runs when the kubelet and its Pods are gone."""

    @abstractmethod
    def release_files(self, journal: Journal) -> None:
        """Stop whatever would write to the files that are about to be restored."""

    @abstractmethod
    def credentials(self, folders: Layout) -> list[str]:
        """The files and folders in which a join puts private keys."""

    @abstractmethod
    def snapshot_without(self, folders: Layout, *, with_etcd_keys: bool) -> Snapshot:
        """Of a host that has joined, as it would be if it had not."""
