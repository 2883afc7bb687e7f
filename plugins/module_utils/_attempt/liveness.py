"""Tell a live attempt from an interrupted one, by waiting for whichever comes first: its next step, or its time.

A step that goes on proves nothing, since a cancelled run leaves its last one running. Only a live run starts another.
"""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Callable

from .. import _progress
from .._errors import Failure
from .._etcd.connection import connect_local
from .._rules.attempt import CONTROL_PLANE, Attempt
from .._rules.results import DONE, Watched
from .._waiting import OVERALL_FACTOR, Deadline
from .journal import Journal, step_is_running

_WITHIN_A_STEP = ("founded", "joined")


def watch(attempt: Attempt, pulse: Callable[[], str | None], *, until_done: bool = False) -> Watched:
    """`pulse` names the attempt's last step. It is empty once its time is up, and None if it cannot advance."""
    now = first = pulse()
    if not first:
        return Watched(changed=False, is_over=first is None)
    _progress.note(f"attempt {attempt.id} is unfinished. Waiting for a sign of life from its run")
    deadline = Deadline(attempt.lease + attempt.tasks_timeout + attempt.step_timeout * OVERALL_FACTOR)
    while now and now.removesuffix(DONE) == first.removesuffix(DONE) and deadline.remaining:
        if until_done and now.endswith(DONE):
            return Watched(changed=False, done_step=now)
        deadline.pause(0.5)
        now = pulse()
    is_its_own_doing = now is None and first == "commit"
    return Watched(changed=False, is_live=now != "" and not is_its_own_doing)


def watch_journal(attempt: Attempt, *, goes_straight_on: bool) -> Watched:
    last_busy, live_until = time.monotonic(), 0.0

    def pulse() -> str | None:
        nonlocal last_busy, live_until
        last_busy = time.monotonic() if step_is_running() else last_busy
        journal = Journal.load(attempt.id)
        if not journal or not journal.can_advance:
            return None
        live_until = journal.live_until
        is_silent = goes_straight_on and time.monotonic() - last_busy > attempt.longest_gap
        steps = ["begin", *(intent for intent in journal.intents if intent not in _WITHIN_A_STEP)]
        return steps[-1] if seems_live(attempt) and not is_silent else ""

    return replace(watch(attempt, pulse), live_until=live_until)


def seems_live(attempt: Attempt) -> bool:
    """As far as its host can tell. Not for a caller that holds the host's lock."""
    # In this order, because a step extends the time just before it lets go of the lock.
    is_busy = step_is_running()
    journal = Journal.load(attempt.id)
    return bool(journal and journal.can_advance and (is_busy or time.time() < journal.live_until))


def has_gone_on(attempt: Attempt, live_until: float) -> bool:
    """Since a watch that has found it silent, and its journal with this time."""
    is_busy, journal = step_is_running(), Journal.load(attempt.id)
    return bool(journal and journal.can_advance and (is_busy or journal.live_until != live_until))


def may_be_waiting(attempt: Attempt) -> bool:
    """Whether its run may be in a long wait for the claim or the promotion, of which only its lease would tell."""
    journal = Journal.load(attempt.id)
    if not journal or not journal.can_advance or attempt.kind != CONTROL_PLANE:
        return False
    if time.time() > journal.live_until + attempt.step_timeout * OVERALL_FACTOR:
        return False
    if attempt.change:
        return attempt.has_record and not journal.intents
    if "start_etcd" not in journal.intents:
        return True
    try:
        return bool(connect_local().members())
    except Failure:
        return False  # No run advances without quorum, and this host's etcd may be what it lacks.
