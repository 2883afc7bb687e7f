"""The loop that every membership change follows: look, check, take the turn, look and check anew, send, look again.

No reply decides the result, since it may be lost, and a request that timed out may commit later. Only a member list
read with quorum does.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Callable, ClassVar

from .._errors import Failure, Pending, Refusal
from .._waiting import Checkpoint, Deadline, wait_for
from .cluster import Cluster
from .matching import Selector
from .model import Member
from .rpc import Rejected
from .store import Store
from .turn import Turn

Request = Callable[[], None]

_LONGEST_PAUSE = 5.0
_WITHOUT_A_TURN = (
    "etcd is out of space (alarm NOSPACE), so changes of its members cannot take turns. Make one at a time."
)


@dataclass(frozen=True)
class Outcome:
    changed: bool
    before: list[Member]
    after: list[Member]
    details: dict[str, object]
    warnings: list[str] = field(default_factory=list)


class Unconfirmed(Failure):
    """A failure after a request that took effect, or still may."""


@dataclass(frozen=True)
class _Rebuff:
    """etcd has rejected the request for now. Times are the deadline's."""

    members: list[Member]
    explanation: str
    first_at: float
    last_at: float

    def stands(self, members: list[Member], now: float) -> bool:
        """Each try writes the turn, so tries grow rarer while the members stay the same."""
        return members == self.members and now < self.last_at + min((self.last_at - self.first_at) / 5, _LONGEST_PAUSE)


class Change(ABC):
    # The rejections that another look may settle, or that pass with time.
    passing_rejections: ClassVar[tuple[str, ...]]
    poll_interval: ClassVar[float] = 0.25

    def __init__(
        self,
        cluster: Cluster,
        selector: Selector,
        deadline: Deadline,
        check_mode: bool,
        checkpoint: Checkpoint = lambda: None,
    ) -> None:
        """`checkpoint` is called after each look and before each request, and may raise to stop the change."""
        self.cluster = cluster
        self.selector = selector
        self.deadline = deadline
        self.check_mode = check_mode
        self._checkpoint = checkpoint
        self._before: list[Member] = []
        self._sent = False
        self._rebuff: _Rebuff | None = None
        self._turn = Turn(Store(cluster), self.goal)

    @property
    @abstractmethod
    def goal(self) -> str:
        """What is being waited for."""

    @abstractmethod
    def is_done(self, members: list[Member]) -> bool: ...

    @abstractmethod
    def check(self, members: list[Member]) -> None:
        """Raises Pending until the change is safe, or Refusal. It changes nothing, and so needs no turn."""

    @abstractmethod
    def prepare(self, members: list[Member]) -> Request:
        """The request, if it is still safe. Called with the turn, and raises as `check` does."""

    @abstractmethod
    def predict(self, members: list[Member]) -> list[Member]:
        """The members as they would be afterwards."""

    @abstractmethod
    def details(self, members: list[Member]) -> dict[str, object]:
        """What to return, given the members afterwards."""

    def warnings(self, members: list[Member]) -> list[str]:
        return []

    def explain(self, rejection: str, members: list[Member]) -> str:
        return f"etcd answers '{rejection}'."

    def run(self) -> Outcome:
        try:
            changed, after = wait_for(self.goal, self._attempt, self.deadline, self.poll_interval)
        except Failure as failure:
            if not self._sent:
                raise
            raise Unconfirmed(
                f"{failure} A request was sent that has taken effect or still may. Run this again to find out."
            ) from failure
        self._turn.release()
        warnings = self.warnings(after) + ([_WITHOUT_A_TURN] if self._turn.was_skipped else [])
        return Outcome(changed, self._before if changed else after, after, self.details(after), warnings)

    def _attempt(self) -> tuple[bool, list[Member]]:
        members = self.cluster.members()
        if self.is_done(members):
            return self._sent, members
        self._checkpoint()
        if self.check_mode:
            self.check(members)
            self._before = members
            return True, self.predict(members)

        if self._rebuff and self._rebuff.stands(members, self.deadline.elapsed):
            raise Pending(self._rebuff.explanation)
        # Only with the turn is a refusal certain: a voter that another has just removed looks like a dead one.
        with suppress(Refusal):
            self.check(members)
        try:
            self._turn.take()
            members = self._change()
        finally:
            # A request that may yet take effect keeps the turn, until it has or the turn runs out.
            if not self._sent:
                self._turn.release()
        return self._sent, members

    def _change(self) -> list[Member]:
        """Returns the members, once they are as wanted."""
        members = self.cluster.members()
        if self.is_done(members):
            return members
        request = self.prepare(members)
        if not self._sent:
            self._before = members
        self._checkpoint()
        self._turn.renew()
        error = self._send(request)
        after = self.cluster.members()
        if self.is_done(after):
            return after
        if isinstance(error, Rejected):
            explanation, now = self.explain(error.reason, after), self.deadline.elapsed
            self._rebuff = _Rebuff(members, explanation, self._rebuff.first_at if self._rebuff else now, now)
            raise Pending(explanation)
        raise Pending(f"etcd does not list the change ({error or 'though it accepted it'}).")

    def _send(self, request: Request) -> Rejected | Pending | None:
        try:
            request()
        except Rejected as rejected:
            if rejected.reason not in self.passing_rejections:
                raise
            return rejected
        except Pending as unknown:
            self._sent = True
            return unknown
        self._sent = True
        return None
