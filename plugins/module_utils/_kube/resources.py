"""Where the API keeps what we use, and what it accepts as a name."""

from __future__ import annotations

import re

from .api import Api, Object

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
CSI_NODES = "/apis/storage.k8s.io/v1/csinodes"
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
SECRETS = "/api/v1/namespaces/kube-system/secrets"

_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"


def is_dns_name(name: str) -> bool:
    return len(name) <= 253 and all(re.fullmatch(_LABEL, label) for label in name.split("."))


def pods_on(api: Api, name: str) -> list[Object]:
    # Too much is at stake to rely on the selector having arrived.
    pods = api.list("/api/v1/pods", fields=f"spec.nodeName={name}")
    return [pod for pod in pods if pod["spec"].get("nodeName") == name]


def is_static(pod: Object) -> bool:
    return "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", {})
