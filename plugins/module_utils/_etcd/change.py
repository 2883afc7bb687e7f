"""The loop that every membership change follows: look, check, send, look again.

No reply decides the result, since it may be lost, and a request that timed out may commit later. Only a member list
read with quorum does.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Callable, ClassVar

from .._errors import Failure, Pending
from .._waiting import Checkpoint, Deadline, wait_for
from .cluster import Cluster
from .matching import Selector
from .model import Member
from .rpc import Rejected

Request = Callable[[], None]


@dataclass(frozen=True)
class Outcome:
    changed: bool
    before: list[Member]
    after: list[Member]
    details: dict[str, object]
    warnings: list[str] = field(default_factory=list)


class Unconfirmed(Failure):
    """A failure after a request that took effect, or still may."""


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

    @property
    @abstractmethod
    def goal(self) -> str:
        """What is being waited for."""

    @abstractmethod
    def is_done(self, members: list[Member]) -> bool: ...

    @abstractmethod
    def prepare(self, members: list[Member]) -> Request:
        """The request, once it is safe to send. Raises Pending until then, or Refusal."""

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
        return Outcome(changed, self._before if changed else after, after, self.details(after), self.warnings(after))

    def _attempt(self) -> tuple[bool, list[Member]]:
        members = self.cluster.members()
        if self.is_done(members):
            return self._sent, members
        self._checkpoint()
        request = self.prepare(members)
        if not self._sent:
            self._before = members
        if self.check_mode:
            return True, self.predict(members)

        self._checkpoint()
        error = self._send(request)
        members = self.cluster.members()
        if self.is_done(members):
            return self._sent, members
        if isinstance(error, Rejected):
            raise Pending(self.explain(error.reason, members))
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
