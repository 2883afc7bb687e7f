"""Run one step in the cluster, on a helper."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from .._attempt.model import Attempt, Result
from .._errors import Failure
from .helper import Helper, require_to_be_a_helper


def performer(step: str, attempts: Sequence[Attempt]) -> Callable[[Attempt, dict[str, Any]], Result]:
    """Imports what these attempts need. A join of ours need not pay for compiling the rest."""
    kinds = {attempt.id: _kind_for(attempt) for attempt in attempts}

    def perform(attempt: Attempt, given: dict[str, Any]) -> Result:
        try:
            result: Result = getattr(kinds[attempt.id](attempt, step), step)(**given)
        except (Failure, OSError):
            if step != "probe":  # That is for hosts that may never have been control planes.
                require_to_be_a_helper()
            raise
        return result

    return perform


def _kind_for(attempt: Attempt) -> type[Helper]:
    if attempt.departure:
        from .departure import Departure

        return Departure
    if attempt.is_handed_over:
        from .handover import Handover

        return Handover
    from .join import Join

    return Join
