"""A restore is one attempt of all the control planes, and etcd is not there to hold its record.

So it has committed once every host's journal says `ready`. A look at a host rules out that it says so later.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .attempt import COMMIT, REFUSE, REVERT
from .decision import Case, Verdict
from .results import ABSENT, COMMITTED, COMMITTING, OPEN, REVERTED, UNKNOWN, Checked, Done

# Its steps, as journals have them. None begins on any host until the one before it has ended on all.
PREPARE, STOP, START, SERVE, READY = "prepare_data", "stop_control_plane", "start_restored", "await_restored", "ready"
ROLL_BACK = "roll_back"


@dataclass(frozen=True)
class Unpacked(Done):
    """What a host has found in the backup, and as which member it would start."""

    member_name: str = ""
    peer_url: str = ""
    made: str = ""  # A plain snapshot does not say.
    has_data: bool = True  # An external etcd's is left out.
    revision: int = 0
    nodes: list[str] = field(default_factory=list)
    peer_urls: list[str] = field(default_factory=list)  # of the members
    has_attempts: bool = False  # that were unfinished then
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Closed(Checked):
    left_in_place: list[str] = field(default_factory=list)  # earlier data, for which our own folder has no room


@dataclass(frozen=True)
class Part(Done):
    """A host's, as its journal has it. With the defaults, nothing is known."""

    state: str = UNKNOWN
    intents: list[str] = field(default_factory=list)
    logs: str = ""
    is_left_out: bool = False  # of the run, as one that is gone for good would be


def decide(case: Case, parts: Sequence[Part]) -> Verdict:
    """`parts` has one for each of the restore's hosts."""
    seen = [part for part in parts if part.state != UNKNOWN]
    if any(part.state in (COMMITTING, COMMITTED) for part in seen):
        return Verdict.ROLL_FORWARD
    if any(part.state == REVERTED for part in seen) or 2 * sum(ROLL_BACK in it.intents for it in seen) >= len(parts):
        return Verdict.ROLL_BACK
    if all(READY in part.intents for part in parts):
        return Verdict.ROLL_FORWARD
    if not any(part.state == OPEN for part in seen):
        return Verdict.NOTHING if len(seen) == len(parts) else Verdict.UNKNOWN
    if case.keep and not all(READY in part.intents for part in seen):
        return Verdict.NOTHING
    if not may_have_served(parts):
        return Verdict.ROLL_BACK
    if not case.revisit:  # Half of the hosts can end its quorum. If these are all ready, the others may have committed.
        may_go_back = 2 * len(seen) >= len(parts) and not all(READY in part.intents for part in seen)
        return Verdict.ROLL_BACK if may_go_back else Verdict.UNKNOWN
    if len(seen) < len(_counted(case, parts)):  # The others may have gone either way, or still run the earlier cluster.
        return Verdict.UNKNOWN
    return {COMMIT: Verdict.ROLL_FORWARD, REVERT: Verdict.ROLL_BACK}.get(case.if_in_use, Verdict.IN_USE)


def earlier_may_start(case: Case, parts: Sequence[Part], stopped: int) -> bool:
    """Only when the restored cluster can have no quorum. `stopped` hosts have just stopped their part of it."""
    running = sum(part.state not in (REVERTED, ABSENT) for part in _counted(case, parts)) - stopped
    return 2 * running <= len(parts) or not may_have_served(parts)


def _counted(case: Case, parts: Sequence[Part]) -> list[Part]:
    """An operator who makes the choice, and leaves a host out, vouches that it is gone."""
    return [part for part in parts if not (part.is_left_out and case.revisit and case.if_in_use != REFUSE)]


def may_have_served(parts: Sequence[Part]) -> bool:
    seen = [part for part in parts if part.state != UNKNOWN]
    may_have_started_unseen = 2 * len(seen) < len(parts) and all(STOP in part.intents for part in seen)
    return may_have_started_unseen or any(START in part.intents for part in seen)
