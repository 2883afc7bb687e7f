"""Work out how a host's turn has ended. It fails if the attempt is to be finished, or tried once more."""

from __future__ import annotations

from dataclasses import asdict, replace

from ..module_utils._distributions import choice as distributions
from ..module_utils._operations import commit
from ..module_utils._operations.look import Situation
from ..module_utils._operations.step import FORWARD, EarlierFailure, Progress
from ..module_utils._rules.attempt import BOOTSTRAP
from ..module_utils._rules.wire import parse
from ..plugin_utils._changing import _reconfiguring
from ..plugin_utils._outcome import COMMITTED, REFUSED, Outcome, first_error
from ..plugin_utils._plain import plain
from ..plugin_utils._revert import _changing, _departing, _ending
from ..plugin_utils._running._action import ControllerAction, Result, Variables
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._progress import progress_of, turn_of


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        progress, turn = progress_of(variables), str(turn_of(variables)["id"])
        name, plan = progress.case.name, variables["__cleanjoin_plan"]
        result: Result = {"changed": False}
        if progress.try_number != FORWARD:
            outcome, result = _after_a_try(Situation(progress), turn, variables)
        elif progress.case.attempt.departure:
            outcome = _departing.foreseen(progress)
        elif self._task.check_mode:
            outcome = _changing.foreseen(progress)
        else:
            try:
                outcome = (
                    _changing.committed(progress) if progress.case.attempt.change else _committed(progress, variables)
                )
            except EarlierFailure as failure:
                return {"failed": True, "msg": str(failure), "failed_task": failure.task}
            result["warnings"] = [f"{name}: {warning}" for warning in outcome.warnings]
        if not result.get("failed"):
            outcome = _reconfiguring.as_taken_back(outcome) if _takes_back(progress) else outcome
            before = parse(Outcome, plain(plan["before"][name])) if name in plan["before"] else None
            outcome = replace(outcome.after(before), warnings=[*plan["outcomes"][name]["warnings"], *outcome.warnings])
        return {**result, "outcomes": _outcomes.with_noted(asdict(outcome), variables)}


def _takes_back(progress: Progress) -> bool:
    return bool(progress.case.update and progress.case.update.takes_back)


def _committed(progress: Progress, variables: Variables) -> Outcome:
    attempt = progress.case.attempt
    progress.require(commit.Close if attempt.kind == BOOTSTRAP else commit.CloseRecord)
    done = progress.of(commit.Commit)
    outcome = Outcome(
        COMMITTED, attempt=attempt.id, node_name=attempt.node_name, warnings=done.warnings if done else []
    )
    if lacks := _ending.lacks_of(progress, commit.Close, commit.CloseRecord):
        raise EarlierFailure(_ending.as_observed(outcome, lacks).cause, "")
    if attempt.kind != BOOTSTRAP:
        return outcome
    copy = variables["__cleanjoin_run"]["kubeconfig_dest"]
    where = f"and {copy} on the controller" if copy else "and cleanjoin_kubeconfig_dest would save a copy here"
    steps = [f"The admin kubeconfig is /etc/kubernetes/admin.conf on {attempt.host}, {where}."]
    if not distributions.traits(attempt.distribution).brings_network_plugin:
        steps.append("If you have no network plugin yet, install one. Until then the Nodes stay NotReady.")
    return replace(outcome, next_steps=steps)


def _after_a_try(now: Situation, turn: str, variables: Variables) -> tuple[Outcome, Result]:
    last = _outcomes.noted(turn, variables) if now.progress.try_number > 1 else None
    kept = plain(variables["__cleanjoin_noted"]["kept"]) if last else {}
    if last:
        so_far = replace(last, cause=kept["cause"], failed_task=kept["task"], left=[], next_steps=[], summary="")
    elif now.attempt.departure:
        so_far = _departing.first_error(now.progress)
    else:
        so_far = Outcome(REFUSED) if now.case.revisit else first_error(variables)
    found = parse(_departing.Findings, kept.get("found", {})).and_now(now)
    if now.attempt.departure:
        outcome = _departing.outcome_of(now, so_far, found)
    else:
        outcome = (_changing if now.attempt.change else _ending).outcome_of(now, so_far)
    if not (outcome.left and _ending.is_worth_another_try(now)):
        return outcome, {"changed": False}
    kept = {"cause": so_far.cause, "task": so_far.failed_task, "found": asdict(found)}
    return outcome, {"changed": False, "failed": True, "msg": "Something is left, so it is tried again.", "kept": kept}
