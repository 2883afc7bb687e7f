"""What a host on cgroup v1 needs from Kubernetes 1.35 on. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._distributions.kubeadm.config import JOIN
from ...module_utils._preflight.components import KUBELET
from .._surveyed import Host, cluster_of
from . import _origins


def lacking(host: Host, hosts: Sequence[Host]) -> str:
    """In words. Empty if nothing is."""
    found = host.facts.get("cgroup_v1")
    if not found:
        return ""
    source, needs = _origins.source(host), []
    if cluster_of(hosts):  # A joiner's kubelet gets the cluster's configuration, whatever the file says.
        is_forbidden = any(it.facts.get("forbids_cgroup_v1") for it in hosts if it.is_control_plane)
        where = "the ConfigMap kubelet-config or in a patch for kubeletconfiguration"
    else:
        is_forbidden, where = not found["is_allowed_by_file"], f"a {KUBELET} in {source}"
    if is_forbidden and not found["is_allowed_here"]:
        needs.append(f"set failCgroupV1: false in {where}")
    if found["fails_verification"]:
        field = f"nodeRegistration.ignorePreflightErrors of the {found['kind']}"
        needs.append(f"add SystemVerification to {field} in {source}")
    what = f"It has cgroup v1, on which the kubelet {found['kubelet']} does not run by default."
    return f"{what} Boot it with cgroup v2, or {', and '.join(needs)}." if needs else ""


def is_left_to_the_tasks(host: Host) -> bool:
    """The user's join tasks may bring settings of their own."""
    return bool(host.settings.get("join_tasks")) and host.facts.get("cgroup_v1", {}).get("kind") == JOIN
