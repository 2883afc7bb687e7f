"""The signs that someone has built on an unfinished attempt, in words. An empty text means that there is none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from .._kube import liveness
from .._kube.api import Api, Object
from .._kube.local import require
from .._kube.resources import controller_of, has_finished, is_static, name_of, pods_on
from .._rules.attempt import TAINT_KEY, Attempt, Seen
from . import node

_MOST_NAMED = 3
# How the names begin under which a new cluster's own programs write.
_OWN_WRITERS = (
    *("kubeadm", "k8sd", "kubelet", "kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    "api-priority-and-fairness",
)
_NO_DATA = ("events", "leases")  # Any static Pod may write them, as kube-vip does.


def as_found_before(was_in_use: bool, is_to_stay: bool) -> str:
    """An operator who was told how to keep the host must get that, though the sign may have passed since."""
    return "an earlier run has found it in use" if was_in_use and is_to_stay else ""


def of_node(api: Api, attempt: Attempt, found: Object, seen: Seen) -> str:
    name = found["metadata"]["name"]
    if pods := of_workloads(name, workloads(api, name)):
        return pods
    if node.has_lost_its_taint(found, attempt, came_unmarked=attempt.is_handed_over or seen.ignores_flags):
        return f"Node {name} does not have the taint {TAINT_KEY}"
    is_complete = seen.is_finished_by_hand and node.is_complete(found, attempt)
    return "the join has been finished without it" if is_complete else ""


def workloads(api: Api, node_name: str) -> list[Object]:
    """Static Pods and those of DaemonSets come to any Node, unasked."""
    return [
        pod
        for pod in pods_on(api, node_name)
        if not (is_static(pod) or has_finished(pod) or controller_of(pod).get("kind") == "DaemonSet")
    ]


def of_workloads(node_name: str, pods: Iterable[Object]) -> str:
    names = _some(map(name_of, pods))
    return names and f"Node {node_name} runs {names}"


def of_an_unseen_host(api: Api, found: Object) -> str:
    """A later kubelet takes over a Node with its labels and taints, so the cluster cannot tell whose it is."""
    name = found["metadata"]["name"]
    is_alive = liveness.is_alive(api, found)
    return (
        f"the kubelet of Node {name} is alive, and only its host's journal could tell who runs it" if is_alive else ""
    )


def of_new_cluster(api: Api) -> str:
    objects = _some(_made_by_others(api))
    return objects and f"its cluster holds {objects}"


def _made_by_others(api: Api) -> Iterator[str]:
    groups = (group["preferredVersion"]["groupVersion"] for group in require(api, "/apis")["groups"])
    for root in ("/api/v1", *(f"/apis/{group}" for group in groups)):
        for resource in require(api, root)["resources"]:
            if "watch" in resource["verbs"] and resource["name"] not in _NO_DATA:  # Only what is stored is watched.
                for item in api.each(f"{root}/{resource['name']}"):
                    writers = [entry.get("manager", "") for entry in item["metadata"].get("managedFields", ())]
                    if writers and not any(writer.startswith(_OWN_WRITERS) for writer in writers):
                        yield f"{resource['kind']} {name_of(item)}"


def _some(names: Iterable[str]) -> str:
    first = list(islice(names, _MOST_NAMED + 1))
    return ", ".join(first[:_MOST_NAMED]) + (" and more" if len(first) > _MOST_NAMED else "")
