"""Turn the survey into one task for each host: an attempt to make, or an outcome that is already final."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import yaml

from ..module_utils._attempt.model import BOOTSTRAP, CONTROL_PLANE, ETCD, KUBEADM, WORKER, Attempt, new_id
from ..module_utils._host.identity import Machine
from ..module_utils._kubeadm.config import CLUSTER
from ..plugin_utils import _secrets, _surveyed
from ..plugin_utils._joining import _control_planes, _drift, _origins, _plan, _preflight
from ..plugin_utils._joining._plan import Decision
from ..plugin_utils._outcome import (
    COMMITTED,
    NEEDS_OPERATOR,
    REFUSED,
    REVERTED,
    SKIPPED,
    UNCHANGED,
    Outcome,
    recover_command,
)
from ..plugin_utils._plain import plain
from ..plugin_utils._running import _withheld
from ..plugin_utils._running._action import ControllerAction, Result, Variables
from ..plugin_utils._surveyed import Cluster, Host, cluster_of

_DEEDS = {BOOTSTRAP: "found a cluster", CONTROL_PLANE: "join as a control plane", WORKER: "join as a worker"}


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        operation, run = self._task.args["operation"], self._task.args["run"]
        hostvars = variables["hostvars"]
        hosts = _surveyed.hosts(run, self._task.args["other_surveys"], hostvars)
        hosts = _surveyed.with_calls(hosts, self._task.args["dialed"], hostvars)
        earlier = {host.name: Outcome(**it) for host in hosts if (it := hostvars[host.name].get("__cleanjoin_outcome"))}
        recovery = self._task.args["recovery"]
        for host in hosts:
            if host.selected and host.facts.get("unfinished") and recovery[host.name]["outcome"] == REFUSED:
                earlier[host.name] = Outcome(**recovery[host.name])

        if operation == "join":
            dropped = [name for name, outcome in earlier.items() if outcome.fails and name not in run["hosts"]]
            founders = (name for name, outcome in earlier.items() if outcome.planned.startswith(_DEEDS[BOOTSTRAP]))
            decisions = _plan.join(hosts, dropped, would_found := next(founders, ""))
        else:
            later = set(variables["ansible_play_hosts_all"]).difference(variables["ansible_play_batch"], earlier)
            decisions = _plan.bootstrap(hosts, later)

        cluster = cluster_of(hosts)
        tasks = {
            host.name: self._task_for(host, decisions[host.name], cluster, earlier.get(host.name))
            for host in hosts
            if host.selected
        }
        in_order = _plan.in_turn(hosts, cluster)
        queue = [host.name for host in in_order if host.selected and tasks[host.name]["kind"] == CONTROL_PLANE]
        for previous, name in zip(queue, queue[1:]):
            tasks[name]["after"] = previous
        if self._task.check_mode:
            tasks.update(_after_recovery(tasks, recovery))
        cautions = _cautions(hosts, _plan.founder_among(hosts) if operation != "join" or would_found else None)
        return {
            "changed": False,
            "tasks": tasks,
            "queue": queue,
            "target": _surveyed.target(hosts),
            "cautions": cautions,
            "warnings": [f"{name}: {caution}" for name, its in cautions.items() for caution in its],
            **_surveyed.helpers(hosts),
        }

    def _task_for(
        self, host: Host, decision: Decision, cluster: Cluster | None, earlier: Outcome | None
    ) -> dict[str, Any]:
        if not decision.kind:
            return {"kind": "", "outcome": asdict(_without_attempt(decision, earlier, host))}

        host = host.as_founder() if decision.kind == BOOTSTRAP else host
        attempt = _new_attempt(host, decision.kind, cluster)
        planned = f"{_DEEDS[decision.kind]}, with the Node name {attempt.node_name}"
        if self._task.check_mode:
            return {"kind": "", "outcome": asdict(Outcome(UNCHANGED, planned=planned, node_name=attempt.node_name))}

        committed = Outcome(COMMITTED, attempt=attempt.id, node_name=attempt.node_name)
        if earlier and earlier.summary:  # Its old identity has left in this run.
            committed = replace(committed, undone=earlier.undone)
        cut_off = replace(
            committed,
            outcome=NEEDS_OPERATOR,
            cause="The host was lost during the attempt.",
            next_steps=[f"When it is back, run: {recover_command(host.name)}"],
        )
        return {
            "name": host.name,
            "kind": decision.kind,
            "attempt": asdict(attempt),
            "undo_timeout": attempt.undo_timeout,
            "address": host.address,
            "join_tasks": host.wishes["join_tasks"] if attempt.join_tasks else "",
            "is_handed_over": attempt.is_handed_over,
            "has_member": attempt.has_member,
            "verify_tasks": host.wishes.get("verify_tasks", ""),
            "keep": host.wishes.get("keep", False),
            # The host's outcome until its turn comes, while it runs, and if all goes well.
            "outcome": asdict(Outcome(SKIPPED, "An earlier control plane has failed.")),
            "cut_off": asdict(cut_off),
            "committed": asdict(committed),
        }


def _cautions(hosts: Sequence[Host], founder: Host | None) -> dict[str, list[str]]:
    """A difference from the cluster is told once, of the first host that has it."""
    selected = [founder if founder and it.name == founder.name else it for it in hosts if it.selected]
    found = {it.name: [*_preflight.cautions(it, hosts), *_control_planes.cautions(it, hosts)] for it in selected}
    stored = _stored_documents(hosts)
    drifts: dict[str, str] = {}
    for host in (it for it in selected if stored and "documents" in it.wishes):
        for drift in _drift.warnings(_withheld.restored(host.wishes["documents"]), stored, _origins.source(host)):
            drifts.setdefault(drift, host.name)
    for drift, name in drifts.items():
        found[name].append(drift)
    return {name: its for name, its in found.items() if its}


def _stored_documents(hosts: Sequence[Host]) -> dict[str, Any]:
    """By kind."""
    facts = next((it.facts for it in hosts if it.is_control_plane and "cluster" in it.facts), None)
    if not facts or facts["cluster"]["distribution"] != KUBEADM:
        return {}
    stored = {CLUSTER: _withheld.restored(facts["cluster"]["configuration"])}
    for kind, text in _withheld.restored(facts.get("stored_components", {})).items():
        with suppress(yaml.YAMLError, ValueError):  # Nothing checks a ConfigMap that is edited.
            stored[kind] = yaml.safe_load(text)
    return stored


def _without_attempt(decision: Decision, earlier: Outcome | None, host: Host) -> Outcome:
    """What a recovery, a departure or the bootstrap has come to in this play may say more than the decision does."""
    decided = Outcome(decision.outcome, decision.cause)
    if not earlier:
        return decided
    if earlier.outcome == SKIPPED and earlier.summary:  # Its old identity is still there.
        return earlier
    if decision.outcome == UNCHANGED:
        return earlier if earlier.planned or earlier.has_acted else decided
    if (earlier.fails and not host.is_blank) or (decision.outcome == SKIPPED and earlier.outcome == REVERTED):
        return earlier
    return replace(decided, undone=earlier.undone, logs=earlier.logs).after([earlier])


def _after_recovery(tasks: Mapping[str, Any], recovery: Mapping[str, Any]) -> dict[str, Any]:
    """Check mode recovers nothing, so it cannot tell which obstacles would be gone by then."""
    planned = {name: outcome for name, outcome in recovery.items() if outcome["planned"]}
    unknown = asdict(Outcome(SKIPPED, f"It depends on how the unfinished attempt of {', '.join(planned)} ends."))
    held_up = (name for name, task in tasks.items() if planned and task["outcome"]["outcome"] != UNCHANGED)
    return {name: {"kind": "", "outcome": it} for name, it in {**dict.fromkeys(held_up, unknown), **planned}.items()}


def _new_attempt(host: Host, kind: str, cluster: Cluster | None) -> Attempt:
    join_tasks = bool(host.wishes.get("join_tasks")) and kind != BOOTSTRAP
    return Attempt(
        id=new_id(),
        kind=kind,
        host=host.name,
        node_name=host.node_name,
        cluster_uid=cluster["uid"] if cluster else "",
        token_id=_secrets.token_id(),
        step_timeout=host.wishes["step_timeout"],
        tasks_timeout=host.wishes["tasks_timeout"] if join_tasks or host.wishes.get("verify_tasks") else 0,
        distribution=host.facts["distribution"],
        datastore=cluster["datastore"] if cluster else ETCD,
        join_tasks=join_tasks,
        **plain(vars(Machine.of(host.facts))),
    )
