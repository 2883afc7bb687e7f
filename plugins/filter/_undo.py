"""Private filters, through which the roles ask the undo path's rules."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Callable

from ..module_utils._attempt.model import Attempt
from ..plugin_utils._outcome import error_of
from ..plugin_utils._undo import Result, Undo, chosen_helper


def due(results: Mapping[str, Result], task: Mapping[str, Any]) -> dict[str, bool]:
    return _undo(results, task).due()


def outcome(results: Mapping[str, Result], task: Mapping[str, Any], error: Mapping[str, Any]) -> dict[str, Any]:
    cause = error_of(error["result"], hidden=bool(error["no_log"])) if error else ""
    return asdict(_undo(results, task).outcome(cause, error.get("task", "")))


def _undo(results: Mapping[str, Result], task: Mapping[str, Any]) -> Undo:
    # Ansible hands over lazy containers, which cannot be copied.
    plain = json.loads(json.dumps(results, default=str))
    return Undo(Attempt(**task["attempt"]), plain, keep=task["keep"], revisit=task["revisit"])


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_due": due, "_outcome": outcome, "_helper": chosen_helper}
