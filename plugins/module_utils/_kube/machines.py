"""Cluster API's Machines, on a management cluster."""

from __future__ import annotations

from dataclasses import dataclass

from .._errors import Failure, Refusal
from .api import Api

_GROUP = "/apis/cluster.x-k8s.io"


@dataclass(frozen=True)
class Machine:
    name: str
    node_name: str  # empty while it is provisioning
    addresses: tuple[str, ...] = ()


def machines(api: Api, cluster: str) -> list[Machine]:
    """Those of `cluster`, which is NAMESPACE/NAME, or all. A listing that fails raises, and is never empty."""
    namespace, _, name = cluster.rpartition("/")
    version = (api.get(_GROUP) or {}).get("preferredVersion", {}).get("version")
    if not version:
        raise Failure(f"It does not serve {_GROUP}.")
    scope = f"/namespaces/{namespace}" if namespace else ""
    found = [
        Machine(
            name=f"{item['metadata']['namespace']}/{item['metadata']['name']}",
            node_name=(item.get("status", {}).get("nodeRef") or {}).get("name", ""),
            addresses=tuple(it["address"] for it in item.get("status", {}).get("addresses") or []),
        )
        for item in api.list(f"{_GROUP}/{version}{scope}/machines")
        if not name or item.get("spec", {}).get("clusterName") == name
    ]
    if name and not found:
        raise Refusal(f"It has no Machine of the cluster {cluster}.")
    return found
