"""Tell a live attempt from an interrupted one, by waiting for whichever comes first: its next step, or its time.

A step that goes on proves nothing, since a cancelled run leaves its last one running. Only a live run starts another.
"""

from __future__ import annotations

import time
from typing import Callable

from .. import _progress
from .._errors import Failure
from .._etcd.connection import connect_local
from .._waiting import OVERALL_FACTOR, Deadline
from .journal import Journal, step_is_running
from .model import CONTROL_PLANE, Attempt, Result


def watch(attempt: Attempt, pulse: Callable[[], str | None]) -> Result:
    """`pulse` names the attempt's last step. It is empty once its time is up, and None if it cannot advance."""
    now = first = pulse()
    if not first:
        return {"changed": False, "live": False, "is_over": first is None}
    _progress.note(
        f"attempt {attempt.id} is unfinished. Waiting for a sign of life from its run,"
        f" which may be silent for {attempt.lease + attempt.tasks_timeout} s after its step"
    )
    deadline = Deadline(attempt.lease + attempt.tasks_timeout + attempt.step_timeout * OVERALL_FACTOR)
    while now == first and deadline.remaining:
        deadline.pause(0.5)
        now = pulse()
    is_its_own_doing = now is None and first == "commit"
    return {"changed": False, "live": now != "" and not is_its_own_doing}


def watch_journal(attempt: Attempt) -> Result:
    may_seal_itself = attempt.kind == CONTROL_PLANE and not (attempt.tasks_timeout or attempt.is_handed_over)
    within_a_step = ("founded", "joined", *(["seal"] if may_seal_itself else []))

    def pulse() -> str | None:
        journal = Journal.load(attempt.id)
        if not journal or not journal.can_advance:
            return None
        steps = ["begin", *(intent for intent in journal.intents if intent not in within_a_step)]
        return steps[-1] if seems_live(attempt) else ""

    return watch(attempt, pulse)


def seems_live(attempt: Attempt) -> bool:
    """As far as its host can tell. Not for a caller that holds the host's lock."""
    # In this order, because a step extends the time just before it lets go of the lock.
    is_busy = step_is_running()
    journal = Journal.load(attempt.id)
    return bool(journal and journal.can_advance and (is_busy or time.time() < journal.live_until))


def may_be_waiting(attempt: Attempt) -> bool:
    """Whether its run may be in a long wait for the claim or the promotion, of which only its lease would tell."""
    journal = Journal.load(attempt.id)
    if not journal or not journal.can_advance or attempt.kind != CONTROL_PLANE:
        return False
    if time.time() > journal.live_until + attempt.step_timeout * OVERALL_FACTOR:
        return False
    if "start_etcd" not in journal.intents:
        return True
    try:
        return bool(connect_local().members())
    except Failure:
        return False  # No run advances without quorum, and this host's etcd may be what it lacks.
