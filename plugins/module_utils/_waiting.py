"""Deadlines, and the one retry loop."""

from __future__ import annotations

import time
from typing import Callable, TypeVar

from . import _progress
from ._errors import Failure, Pending

T = TypeVar("T")
Checkpoint = Callable[[], None]  # raises if the work must stop

# Work that keeps advancing may take this many times its timeout, and no more.
OVERALL_FACTOR = 10


class Deadline:
    """Runs out after `seconds` without progress, or at the overall limit."""

    def __init__(
        self, seconds: float, clock: Callable[[], float] | None = None, sleep: Callable[[float], None] | None = None
    ) -> None:
        self._seconds = seconds
        self._clock = clock or time.monotonic
        self._sleep = sleep or time.sleep
        self._started = self._progressed = self._clock()

    @property
    def elapsed(self) -> float:
        return self._clock() - self._started

    @property
    def remaining(self) -> float:
        end = min(self._progressed + self._seconds, self._started + self._seconds * OVERALL_FACTOR)
        return max(0.0, end - self._clock())

    def note_progress(self) -> None:
        self._progressed = self._clock()

    def pause(self, seconds: float) -> None:
        self._sleep(min(seconds, self.remaining))


def wait_for(what: str, attempt: Callable[[], T], deadline: Deadline, interval: float = 0.25) -> T:
    """Call `attempt` until it stops raising Pending. It is called at least once."""
    has_waited = False
    while True:
        try:
            result = attempt()
        except Pending as pending:
            if not deadline.remaining:
                raise Failure(f"Gave up after {deadline.elapsed:.0f} s waiting for {what}: {pending}") from pending
            _progress.note(f"waiting for {what}: {pending.state}")
        else:
            if has_waited:
                _progress.note("")
            return result
        has_waited = True
        deadline.pause(interval)
