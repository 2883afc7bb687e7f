"""Private filters, through which the roles ask the undo path's rules."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Callable

from ..plugin_utils._ending import outcome_of
from ..plugin_utils._outcome import Outcome, error_of
from ..plugin_utils._undo import Case, Result, Undo, chosen_helper


def due(results: Mapping[str, Result], task: Mapping[str, Any]) -> dict[str, bool]:
    return _undo(results, task).due()


def after_pass(
    results: Mapping[str, Result], task: Mapping[str, Any], error: Mapping[str, Any], before: Mapping[str, Any]
) -> dict[str, Any]:
    """The outcome so far, and whether another pass is worth it. `before` is what the last pass has returned."""
    undo, passes = _undo(results, task), before.get("passes", 0) + 1
    cause = error_of(error["result"], hidden=bool(error["no_log"])) if error else ""
    earlier = Outcome(**_plain(before["outcome"])) if before else None
    outcome = outcome_of(undo, cause, error.get("task", ""), earlier)
    return {"outcome": asdict(outcome), "passes": passes, "again": bool(outcome.left) and undo.may_retry(passes)}


def _undo(results: Mapping[str, Result], task: Mapping[str, Any]) -> Undo:
    return Undo(Case.from_task(task), _plain(results))


def _plain(value: Any) -> Any:
    # Ansible hands over lazy containers, which cannot be copied.
    return json.loads(json.dumps(value, default=str))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_due": due, "_after_pass": after_pass, "_helper": chosen_helper}
