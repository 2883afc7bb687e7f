"""Empty a Node through evictions, as `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from typing import Callable

from .._errors import Failure, Pending, Refusal
from .._waiting import Checkpoint, Deadline, wait_for
from . import volumes
from .api import Api, Object, unless_a_webhook_is_down
from .budgets import Budgets
from .liveness import Pulse
from .resources import LEASES, NODES, controller_of, has_finished, is_ending, is_static, name_of, pods_on

_CORDONED_BY = "cleanjoin.k8s/cordoned-by"
_AT_ONCE = 16


def cordon(api: Api, node: Object, owner: str) -> None:
    """A Node that someone else has cordoned is not marked, and so stays cordoned."""
    if not node["spec"].get("unschedulable"):
        node["spec"]["unschedulable"] = True
        node["metadata"].setdefault("annotations", {})[_CORDONED_BY] = owner
        unless_a_webhook_is_down(lambda: api.replace(f"{NODES}/{node['metadata']['name']}", node))


def cordoned_by(node: Object) -> str:
    return str(node["metadata"].get("annotations", {}).get(_CORDONED_BY, ""))


def uncordon(api: Api, node: Object) -> None:
    del node["metadata"]["annotations"][_CORDONED_BY]
    node["spec"].pop("unschedulable", None)
    api.replace(f"{NODES}/{node['metadata']['name']}", node)


def pods_to_evict(api: Api, node_name: str) -> list[Object]:
    """Static Pods and those of DaemonSets belong to the Node, and go with it."""
    return [pod for pod in pods_on(api, node_name) if not (is_static(pod) or _runs_for_a_daemon_set(api, pod))]


def require_evictable(api: Api, pods: list[Object]) -> None:
    budgets = Budgets(api)
    for pod in pods:
        if len(names := [*map(name_of, budgets.of(pod))]) > 1:
            raise Refusal(
                f"Pod {name_of(pod)} is under the disruption budgets {' and '.join(names)}, and the API server"
                " evicts no Pod that has more than one. Narrow their selectors, or delete the Pod."
            )


def describe(api: Api, pods: list[Object]) -> list[str]:
    """Each Pod, with what its eviction would destroy and what forbids it now."""
    if not pods:
        return []
    budgets, local = Budgets(api), volumes.local_claims(api) if any(map(volumes.claims_of, pods)) else {}
    lines = []
    for pod in pods:
        remarks = budgets.holding(pod)
        if not (controller_of(pod) or has_finished(pod)):
            remarks.append("no controller will make it again")
        if any("emptyDir" in volume for volume in pod["spec"].get("volumes", [])) and not has_finished(pod):
            remarks.append("it has an emptyDir")
        here = {**local.get(volumes.ANY_NODE, {}), **local.get(pod["spec"]["nodeName"], {})}
        remarks += [f"its volume {here[claim]} stays on the host" for claim in volumes.claims_of(pod) if claim in here]
        lines.append(_with_remarks(pod, remarks))
    return lines


class _Patience(Deadline):
    """Needs no overall limit: a drain has only so many Pods, and each has only so long to end."""

    @property
    def remaining(self) -> float:
        return max(0.0, self._progressed + self._seconds - self._clock())


class Drain:
    """Of these very Pods. One that tolerates the cordon may have a successor on the Node, which goes with that."""

    def __init__(self, api: Api, node_name: str, pods: list[Object], checkpoint: Checkpoint) -> None:
        self._api, self._node_name, self._checkpoint = api, node_name, checkpoint
        self._uids = {pod["metadata"]["uid"] for pod in pods}
        self._seen: set[object] = set()
        self._first_pulse: tuple[Pulse, float] | None = None

    def run(self, timeout: float) -> None:
        deadline = _Patience(timeout)
        wait_for(f"Node {self._node_name} to drain", lambda: self._advance(deadline), deadline, interval=1)

    def _advance(self, deadline: Deadline) -> None:
        self._checkpoint()
        pods = [pod for pod in pods_on(self._api, self._node_name) if pod["metadata"]["uid"] in self._uids]
        if any(map(is_ending, pods)) and self._kubelet_is_dead(deadline):  # Nobody would confirm that they have ended.
            pods = [pod for pod in pods if not is_ending(pod)]
        if not pods:
            return
        staying = [pod for pod in pods if not is_ending(pod)]
        answers: dict[str, str] = {}
        for start in range(0, len(staying), _AT_ONCE):
            self._checkpoint()
            batch = staying[start : start + _AT_ONCE]
            answers.update(zip(map(name_of, batch), in_parallel(self._evict, batch)))

        budgets = Budgets(self._api) if any(answers.values()) else None
        # A successor that has become ready is progress, even if the budget needs more of them.
        state: set[object] = {len(pods), *(name for name, refusal in answers.items() if not refusal)}
        for budget in (budget for pod in staying for budget in (budgets.of(pod) if budgets else ())):
            state.add((name_of(budget), budget.get("status", {}).get("currentHealthy")))
        if not state <= self._seen or any(map(_is_within_its_grace, pods)):
            deadline.note_progress()
        self._seen |= state

        def remarks(pod: Object) -> list[str]:
            refusal = answers.get(name_of(pod))
            if budgets and refusal:
                return ("disruption budget" in refusal and budgets.holding(pod)) or [refusal]
            return [_why_it_lingers(pod)] if is_ending(pod) else []

        raise Pending(f"it still has {', '.join(_with_remarks(pod, remarks(pod)) for pod in pods)}.")

    def _evict(self, pod: Object) -> str:
        """Returns why not yet."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": {"preconditions": {"uid": pod["metadata"]["uid"]}},
        }
        try:
            self._api.create(f"/api/v1/namespaces/{namespace}/pods/{name}/eviction", eviction)
        except Failure as failure:
            if "because it is being terminated" in str(failure):
                return "its namespace is being deleted, which has not yet come to this Pod"
            if isinstance(failure, Pending) and "more than one PodDisruptionBudget" not in str(failure):
                return str(failure)
            raise Failure(f"Pod {name_of(pod)} cannot be evicted: {failure}") from failure
        return ""

    def _kubelet_is_dead(self, deadline: Deadline) -> bool:
        node = self._api.get(f"{NODES}/{self._node_name}")
        if not node:
            return True
        pulse = Pulse.of(node, self._api.get(f"{LEASES}/{self._node_name}"))
        first, since = self._first_pulse = self._first_pulse or (pulse, deadline.elapsed)
        if pulse.sign_of_life(datetime.now(timezone.utc), None if pulse.given_up else first):
            return False
        return deadline.elapsed - since >= pulse.seconds_to_watch


def in_parallel(function: Callable[[Object], str], pods: Sequence[Object]) -> list[str]:
    with ThreadPoolExecutor(len(pods)) as pool:
        return list(pool.map(function, pods))


def _runs_for_a_daemon_set(api: Api, pod: Object) -> bool:
    owner = controller_of(pod)
    if (owner.get("apiVersion"), owner.get("kind")) != ("apps/v1", "DaemonSet") or has_finished(pod):
        return False
    return api.get(f"/apis/apps/v1/namespaces/{pod['metadata']['namespace']}/daemonsets/{owner['name']}") is not None


def _is_within_its_grace(pod: Object) -> bool:
    """The API server, which is this host's, sets the deletionTimestamp to the end of that."""
    now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return bool(pod["metadata"].get("deletionTimestamp", "") > now)


def _why_it_lingers(pod: Object) -> str:
    metadata = pod["metadata"]
    if _is_within_its_grace(pod):
        return f"it has until {metadata['deletionTimestamp']} to stop"
    if metadata.get("finalizers") and not metadata.get("deletionGracePeriodSeconds"):
        return f"held by the finalizer {' and '.join(metadata['finalizers'])}"
    return "its grace period is over, and the kubelet has not stopped it or has not unmounted its volumes"


def _with_remarks(pod: Object, remarks: list[str]) -> str:
    return name_of(pod) + (f" ({'; '.join(remarks)})" if remarks else "")
