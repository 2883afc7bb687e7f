"""Where Kubernetes' programs keep things on a host. These are kubeadm's places, which other distributions share."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

CONFIG = Path("/etc/kubernetes")
MANIFESTS = CONFIG / "manifests"
PKI = CONFIG / "pki"
ADMIN_CONF = CONFIG / "admin.conf"
KUBELET_CONF = CONFIG / "kubelet.conf"
BOOTSTRAP_CONF = CONFIG / "bootstrap-kubelet.conf"
KUBELET = Path("/var/lib/kubelet")
KUBELET_FLAGS = KUBELET / "kubeadm-flags.env"
KUBELET_CONFIG = KUBELET / "config.yaml"
ETCD_DATA = "/var/lib/etcd"
ARGUMENT_FILES = Path("/var/snap/k8s/common/args")  # one for each program that runs as a service, and not as a Pod

API_COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
COMPONENTS = ("etcd", *API_COMPONENTS)
API_PORT, KUBELET_PORT = 6443, 10250
CONTROLLER_MANAGER_PORT, SCHEDULER_PORT = 10257, 10259

_VOLUME_PLUGINS = "/usr/libexec/kubernetes"
_KUBECONFIGS = ("admin", "super-admin", "controller-manager", "scheduler", "kubelet", "bootstrap-kubelet")
_KUBELETS_OWN = (
    *("config.yaml", "instance-config.yaml", "kubeadm-flags.env", "pki", "pods", "plugins", "plugins_registry"),
    *("pod-resources", "pods-api", "device-plugins", "checkpoints", "image_manager", "*_state", "*_checkpoint"),
)
_KEYS = (
    *("ca", "sa", "front-proxy-ca", "front-proxy-client"),
    *("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client"),
    *("etcd/ca", "etcd/server", "etcd/peer", "etcd/healthcheck-client"),
)
PKI_FILES = tuple(f"{name}.{ending}" for name in _KEYS for ending in ("crt", "key", "pub"))


def manifest(component: str) -> Path:
    return MANIFESTS / f"{component}.yaml"


@dataclass(frozen=True)
class Layout:
    """The folders that a configuration can move."""

    certificates: str
    kubelet_root: str
    etcd_data: str  # empty on a host that runs no member
    others: list[str] = field(default_factory=list)  # further files or folders that the join writes

    def folders(self) -> list[str]:
        """All that kubeadm and the kubelet write to. Inner folders are named, as they may be mounts or links."""
        fixed = (CONFIG, MANIFESTS, PKI, KUBELET, _VOLUME_PLUGINS)
        movable = (self.certificates, self.kubelet_root, self.etcd_data, *self.others)
        return [str(folder) for folder in (*fixed, *movable) if folder]

    def credentials(self) -> list[str]:
        """The files and folders in which kubeadm and the kubelet put private keys."""
        paths = (
            *(CONFIG / f"{name}.conf" for name in _KUBECONFIGS),
            *(Path(self.certificates, f"{name}.key") for name in _KEYS),
            KUBELET / "pki",
            *map(Path, self.others),
        )
        return [os.path.join(os.path.realpath(path.parent), path.name) for path in paths]

    def made_by_kubeadm(self, *, with_etcd_keys: bool) -> dict[str, list[str]]:
        """By folder, the patterns of the names in it that a join makes. An operator's own files lie among them."""
        made = {
            str(CONFIG): [f"{name}.conf" for name in _KUBECONFIGS],
            str(MANIFESTS): [manifest(component).name for component in COMPONENTS],
            self.certificates: keys_among(PKI_FILES, with_etcd=with_etcd_keys),
            **self.made_by_the_kubelet(),
        }
        return {**made, self.etcd_data: ["member"]} if self.etcd_data else made

    def made_by_the_kubelet(self) -> dict[str, list[str]]:
        return {folder: list(_KUBELETS_OWN) for folder in (str(KUBELET), self.kubelet_root)}

    def traces(self) -> list[str]:
        """What shows that the host is, or was, in a cluster. A supplied CA or another static Pod does not."""
        files = (KUBELET_CONF, BOOTSTRAP_CONF, *map(manifest, COMPONENTS))
        found = [str(path) for path in files if os.path.lexists(path)]
        if os.path.isdir(self.etcd_data) and set(os.listdir(self.etcd_data)) - {"lost+found"}:
            found.append(self.etcd_data)
        return found


def keys_among(names: Iterable[str], *, with_etcd: bool) -> list[str]:
    """A member of an external etcd may run on the host, and keep its own where a stacked one would."""
    return [name for name in names if with_etcd or not name.startswith("etcd/")]
