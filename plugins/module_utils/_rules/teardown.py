"""A teardown is one attempt of all the hosts, and the cluster cannot hold the record of its own end.

So one host's journal decides. That host begins first, and commits once every other has a journal too. A look at it
rules out that it commits later. Each host notes the commit before it stops anything, and can then tell the others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .attempt import REFUSE, REVERT
from .decision import Verdict
from .results import ABANDONED, UNKNOWN, Done

# As journals have these steps
COMMIT, STOP_WORKLOADS = "commit_teardown", "stop_workloads"


@dataclass(frozen=True)
class Part(Done):
    """A host's, as its journal has it. With the defaults, nothing is known."""

    state: str = UNKNOWN
    intents: list[str] = field(default_factory=list)
    may_be_in_use: bool = False  # It has not been stopped, long after the teardown was to do that.

    @property
    def has_stopped(self) -> bool:
        return STOP_WORKLOADS in self.intents

    @property
    def is_called_off(self) -> bool:
        return self.state == ABANDONED and not self.has_stopped


def decide(
    own: Part, decider: Part, parts: Sequence[Part], otherwise: Verdict = Verdict.UNKNOWN, if_in_use: str = REFUSE
) -> Verdict:
    """For the host with the part `own`. `otherwise` is what the run knows, should the journals not tell."""
    verdict = _by_the_journals(own, decider, parts, otherwise)
    if verdict is Verdict.REMOVE and own.may_be_in_use:
        return {REFUSE: Verdict.IN_USE, REVERT: Verdict.ROLL_BACK}.get(if_in_use, verdict)
    return verdict


def _by_the_journals(own: Part, decider: Part, parts: Sequence[Part], otherwise: Verdict) -> Verdict:
    if own.has_stopped:
        return Verdict.REMOVE
    # Before any commit: the operator may have called it off without the deciding host, and gone on with the cluster.
    if any(part.is_called_off for part in parts):
        return Verdict.ROLL_BACK
    if COMMIT in decider.intents or any(part.has_stopped for part in parts):
        return Verdict.REMOVE
    return otherwise if decider.state == UNKNOWN else Verdict.ROLL_BACK
