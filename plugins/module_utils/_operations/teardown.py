"""A teardown's steps. Up to its commit they write only journals, which CallOffTeardown closes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional

from .._rules import teardown
from .._rules.attempt import REVERT, Leaver, Teardown
from .._rules.decision import Verdict
from .._rules.leftovers import Cleaned
from .._rules.results import OPEN, Done, TakenOver, Watched
from .._rules.teardown import Part
from .step import HostStep, Progress

if TYPE_CHECKING:
    from .on_host.host import Host


def plan_of(progress: Progress) -> Teardown:
    assert progress.case.teardown
    return progress.case.teardown


def part_of(progress: Progress) -> Part:
    return progress.of(LookAtTeardown) or Part()


def decider_of(progress: Progress) -> Optional[Progress]:
    """None if it is no longer in the inventory."""
    return next(filter(_decides, progress.together), None)


def verdict_on(progress: Progress) -> Verdict:
    if _is_live(progress):
        return Verdict.WAIT
    decider, parts = decider_of(progress), [*map(part_of, progress.together)]
    deciding = part_of(decider) if decider else Part()
    return teardown.decide(part_of(progress), deciding, parts, _as_known(progress), progress.case.if_in_use)


def _as_known(progress: Progress) -> Verdict:
    """Without the deciding host: from this run's own steps or, if that host cannot be reached, from the operator."""
    decider = decider_of(progress)
    if progress.case.revisit:
        is_gone = not decider or decider.case.out_of_reach
        return Verdict.ROLL_BACK if is_gone and progress.case.if_in_use == REVERT else Verdict.UNKNOWN
    if not (decider and decider.has_tried(CommitTeardown)):
        return Verdict.ROLL_BACK
    return Verdict.REMOVE if decider.of(CommitTeardown) else Verdict.UNKNOWN


def _decides(progress: Progress) -> bool:
    return vars(progress.case.attempt) == plan_of(progress).decider


def _is_live(progress: Progress) -> bool:
    return any(watched.is_live for it in progress.together if (watched := it.of(WatchTeardown)))


def _is_due(progress: Progress, verdict: Verdict) -> bool:
    return part_of(progress).state == OPEN and verdict_on(progress) is verdict


# The journals


@dataclass(frozen=True)
class BeginTeardown(HostStep[Done]):
    """On the deciding host, before any other. So of two teardowns at once, only one begins."""

    name = "begin_teardown"
    leaver: Leaver
    plan: Teardown
    hosts: int

    @classmethod
    def due(cls, progress: Progress) -> Optional[BeginTeardown]:
        leaver = progress.case.leaver
        return cls(leaver, plan_of(progress), len(progress.together)) if leaver and _decides(progress) else None

    def run(self, host: Host) -> Done:
        from .on_host import teardown

        return teardown.begin(host.attempt, self.leaver, self.plan, self.hosts)


@dataclass(frozen=True)
class EnterTeardown(HostStep[Done]):
    name = "enter_teardown"
    leaver: Leaver
    plan: Teardown

    @classmethod
    def due(cls, progress: Progress) -> Optional[EnterTeardown]:
        leaver, has_begun = progress.case.leaver, any(it.of(BeginTeardown) for it in progress.together)
        return cls(leaver, plan_of(progress)) if leaver and has_begun and not _decides(progress) else None

    def run(self, host: Host) -> Done:
        from .on_host import teardown

        return teardown.begin(host.attempt, self.leaver, self.plan, hosts=1)


@dataclass(frozen=True)
class CallOffTeardown(HostStep[Done]):
    name = "call_off_teardown"

    @classmethod
    def due(cls, progress: Progress) -> Optional[CallOffTeardown]:
        return cls() if _is_due(progress, Verdict.ROLL_BACK) else None

    def run(self, host: Host) -> Done:
        from .on_host import teardown

        return teardown.call_off(host.any_journal())


# The commit, and what has no undo


@dataclass(frozen=True)
class CommitTeardown(HostStep[Done]):
    name = teardown.COMMIT

    @classmethod
    def due(cls, progress: Progress) -> Optional[CommitTeardown]:
        leavers = (it for it in progress.together if it.case.leaver)
        is_due = _decides(progress) and all(it.of(BeginTeardown) or it.of(EnterTeardown) for it in leavers)
        return cls() if is_due else None

    def run(self, host: Host) -> Done:
        from .on_host import teardown

        return teardown.commit(host.journal())


@dataclass(frozen=True)
class StopWorkloads(HostStep[TakenOver]):
    """On all hosts before any control plane stops, as a network plugin may need the API to let a Pod go."""

    name = teardown.STOP_WORKLOADS

    @classmethod
    def due(cls, progress: Progress) -> Optional[StopWorkloads]:
        return cls() if _is_due(progress, Verdict.REMOVE) else None

    def run(self, host: Host) -> TakenOver:
        from .on_host import teardown

        return teardown.stop_workloads(host.any_journal())


@dataclass(frozen=True)
class StopHost(HostStep[Done]):
    name = "stop_host"

    @classmethod
    def due(cls, progress: Progress) -> Optional[StopHost]:
        stopped = progress.of(StopWorkloads)
        return cls() if stopped and not stopped.superseded else None

    def run(self, host: Host) -> Done:
        from .on_host import teardown

        return teardown.stop(host.any_journal())


@dataclass(frozen=True)
class CleanHost(HostStep[Cleaned]):
    name = "clean_host"

    @classmethod
    def due(cls, progress: Progress) -> Optional[CleanHost]:
        return cls() if progress.of(StopHost) else None

    def run(self, host: Host) -> Cleaned:
        from .on_host import teardown

        return teardown.clean(host.any_journal())


# The looks, from which `decide` gives its verdict


@dataclass(frozen=True)
class WatchTeardown(HostStep[Watched]):
    name = "watch_teardown"

    @classmethod
    def due(cls, progress: Progress) -> Optional[WatchTeardown]:
        case = progress.case
        return cls() if case.revisit and _decides(progress) and not case.out_of_reach else None

    def take(self, host: Host) -> Watched:
        from .._attempt import liveness

        host.require_its_machine()
        return liveness.watch_journal(host.attempt, goes_straight_on=False)


@dataclass(frozen=True)
class LookAtTeardown(HostStep[Part]):
    name = "look_at_teardown"

    @classmethod
    def due(cls, progress: Progress) -> Optional[LookAtTeardown]:
        is_unwatched = WatchTeardown.due(progress) and not progress.of(WatchTeardown)
        return None if progress.case.out_of_reach or is_unwatched or _is_live(progress) else cls()

    def run(self, host: Host) -> Part:
        from .on_host import teardown

        return teardown.look(host.attempt, host.any_journal())
