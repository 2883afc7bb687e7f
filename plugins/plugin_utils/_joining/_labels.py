"""The labels and taints in a plan: for a host that joins, and for one that is in the cluster already. No I/O."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._operations.labels import Report
from ...module_utils._rules import labels as rules
from ...module_utils._rules.labels import Wanted
from .._input._settings import Settings
from .._outcome import COMMITTED, NEEDS_OPERATOR, REFUSED, RUN_AGAIN, Outcome
from .._surveyed import Cluster, Host, Variables
from . import _obstacles

_PAST = {rules.SET: "set", rules.REMOVE: "removed", rules.TAKE_OVER: "took over", rules.FORGET: "forgot"}
IN_DOUBT = Report(error="Several Nodes fit it, or its Node fits another host too, so none is changed.", is_open=False)
_SUMMARY = "its Node has its labels and taints"


def settings_of(settings: Settings, variables: Variables) -> dict[str, Any]:
    """For a host's settings."""
    given = {"labels": settings.node_labels, "taints": settings.node_taints}
    return {
        "labels_and_taints": {name: it for name, it in given.items() if it is not None},
        "is_in_worker_group": settings.worker_group in variables["group_names"],
    }


def wanted_by(host: Host) -> dict[str, Any]:
    """The fields of Wanted. Empty if both variables are unset."""
    return dict(host.settings.get("labels_and_taints", {}))


def planned_at_the_join(host: Host) -> str:
    """The end of a sentence."""
    node: rules.Node = {"metadata": {}, "spec": {}}
    if _gets_the_default_taint(host):
        taint = {"key": rules.CONTROL_PLANE, "effect": "NoSchedule"}
        node = {"metadata": {"labels": {rules.CONTROL_PLANE: ""}}, "spec": {"taints": [taint]}}
    changes = rules.merged(node, Wanted(**wanted_by(host)))[1]
    return "".join(f"; {verb} {what}" for verb, what in changes if verb != rules.TAKE_OVER)


def hints(host: Host) -> list[str]:
    """For one that joins or founds."""
    has_chosen = "taints" in wanted_by(host) or host.settings.get("documents_give_taints")
    if has_chosen or not (host.settings.get("is_in_worker_group") and _gets_the_default_taint(host)):
        return []
    return [
        "It is in the group of the workers too, but kubeadm taints a control plane, so no ordinary Pod will run on it."
        " To let them, give it `cleanjoin_node_taints: []`."
    ]


def uids_of(hosts: Sequence[Host], cluster: Cluster) -> dict[str, str]:
    """Of each host's own Node. One whose Node is in doubt is left out."""
    found = {}
    for host in hosts:
        nodes = [*_obstacles.nodes_of(host, cluster)]
        nodes = [it for it in nodes if it["name"] == host.kubelet_name] or nodes
        if len(nodes) == 1:
            found[host.name] = str(nodes[0]["uid"])
    claims = Counter(found.values())
    return {name: uid for name, uid in found.items() if claims[uid] == 1}


def outcome_of(so_far: Outcome, tries: Sequence[Mapping[str, Any]], check_mode: bool) -> Outcome:
    """Each try is a control plane's Report of the host's Node, or has `is_lost` and an error in its place."""
    changes = [*dict.fromkeys((verb, what) for it in tries for verb, what in it.get("changes", ()))]
    error = tries[-1]["error"]
    may_have_changed = not check_mode and (changes or any(it.get("is_lost") for it in tries))
    if error and may_have_changed:
        left = ["its Node's labels and taints, which may have changed"]
        return _after(so_far, Outcome(NEEDS_OPERATOR, error, left=left, next_steps=[RUN_AGAIN]))
    if error:
        return _after(so_far, Outcome(REFUSED, error))
    if not may_have_changed:
        return replace(so_far, planned="; ".join(map(" ".join, changes)))
    done = [f"{_PAST[verb]} {what}" for verb, what in changes]
    if so_far.outcome == COMMITTED:
        return so_far.with_more(done, ())
    return _after(so_far, Outcome(COMMITTED, done=done, summary=_SUMMARY))


def _after(so_far: Outcome, outcome: Outcome) -> Outcome:
    return replace(outcome, warnings=so_far.warnings).after(so_far)


def _gets_the_default_taint(host: Host) -> bool:
    return host.is_control_plane and host.traits.taints_control_planes
