"""Kubernetes' rules on version skew. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from .._errors import Refusal

_OLDEST, _NEWEST = 31, 37
KUBELET_LAG = 3


def is_exact(version: str) -> bool:
    """As opposed to a label such as `stable`, which kubeadm looks up on the internet."""
    return bool(re.match(r"v?1\.\d+\.\d", version))


def has_local_kubelet(version: str) -> bool:
    """Whether a control plane's kubelet calls its own API server, and not the endpoint."""
    return _minor(version) >= 33


def shuns_cgroup_v1(version: str) -> bool:
    return _minor(version) >= 35


def is_newer(version: str, than: str) -> bool:
    return _minor(version) > _minor(than)


def unknown(versions: Mapping[str, str]) -> Iterator[str]:
    """`versions` is by what has them."""
    if newer := [f"{name} {version}" for name, version in versions.items() if _minor(version) > _NEWEST]:
        yield (
            f"This release of cleanjoin.k8s knows Kubernetes up to 1.{_NEWEST}, and not {' or '.join(newer)}."
            " Look for a newer release, or try it on a cluster that you can spare."
        )


def against_kubeadm(kubeadm: str, cluster: str, *, control_plane: bool, origin: str = "") -> Iterator[str]:
    """`origin` is that of the cluster's version, as a sentence."""
    own, wanted = _minor(kubeadm), _minor(cluster)
    if own < _OLDEST:
        yield f"kubeadm {kubeadm} is too old. Install 1.{_OLDEST} or later."
    elif own > wanted + 1 or (control_plane and own < wanted):
        yield f"kubeadm {kubeadm} cannot set up a host for Kubernetes {cluster}. Install kubeadm 1.{wanted}.{origin}"


def against_kubelet(kubelet: str, cluster: str, origin: str = "") -> Iterator[str]:
    own, wanted = _minor(kubelet), _minor(cluster)
    if not wanted - KUBELET_LAG <= own <= wanted:
        how = "newer than" if own > wanted else f"over {KUBELET_LAG} releases older than"
        yield f"The kubelet {kubelet} is {how} the cluster's {cluster}. Install the kubelet 1.{wanted}.{origin}"


def _minor(version: str) -> int:
    match = re.search(r"(?<![\d.])1\.(\d+)", version)
    if not match:
        raise Refusal(f"{version!r} is not a version of Kubernetes. Check how kubeadm and the kubelet are installed.")
    return int(match[1])
