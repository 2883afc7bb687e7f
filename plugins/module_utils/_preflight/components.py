"""What the cluster has stored for the kubelet and kube-proxy."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from .._errors import Failure
from .._kube.api import Api

KUBELET, PROXY = "KubeletConfiguration", "KubeProxyConfiguration"
CONFIG_MAPS = {KUBELET: ("kubelet-config", "kubelet"), PROXY: ("kube-proxy", "config.conf")}
KUBELET_BINDING = "kubeadm:apiserver-kubelet-client"


def describe(api: Api) -> dict[str, Any]:
    """`stored_components` has them as YAML, by kind. What is not there, or cannot be read, is left out."""
    found = {}
    for kind, (name, key) in CONFIG_MAPS.items():
        with suppress(Failure):
            config_map = api.get(f"/api/v1/namespaces/kube-system/configmaps/{name}") or {}
            if text := config_map.get("data", {}).get(key):
                found[kind] = text
    return {"stored_components": found, "forbids_cgroup_v1": KUBELET in found and not allows_cgroup_v1(found[KUBELET])}


def lacks_kubelet_binding(api: Api) -> bool:
    with suppress(Failure):
        return not api.get(f"/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/{KUBELET_BINDING}")
    return False


def allows_cgroup_v1(text: str) -> bool:
    """Of a kubelet's configuration, or any kind of patch for it."""
    return bool(
        re.search(r"failCgroupV1\W+(value\W+)?false|value\W+false\W+path\W+failCgroupV1", re.sub("#.*", "", text))
    )
