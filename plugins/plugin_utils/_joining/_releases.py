"""Where a new control plane's kubeadm would write what does not fit the cluster. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...module_utils._preflight.components import KUBELET_BINDING
from .._surveyed import Host

Release = tuple[int, ...]

# By minor release, the first patch whose certificate for calling kubelets is no administrator's.
_NEEDS_BINDING = {33: 12, 34: 8, 35: 5, 36: 1}
_SET_TAG = "Set etcd.local.imageTag in the ConfigMap kubeadm-config"


def problems(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    kubeadm, own, theirs = _kubeadm(host), host.facts.get("etcd_image", ""), _oldest_etcd(hosts)
    if not _minor(own):
        return
    if _minor(own) < _minor(theirs):
        yield f"kubeadm would give it {own}, which cannot join members that run {theirs}. {_SET_TAG} to theirs."
    elif kubeadm >= (1, 36) and _minor(own) < (3, 6):
        yield f"Its kubeadm gives etcd flags that {own} lacks. Upgrade the cluster's etcd to 3.6 first."


def cautions(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    kubeadm, own, theirs = _kubeadm(host), host.facts.get("etcd_image", ""), _oldest_etcd(hosts)
    if _minor(own) > _minor(theirs) > ():
        yield f"kubeadm would give it {own}, and the members run {theirs}. {_SET_TAG}, unless that is meant."
    needs_binding = kubeadm >= (1, 33) and kubeadm[2] >= _NEEDS_BINDING.get(kubeadm[1], 0)
    if needs_binding and any(it.facts.get("lacks_kubelet_binding") for it in hosts):
        yield (
            "The cluster is older than its kubeadm, so kubelets will refuse `kubectl logs` and `kubectl exec` through"
            f" its API server. Run: kubectl create clusterrolebinding {KUBELET_BINDING}"
            " --clusterrole=system:kubelet-api-admin --user=kube-apiserver-kubelet-client"
        )


def _kubeadm(host: Host) -> Release:
    return _release(r"v", host.facts.get("kubeadm", ""))


def _oldest_etcd(hosts: Sequence[Host]) -> str:
    images = (it.facts.get("etcd_image", "") for it in hosts if "cluster" in it.facts)
    return min(filter(_minor, images), key=_minor, default="")


def _minor(image: str) -> Release:
    """Empty if its tag does not tell."""
    return _release(r"etcd:v?", image)[:2]


def _release(prefix: str, text: str) -> Release:
    found = re.search(rf"{prefix}(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()
