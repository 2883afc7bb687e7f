"""Empty a Node through evictions, which the API server grants only within the disruption budgets."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone

from .._errors import Failure, Pending
from .._waiting import Checkpoint, Deadline, wait_for
from .api import Api, Object
from .liveness import Pulse
from .resources import LEASES, NODES, is_static, pods_on

_CORDONED_BY = "cleanjoin.k8s/cordoned-by"


def cordon(api: Api, node: Object, owner: str) -> None:
    """A Node that someone else has cordoned is not marked, and so stays cordoned."""
    if not node["spec"].get("unschedulable"):
        node["spec"]["unschedulable"] = True
        node["metadata"].setdefault("annotations", {})[_CORDONED_BY] = owner
        api.replace(f"{NODES}/{node['metadata']['name']}", node)


def cordoned_by(node: Object) -> str:
    return str(node["metadata"].get("annotations", {}).get(_CORDONED_BY, ""))


def uncordon(api: Api, node: Object) -> None:
    del node["metadata"]["annotations"][_CORDONED_BY]
    node["spec"].pop("unschedulable", None)
    api.replace(f"{NODES}/{node['metadata']['name']}", node)


def workloads(api: Api, node_name: str) -> list[Object]:
    """The Pods that a drain evicts. Static Pods and those of DaemonSets belong to the Node, and go with it."""
    return [
        pod
        for pod in pods_on(api, node_name)
        if not is_static(pod)
        and _controller_kind(pod) != "DaemonSet"
        and pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")
    ]


def describe(api: Api, pods: list[Object]) -> list[str]:
    """Each Pod, with what its eviction would destroy and what forbids it now."""
    budgets = api.list("/apis/policy/v1/poddisruptionbudgets") if pods else []
    spent = [budget for budget in budgets if not budget.get("status", {}).get("disruptionsAllowed")]
    lines = []
    for pod in pods:
        remarks = [f"held by the disruption budget {name_of(budget)}" for budget in spent if _covers(budget, pod)]
        if not _controller_kind(pod):
            remarks.append("no controller will make it again")
        if any("emptyDir" in volume for volume in pod["spec"].get("volumes", [])):
            remarks.append("it has an emptyDir")
        lines.append(name_of(pod) + (f" ({'; '.join(remarks)})" if remarks else ""))
    return lines


def drain(api: Api, node_name: str, deadline: Deadline, checkpoint: Checkpoint) -> None:
    counts: list[int] = []

    def evict_all() -> None:
        checkpoint()
        pods = workloads(api, node_name)
        if not _kubelet_lives(api, node_name):  # Nobody would ever confirm that they have ended.
            pods = [pod for pod in pods if not is_ending(pod)]
        if counts and len(pods) < min(counts):
            deadline.note_progress()
        counts.append(len(pods))
        refusals = []
        for pod in (pod for pod in pods if not is_ending(pod)):
            checkpoint()
            try:
                _evict(api, pod)
            except Pending as refusal:
                refusals.append(f" {refusal}")
        if pods:
            raise Pending(f"it still has {', '.join(describe(api, pods))}.{''.join(refusals[:1])}")

    wait_for(f"Node {node_name} to drain", evict_all, deadline, interval=1)


def _evict(api: Api, pod: Object) -> None:
    metadata = pod["metadata"]
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"], "namespace": metadata["namespace"]},
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    try:
        api.create(f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction", eviction)
    except Failure as failure:  # Even a 403 passes, when the Pod's namespace is being deleted.
        raise Pending(str(failure)) from failure


def _kubelet_lives(api: Api, node_name: str) -> bool:
    node = api.get(f"{NODES}/{node_name}")
    return bool(node and Pulse.of(node, api.get(f"{LEASES}/{node_name}")).sign_of_life(datetime.now(timezone.utc)))


def _covers(budget: Object, pod: Object) -> bool:
    selector = budget["spec"].get("selector")
    if selector is None or budget["metadata"]["namespace"] != pod["metadata"]["namespace"]:
        return False
    labels = pod["metadata"].get("labels", {})
    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(_satisfies(labels, rule) for rule in selector.get("matchExpressions", []))


def _satisfies(labels: Mapping[str, str], rule: Object) -> bool:
    matches = labels.get(rule["key"]) in rule["values"] if rule.get("values") else rule["key"] in labels
    return matches == (rule["operator"] in ("In", "Exists"))


def _controller_kind(pod: Object) -> str:
    return next((owner["kind"] for owner in pod["metadata"].get("ownerReferences", []) if owner.get("controller")), "")


def is_ending(pod: Object) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def name_of(item: Object) -> str:
    return "/".join(filter(None, (item["metadata"].get("namespace"), item["metadata"]["name"])))
