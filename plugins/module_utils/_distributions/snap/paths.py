"""Where the k8s snap keeps things on a host. Kubeconfigs and certificates lie where kubeadm has them."""

from __future__ import annotations

from pathlib import Path

from ..._host.layout import API_COMPONENTS, ARGUMENT_FILES

COMMON = Path("/var/snap/k8s/common")
ARGUMENTS = ARGUMENT_FILES
LOCKS = COMMON / "lock"
STATE = COMMON / "var/lib/k8sd/state"  # of k8sd: microcluster's database, which holds the cluster's CA keys
# Written first when k8sd begins to found or join a cluster, and deleted last when it has left.
IDENTITY = STATE / "daemon.yaml"
ETCD_DATA = COMMON / "var/lib/etcd/data"
DQLITE_DATA = COMMON / "var/lib/k8s-dqlite"  # up to 1.35
BILL_OF_MATERIALS = Path("/snap/k8s/current/bom.json")
MICROK8S = Path("/var/snap/microk8s/current")

DAEMON_PORT = 6400
SERVICES = ("kubelet", "kube-proxy", "k8s-apiserver-proxy", *API_COMPONENTS, "etcd", "containerd")


def arguments(service: str) -> Path:
    return ARGUMENTS / service


def unit(service: str) -> str:
    return f"snap.k8s.{service}.service"


def is_in_use() -> bool:
    return any(path.exists() for path in (IDENTITY, *map(arguments, SERVICES)))
