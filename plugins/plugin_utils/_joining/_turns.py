"""Turn the decisions into turns: an attempt for each host that is to make one, and an outcome for all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import yaml

from ...module_utils._distributions.kubeadm.config import CLUSTER
from ...module_utils._rules.attempt import BOOTSTRAP, CONTROL_PLANE, ETCD, WORKER, Attempt, new_id
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from .. import _secrets, _surveyed
from .._outcome import REFUSED, REVERTED, SKIPPED, UNCHANGED, Outcome
from .._revert import _turns as recovery
from .._running import _withheld
from .._surveyed import Cluster, Host, Variables, cluster_of
from .._turns import _outcomes
from .._turns._plan import Plan, Turn, batches
from . import _control_planes, _drift, _labels, _origins, _plan, _preflight
from ._plan import Decision

_WOULD = {BOOTSTRAP: "found a cluster", CONTROL_PLANE: "join as a control plane", WORKER: "join as a worker"}


def plan(operation: str, hosts: Sequence[Host], variables: Variables, check_mode: bool) -> Plan:
    run, cluster, would_found = variables["__cleanjoin_run"], cluster_of(hosts), ""
    if operation == "bootstrap" and run["operation"] == "cluster" and cluster:  # An earlier bootstrap has committed.
        return Plan()
    before = {host.name: it for host in hosts if (it := _outcomes.of_host(host.name, variables))}
    unfinished = recovery.plan(hosts, run, check_mode, forks=1).outcomes
    for host in hosts:
        if host.selected and host.facts.get("unfinished") and unfinished[host.name].outcome == REFUSED:
            before[host.name] = unfinished[host.name]

    if operation == "bootstrap":
        later = set(variables["ansible_play_hosts_all"]).difference(variables["ansible_play_batch"], before)
        decisions = _plan.bootstrap(hosts, later)
    else:
        dropped = [name for name, outcome in before.items() if outcome.fails and name not in run["hosts"]]
        would_found = next((name for name, it in before.items() if it.planned.startswith(_WOULD[BOOTSTRAP])), "")
        decisions = _plan.join(hosts, dropped, would_found)

    cases, outcomes, hints = {}, {}, {}
    for host in (it for it in _plan.in_turn(hosts, cluster) if it.selected):
        decision, earlier = decisions[host.name], before.get(host.name)
        if not decision.kind:
            outcomes[host.name] = _without_attempt(decision, earlier, host)
            continue
        joiner = host.as_founder() if decision.kind == BOOTSTRAP else host
        case, hints[host.name] = _case(joiner, decision.kind, cluster), _labels.hints(joiner)
        if check_mode:
            planned = f"{_WOULD[decision.kind]}, with the Node name {case.attempt.node_name}"
            planned += _labels.planned_at_the_join(joiner)
            outcomes[host.name] = Outcome(UNCHANGED, planned=planned, node_name=case.attempt.node_name)
        else:
            whose = "host" if decision.kind == WORKER else "control plane"
            cases[host.name] = case
            outcomes[host.name] = Outcome(SKIPPED, f"An earlier {whose} has failed.").after(earlier)
    if check_mode:
        outcomes.update(_after_recovery(outcomes, unfinished))
    founder = _plan.founder_among(hosts) if operation == "bootstrap" or would_found else None
    for name, cautions in (*_cautions(hosts, founder).items(), *hints.items()):
        outcomes[name] = replace(outcomes[name], warnings=[*dict.fromkeys([*outcomes[name].warnings, *cautions])])
    turns = [*_turns(cases, _surveyed.helpers(hosts), variables["ansible_forks"])]
    if operation != "bootstrap" and (to_label := [*_to_label(hosts, decisions, outcomes)]):
        turns.append(Turn("join", "labels", hosts=to_label))
    if refused := [name for name, outcome in outcomes.items() if outcome.fails]:
        turns.append(Turn("_attempt", "fail", hosts=refused))
    return Plan(turns, {name: outcomes[name] for name in run["hosts"]}, before)


def _turns(cases: Mapping[str, Case], helpers: Sequence[str], forks: int) -> Iterator[Turn]:
    workers: dict[str, dict[str, Case]] = defaultdict(dict)
    for name, case in cases.items():
        tasks = "by_other_tasks" if case.attempt.is_handed_over else ""
        if case.attempt.kind == BOOTSTRAP:
            yield Turn("bootstrap", "found", {name: case})
        elif case.attempt.kind == CONTROL_PLANE:
            others = [it for it in helpers if it != name]
            yield Turn("join", tasks or "control_plane", {name: case}, (), others, in_order=True, needs_the_last=True)
        else:
            workers[tasks or ("verified_workers" if case.verify_tasks else "workers")][name] = case
    for tasks, its in workers.items():
        yield from (Turn("join", tasks, batch, helpers=helpers) for batch in batches(its, forks))


def _to_label(
    hosts: Sequence[Host], decisions: Mapping[str, Decision], outcomes: Mapping[str, Outcome]
) -> Iterator[str]:
    """Those that are in the cluster already, and have either variable."""
    for host in (it for it in hosts if it.selected and _labels.wanted_by(it)):
        outcome = outcomes[host.name]
        is_settled = not (outcome.fails or outcome.planned or outcome.outcome == SKIPPED)
        if decisions[host.name].outcome == UNCHANGED and is_settled:
            yield host.name


def _case(host: Host, kind: str, cluster: Cluster | None) -> Case:
    attempt, given = _new_attempt(host, kind, cluster), host.settings
    return Case(
        attempt,
        host.name,
        host.address,
        join_tasks=given["join_tasks"] if attempt.join_tasks else "",
        verify_tasks=given.get("verify_tasks", ""),
        keep=given.get("keep", False),
    )


def _cautions(hosts: Sequence[Host], founder: Host | None) -> dict[str, list[str]]:
    """A difference from the cluster is told once, of the first host that has it."""
    selected = [founder if founder and it.name == founder.name else it for it in hosts if it.selected]
    found = {it.name: [*_preflight.cautions(it, hosts), *_control_planes.cautions(it, hosts)] for it in selected}
    stored = _stored_documents(hosts)
    drifts: dict[str, str] = {}
    for host in (it for it in selected if stored and "documents" in it.settings):
        for drift in _drift.warnings(_withheld.restored(host.settings["documents"]), stored, _origins.source(host)):
            drifts.setdefault(drift, host.name)
    for drift, name in drifts.items():
        found[name].append(drift)
    return {name: its for name, its in found.items() if its}


def _stored_documents(hosts: Sequence[Host]) -> dict[str, Any]:
    """By kind."""
    facts = next((it.facts for it in hosts if it.is_control_plane and "cluster" in it.facts), None)
    if not facts or not _surveyed.stores_configuration(facts["cluster"]):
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
        return earlier if earlier.planned or earlier.has_acted else decided.after(earlier)
    if (earlier.fails and not host.is_blank) or (decision.outcome == SKIPPED and earlier.outcome == REVERTED):
        return earlier
    return decided.after(earlier)


def _after_recovery(outcomes: Mapping[str, Outcome], unfinished: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Check mode recovers nothing, so it cannot tell which obstacles would be gone by then."""
    planned = {name: outcome for name, outcome in unfinished.items() if outcome.planned}
    unknown = Outcome(SKIPPED, f"It depends on how the unfinished attempt of {', '.join(planned)} ends.")
    return {name: unknown for name, it in outcomes.items() if planned and it.outcome != UNCHANGED} | planned


def _new_attempt(host: Host, kind: str, cluster: Cluster | None) -> Attempt:
    join_tasks = bool(host.settings.get("join_tasks")) and kind != BOOTSTRAP
    return Attempt(
        id=new_id(),
        kind=kind,
        host=host.name,
        node_name=host.node_name,
        cluster_uid=cluster["uid"] if cluster else "",
        token_id=_secrets.token_id(),
        step_timeout=host.settings["step_timeout"],
        tasks_timeout=host.settings["tasks_timeout"] if join_tasks or host.settings.get("verify_tasks") else 0,
        distribution=host.facts["distribution"],
        datastore=cluster["datastore"] if cluster else ETCD,
        join_tasks=join_tasks,
        labels_and_taints=_labels.wanted_by(host),
        **vars(Machine.of(host.facts)),
    )
