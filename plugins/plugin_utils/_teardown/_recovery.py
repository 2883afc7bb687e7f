"""Find an unfinished teardown in the survey. It is finished on all its hosts together. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._rules.attempt import COMMIT, REFUSE, TEARDOWN, Attempt, Leaver, Teardown
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from .._outcome import REFUSED, UNCHANGED, Outcome, playbook_command
from .._repairs import _wiping
from .._surveyed import Host
from .._turns._plan import Plan, Turn
from ._plan import against_confirmation, stand_in


def added_to(plan: Plan, hosts: Sequence[Host], run: Mapping[str, Any], check_mode: bool) -> Plan:
    """`plan` is for the other unfinished attempts."""
    turns, outcomes = [*plan.turns], dict(plan.outcomes)
    journals = {it.name: journal for it in hosts if it.selected and (journal := journal_of(it))}
    for attempt_id, journal in {it["attempt"]["id"]: it for it in journals.values()}.items():
        own = {name: it for name, it in journals.items() if it["attempt"]["id"] == attempt_id}
        teardown = Teardown(**journal["teardown"])
        if why := _against(attempt_id, teardown, run, check_mode):
            outcomes |= dict.fromkeys(own, Outcome(REFUSED, why, attempt=attempt_id))
        elif check_mode:
            outcomes |= {name: _planned(it) for name, it in own.items()}
        else:
            if_in_use = COMMIT if (run["operation"], run["in_use"]) == (TEARDOWN, REFUSE) else run["in_use"]
            cases = {it.name: _case(it, own.get(it.name), teardown, if_in_use) for it in hosts if it.selected}
            turns.append(Turn("_teardown", "earlier_teardown", cases))
    return replace(plan, turns=turns, outcomes=outcomes)


def journal_of(host: Host) -> Mapping[str, Any]:
    """Empty unless a teardown is unfinished on it."""
    unfinished: Mapping[str, Any] = host.facts.get("unfinished") or {}
    return unfinished if "teardown" in unfinished else {}


def _against(attempt_id: str, teardown: Teardown, run: Mapping[str, Any], check_mode: bool) -> str:
    """No run that is for something else takes a cluster apart on its way."""
    if run["operation"] not in ("recover", TEARDOWN) or not run["is_whole"]:
        return (
            f"Teardown {attempt_id} of {teardown.names[0]} is unfinished. To complete it if it has committed, and"
            f" otherwise to call it off, run with no limit: {playbook_command('recover')}"
        )
    needs_confirmation = run["operation"] == TEARDOWN and (run["confirm_teardown"] or not check_mode)
    return against_confirmation(run["confirm_teardown"], teardown.names) if needs_confirmation else ""


def _case(host: Host, journal: Mapping[str, Any] | None, teardown: Teardown, if_in_use: str) -> Case:
    """A host on which it is finished, or has not begun, is asked too: it may be the only one that knows."""
    decider = Attempt(**teardown.decider)
    case = Case(stand_in(decider, host), host.name, teardown=teardown, revisit=True, if_in_use=if_in_use)
    if journal:
        own = {"leaver": Leaver(**journal["leaver"]), "teardown": Teardown(**journal["teardown"])}
        return replace(case, attempt=Attempt(**journal["attempt"]), **own)  # type: ignore[arg-type]
    decides = decider.machine.is_same_as(Machine.of(host.facts)) if host.facts else host.name == decider.host
    return replace(case, attempt=decider if decides else case.attempt, out_of_reach="" if host.facts else host.problem)


def _planned(journal: Mapping[str, Any]) -> Outcome:
    attempt = Attempt(**journal["attempt"])
    planned = (
        f"call teardown {attempt.id} off unless it has committed or its run is alive. If it has committed: stop the"
        f" kubelet and every Pod; {_wiping.planned(attempt, Leaver(**journal['leaver']))}"
    )
    return Outcome(UNCHANGED, planned=planned, attempt=attempt.id, node_name=attempt.node_name)
