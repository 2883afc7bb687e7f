"""The commit and what follows it. They have no undo: from here on a host stays, also one that is in use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional

from .._rules.attempt import BOOTSTRAP, COMMIT, Seen
from .._rules.decision import Verdict
from .._rules.results import (
    ABANDONED,
    ABSENT,
    COMMITTED,
    COMMITTING,
    OPEN,
    REVERTED,
    UNKNOWN,
    Checked,
    Committed,
    Done,
    Unguarded,
)
from .join import JoinByToken, JoinWorker, StartControlPlane, TakeBack
from .look import Situation
from .step import FORWARD, ClusterStep, HostStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host

_UNFINISHED = (OPEN, COMMITTING, COMMITTED)


@dataclass(frozen=True)
class AwaitNode(ClusterStep[Done]):
    """The last step before the user's verify tasks."""

    name = "await_node"

    @classmethod
    def due(cls, progress: Progress) -> Optional[AwaitNode]:
        has_joined = any(map(progress.of, (StartControlPlane, JoinWorker, TakeBack, JoinByToken)))
        return cls() if has_joined and progress.case.verify_tasks else None

    def run(self, cluster: Cluster) -> Done:
        return cluster.join.await_node()


@dataclass(frozen=True)
class LiftGuard(HostStep[Unguarded]):
    """A step of its own, since only a live run may let the host survive a reboot."""

    name = "lift_guard"

    @classmethod
    def due(cls, progress: Progress) -> LiftGuard:
        if progress.case.verify_tasks and progress.case.attempt.kind != BOOTSTRAP:
            progress.require(AwaitNode)
        return cls()

    def run(self, host: Host) -> Unguarded:
        from .on_host import staying

        return staying.lift_guard(host.journal())


@dataclass(frozen=True)
class Commit(ClusterStep[Committed]):
    name = "commit"
    taints: list[dict[str, str]]

    @classmethod
    def due(cls, progress: Progress) -> Optional[Commit]:
        unguarded = progress.of(LiftGuard)
        return cls(unguarded.taints) if unguarded else None

    def run(self, cluster: Cluster) -> Committed:
        return cluster.join.commit(self.taints)


@dataclass(frozen=True)
class FinishCommit(ClusterStep[Done]):
    """It takes away all that marks the attempt in the cluster, and nothing of the host's membership."""

    name = "finish_commit"

    @classmethod
    def due(cls, progress: Progress) -> Optional[FinishCommit]:
        now = Situation(progress)
        stays = has_committed(now) or now.verdict is Verdict.SUPERSEDED
        return cls() if stays and now.cluster.is_known and not now.attempt.departure else None

    def run(self, cluster: Cluster) -> Done:
        return cluster.join.finish_commit()


@dataclass(frozen=True)
class Close(HostStep[Checked]):
    """It follows the cluster's decision. For a bootstrap, it is the decision."""

    name = "close"
    in_use: bool = False

    @classmethod
    def due(cls, progress: Progress) -> Optional[Close]:
        if progress.try_number == FORWARD:
            if progress.case.attempt.kind != BOOTSTRAP:
                progress.require(Commit)
            return cls()
        now = Situation(progress)
        return cls(bool(now.use)) if has_committed(now) and _may_have_marks(now) and _is_unmarked(now) else None

    def run(self, host: Host) -> Checked:
        from .on_host import staying

        return staying.close(host.attempt, host.any_journal(), self.in_use)


@dataclass(frozen=True)
class CloseRecord(ClusterStep[Checked]):
    name = "close_record"
    has_joined: bool  # the host's word, against which the cluster is then looked at

    @classmethod
    def due(cls, progress: Progress) -> Optional[CloseRecord]:
        closed, spared = progress.of(Close), progress.of(Spare)
        if progress.try_number == FORWARD:
            return cls(not closed.lacks) if closed else None
        now = Situation(progress)
        if now.attempt.departure:
            is_due = _is_let_go(now) and now.cluster.is_known
            return cls(now.is_to_stay and not (spared and spared.lacks)) if is_due else None
        # Until the host's journal is closed, only the record knows that there was a commit.
        is_retired = (now.case.has_no_host or now.case.is_replaced) and now.cluster.has_left
        has_served = closed or _is_let_go(now) or is_retired or now.host.state in (REVERTED, ABANDONED)
        looks = (closed, spared if now.case.if_in_use == COMMIT else None)
        return cls(any(it and not it.lacks for it in looks)) if has_served and progress.of(FinishCommit) else None

    def run(self, cluster: Cluster) -> Checked:
        return cluster.helper.close_record(self.has_joined)


# An attempt that is in use or superseded is left to the operator, who may have said to commit it.


@dataclass(frozen=True)
class Spare(HostStep[Checked]):
    """What is in use must survive a reboot, whatever becomes of its attempt."""

    name = "spare"
    calls_off: bool  # a departure, whose journal must say so before its record goes

    @classmethod
    def due(cls, progress: Progress) -> Optional[Spare]:
        now = Situation(progress)
        is_seen = now.host.state != UNKNOWN if now.attempt.departure else _may_have_marks(now)
        is_superseded = now.verdict is Verdict.SUPERSEDED
        return cls(is_superseded and bool(now.attempt.departure)) if is_seen and (now.use or is_superseded) else None

    def run(self, host: Host) -> Checked:
        from .on_host import staying

        journal = host.any_journal()
        spared = staying.spare(host.attempt, journal)
        if self.calls_off:
            staying.abandon(host.attempt, journal)
        return spared


@dataclass(frozen=True)
class CommitInUse(ClusterStep[Done]):
    name = "commit_in_use"
    seen: Seen

    @classmethod
    def due(cls, progress: Progress) -> Optional[CommitInUse]:
        now = Situation(progress)
        return cls(now.seen) if _may_commit_in_use(now) and now.cluster.is_known else None

    def run(self, cluster: Cluster) -> Done:
        return cluster.join.commit_in_use(self.seen)


@dataclass(frozen=True)
class Abandon(HostStep[Done]):
    """It closes the journal of a host that is no longer the join's."""

    name = "abandon"

    @classmethod
    def due(cls, progress: Progress) -> Optional[Abandon]:
        now = Situation(progress)
        is_unrecorded = progress.of(CloseRecord) or now.attempt.kind == BOOTSTRAP
        is_open = now.host.state in _UNFINISHED and not now.attempt.departure
        return cls() if _is_let_go(now) and is_open and is_unrecorded else None

    def run(self, host: Host) -> Done:
        from .on_host import staying

        return staying.abandon(host.attempt, host.any_journal())


def has_committed(now: Situation) -> bool:
    """Of a join or a bootstrap: by itself, or just now as cleanjoin_in_use asks."""
    if now.attempt.kind == BOOTSTRAP and _may_commit_in_use(now):
        return True
    return now.verdict is Verdict.ROLL_FORWARD or bool(now.progress.of(CommitInUse))


def _may_commit_in_use(now: Situation) -> bool:
    spared = now.progress.of(Spare)
    is_whole = bool(spared and not spared.lacks) or now.host.state == UNKNOWN
    return now.verdict is Verdict.IN_USE and now.case.if_in_use == COMMIT and is_whole


def _is_let_go(now: Situation) -> bool:
    """Only the record leads a later run to the guard of a host without a journal, or to a leaver that is to stay."""
    is_unseen = now.host.state == UNKNOWN and not now.is_to_stay
    return now.verdict is Verdict.SUPERSEDED and (is_unseen or bool(now.progress.of(Spare)))


def _may_have_marks(now: Situation) -> bool:
    return now.host.state in (*_UNFINISHED, ABSENT)


def _is_unmarked(now: Situation) -> bool:
    return now.attempt.kind == BOOTSTRAP or bool(now.progress.of(FinishCommit))
