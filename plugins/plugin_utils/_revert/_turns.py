"""Turn the unfinished attempts that the survey has found into turns for the undo path. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._rules.attempt import COMMIT, MAINTAIN, RECONCILE, REFUSE, REMOVE, RENEW, TEARDOWN, WORKER
from ...module_utils._rules.decision import Case
from .. import _surveyed
from .._outcome import REFUSED, UNCHANGED, Outcome
from .._restoring import _recovery as restores
from .._surveyed import Host
from .._teardown import _recovery as teardowns
from .._turns._plan import Plan, Turn, batches
from . import _recovery

OPERATIONS = ("recover", "revert")  # the playbook and the role, which do nothing else


def plan(hosts: Sequence[Host], run: Mapping[str, Any], check_mode: bool, forks: int) -> Plan:
    operation = run["operation"]
    found = _recovery.find(hosts, with_hostless=operation == "recover" and run["is_whole"])
    of_restores = [*restores.find(hosts)]
    if operation in (RECONCILE, TEARDOWN):  # The one is asked about no host, and the other is not yet confirmed.
        found, of_restores = _recovery.Findings(), []
    for restore in of_restores:
        for name in restore.cases:
            found.refusals.pop(name, None)
        found.refusals |= dict.fromkeys(restore.cases if restore.refusal else (), restore.refusal)
    together = [it.cases for it in of_restores if not it.refusal]
    hostless = found.hostless if operation == "recover" else {}

    has_journals = found.own or together or any(map(teardowns.journal_of, hosts))
    unknown = _recovery.why_nothing_is_known(hosts) if operation == "recover" and not has_journals else ""
    outcomes = dict.fromkeys([*run["hosts"], *hostless], Outcome(REFUSED, unknown) if unknown else Outcome(UNCHANGED))
    outcomes.update({name: Outcome(REFUSED, why) for name, why in found.refusals.items()})
    if check_mode:
        planned = {name: _planned(case) for its in (found.own, hostless, *together) for name, case in its.items()}
        return teardowns.added_to(Plan(outcomes=outcomes | planned), hosts, run, check_mode)

    def as_asked(name: str, case: Case) -> Case:
        is_asked_again = operation in (REMOVE, RENEW) and operation in (case.attempt.departure, case.attempt.change)
        if_in_use = COMMIT if is_asked_again and run["in_use"] == REFUSE else run["in_use"]
        asked = replace(case, if_in_use=if_in_use, ends_maintenance=operation in (*OPERATIONS, MAINTAIN))
        return replace(asked, name=name, is_in_the_way=operation != "recover")

    cases = [(name, as_asked(name, case)) for name, case in found.own.items()]
    cases += [(run["hosts"][0], as_asked(name, case)) for name, case in hostless.items()]
    # Whatever may hold the claim goes first: others may be waiting for it, and quorum may need its etcd.
    cases.sort(key=lambda it: not it[1].may_hold_the_claim)
    joins = (pair for pair in cases if not (pair[1].attempt.departure or pair[1].attempt.change))
    shared = {host: it for host, it in joins if it.attempt.kind == WORKER and not it.has_no_host}
    # No cluster may serve until most of these have ended.
    unrecorded = {host: it for host, it in cases if it.attempt.change and not it.attempt.has_record}
    helpers = _surveyed.helpers(hosts)
    turns = [
        Turn("revert", "earlier_attempt", {host: case}, helpers=_helpers_for(case, helpers), in_order=True)
        for host, case in cases
        if case not in (shared.get(host), unrecorded.get(host))
    ]
    turns += [Turn("revert", "earlier_attempt", unrecorded)] if unrecorded else []
    turns += [Turn("revert", "earlier_attempt", batch, helpers=helpers) for batch in batches(shared, forks)]
    for its in together:
        turns.append(Turn("revert", "earlier_restore", {name: as_asked(name, case) for name, case in its.items()}))
    return teardowns.added_to(Plan(turns, outcomes), hosts, run, check_mode)


def _helpers_for(case: Case, helpers: Sequence[str]) -> list[str]:
    # Before its commit a departure has left its host whole, and that may be the only control plane by now.
    may_help = case.recorded and not case.leaver if case.attempt.departure else case.if_in_use == COMMIT
    may_help = may_help or bool(case.attempt.change and case.name in helpers)
    own = [case.name] if may_help and not case.out_of_reach else []  # So may a joiner that is in use.
    return [*(name for name in helpers if name != case.name), *own]


def _planned(case: Case) -> Outcome:
    attempt = case.attempt
    unless = "it has committed, is in use or its run is alive" if case.may_be_live else "it has committed or is in use"
    planned = f"finish attempt {attempt.id}, by reverting it unless {unless}"
    if attempt.change == MAINTAIN:
        planned = (
            f"finish attempt {attempt.id} of maintain, by uncordoning the Node if it serves, unless its run is alive"
        )
    if attempt.departure and not (case.recorded and not case.leaver):
        planned = f"finish attempt {attempt.id} of {attempt.departure}, which has committed, unless it is in use"
    return Outcome(UNCHANGED, planned=planned, attempt=attempt.id, node_name=attempt.node_name)
