"""Where the API keeps what we use, and what it accepts as a name."""

from __future__ import annotations

import re
from collections.abc import Mapping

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


def has_finished(pod: Object) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def is_ending(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def controller_of(item: Object) -> Object:
    return next((owner for owner in item["metadata"].get("ownerReferences", []) if owner.get("controller")), {})


def name_of(item: Object) -> str:
    return "/".join(filter(None, (item["metadata"].get("namespace"), item["metadata"]["name"])))


def satisfies(labels: Mapping[str, str], rule: Object) -> bool:
    """`rule` is one of a selector's matchExpressions."""
    matches = labels.get(rule["key"]) in rule["values"] if rule.get("values") else rule["key"] in labels
    return matches == (rule["operator"] in ("In", "Exists"))
