"""Private filters, through which the roles ask the undo path's rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Callable

from ..plugin_utils._outcome import REFUSED, UNCHANGED, Outcome, error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._revert import _departing, _ending
from ..plugin_utils._revert._undo import Case, Result, Undo, chosen_helper


def due(results: Mapping[str, Result], task: Mapping[str, Any]) -> dict[str, Any]:
    return _undo(results, task).due()


def after_pass(
    results: Mapping[str, Result], task: Mapping[str, Any], error: Mapping[str, Any], before: Mapping[str, Any]
) -> dict[str, Any]:
    """The outcome so far, and whether another pass is worth it. `before` is what the last pass has returned."""
    undo, passes = _undo(results, task), before.get("passes", 0) + 1
    cause = error_of(error["result"]) if error else ""
    earlier = Outcome(**plain(before["outcome"])) if before else None
    if isinstance(undo, _departing.Departing):
        outcome = _departing.outcome_of(undo, cause, error.get("task", ""), earlier)
    else:
        outcome = _ending.outcome_of(undo, cause, error.get("task", ""), earlier)
    return {"outcome": asdict(outcome), "passes": passes, "again": bool(outcome.left) and undo.may_retry(passes)}


def foreseen(task: Mapping[str, Any], examined: Result, error: Mapping[str, Any]) -> dict[str, Any]:
    """A departure's outcome in check mode."""
    if error:
        return asdict(Outcome(REFUSED, error_of(error["result"])))
    pods = ", ".join(examined.get("pods", ()))
    fate = "to evict" if task["leaver"]["drains"] else "that go with the Node"
    return asdict(Outcome(UNCHANGED, planned=task["planned"] + (pods and f". The Pods {fate}: {pods}")))


def observed(committed: Mapping[str, Any], lacks: Sequence[str]) -> dict[str, Any]:
    return asdict(_ending.as_observed(Outcome(**plain(committed)), plain(lacks)))


def fails(outcome: Mapping[str, Any]) -> bool:
    return Outcome(**outcome).fails


def _undo(results: Mapping[str, Result], task: Mapping[str, Any]) -> Undo:
    case = Case.from_task(plain(task))
    return (_departing.Departing if case.attempt.departure else Undo)(case, plain(results))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_due": due,
            "_after_pass": after_pass,
            "_helper": chosen_helper,
            "_foreseen": foreseen,
            "_observed": observed,
            "_fails": fails,
        }
