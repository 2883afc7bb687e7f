"""The PersistentVolumes whose data cannot follow a Pod to another Node."""

from __future__ import annotations

import json
from collections import defaultdict

from .api import Api, Object
from .resources import NODES, name_of, satisfies

ANY_NODE = ""


def local_claims(api: Api) -> dict[str, dict[str, str]]:
    """By Node, each claim with its volume. A hostPath that names no Node lies wherever its Pod runs: ANY_NODE."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    by_affinity: dict[str, dict[str, str]] = defaultdict(dict)
    for volume in api.each("/api/v1/persistentvolumes"):
        spec = volume["spec"]
        terms = spec.get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms")
        if spec.get("claimRef") and volume.get("status", {}).get("phase") != "Released":
            claim = {name_of({"metadata": spec["claimRef"]}): name_of(volume)}
            if terms:
                by_affinity[json.dumps(terms)].update(claim)
            elif "hostPath" in spec:
                found[ANY_NODE].update(claim)
    nodes = [node["metadata"] for node in api.each(NODES)] if by_affinity else []
    for text, claims in by_affinity.items():
        terms = json.loads(text)
        fitting = [node["name"] for node in nodes if any(_fits(node, term) for term in terms)]
        if len(fitting) == 1:
            found[fitting[0]].update(claims)
    return dict(found)


def claims_of(pod: Object) -> list[str]:
    volumes = (it["persistentVolumeClaim"] for it in pod["spec"].get("volumes", []) if "persistentVolumeClaim" in it)
    return [f"{pod['metadata']['namespace']}/{volume['claimName']}" for volume in volumes]


def _fits(node: Object, term: Object) -> bool:
    has_labels = all(satisfies(node.get("labels", {}), rule) for rule in term.get("matchExpressions", []))
    return has_labels and all(satisfies({"metadata.name": node["name"]}, rule) for rule in term.get("matchFields", []))
