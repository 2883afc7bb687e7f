"""The cluster, as an attempt's steps get it on their helper."""

from __future__ import annotations

from functools import cached_property

from ..._errors import Failure, UnusableHelper
from ..._rules.attempt import Attempt
from ..step import ClusterStep, R
from .change import Change
from .departure import Departure
from .handover import Handover
from .helper import Helper, require_to_be_a_helper
from .join import Join
from .membership import Membership


def take(step: ClusterStep[R], attempt: Attempt) -> R:
    try:
        return step.run(Cluster(attempt, step.name))
    except UnusableHelper:
        raise
    except (Failure, OSError):
        require_to_be_a_helper()
        raise


class Cluster:
    def __init__(self, attempt: Attempt, step: str) -> None:
        self._attempt, self._step = attempt, step

    @property
    def helper(self) -> Helper:
        """For what all attempts share."""
        return self.change if self._attempt.change else self.membership

    @property
    def membership(self) -> Membership:
        return self.departure if self._attempt.departure else self.join

    @cached_property
    def join(self) -> Join:
        return self.handover if self._attempt.is_handed_over else Join(self._attempt, self._step)

    @cached_property
    def handover(self) -> Handover:
        return Handover(self._attempt, self._step)

    @cached_property
    def change(self) -> Change:
        return Change(self._attempt, self._step)

    @cached_property
    def departure(self) -> Departure:
        return Departure(self._attempt, self._step)
