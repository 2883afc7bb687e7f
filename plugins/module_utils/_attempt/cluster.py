"""Run one step in the cluster, on a helper."""

from __future__ import annotations

from typing import Any

from .departure import Departure
from .helper import Helper
from .model import Announce, Attempt, Result

CLUSTER_STEPS = (
    *("probe", "claim", "await_node", "commit", "finish_commit", "close_record"),
    *("examine", "claim_leaver", "drain", "commit_departure"),
    *("watch", "abort", "revoke", "find_node", "release"),
)


def run_on_helper(step: str, attempt: Attempt, given: dict[str, Any], announce: Announce) -> Result:
    helper = (Departure if attempt.departure else Helper)(attempt, step, announce)
    result: Result = getattr(helper, step)(**given)
    return result
