"""Run one step in the cluster, on a helper."""

from __future__ import annotations

from typing import Any

from .helper import Helper
from .model import Attempt, Result


def run_on_helper(step: str, attempt: Attempt, given: dict[str, Any]) -> Result:
    kind = Helper
    if attempt.departure:
        from .departure import Departure  # A join need not pay for compiling it.

        kind = Departure
    result: Result = getattr(kind(attempt, step), step)(**given)
    return result
