"""Which distribution a host has. Each is imported only where it is used, since every task compiles it anew."""

from __future__ import annotations

from glob import glob

from .._host import layout as kubeadm
from .._rules.distributions import KUBEADM, SNAP
from .base import Distribution
from .kubeadm import traits as kubeadm_traits
from .snap import paths as snap
from .snap import traits as snap_traits
from .traits import Traits

DEFAULT = KUBEADM
SUPPORTED = {KUBEADM: kubeadm_traits.TRAITS, SNAP: snap_traits.TRAITS}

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


def traits(name: str) -> Traits:
    return SUPPORTED.get(name, SUPPORTED[DEFAULT])


def named(name: str) -> Distribution:
    if name == SNAP:
        from .snap.distribution import Snap

        return Snap()
    from .kubeadm.distribution import Kubeadm

    return Kubeadm()
