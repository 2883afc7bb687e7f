"""How the finishing of an attempt begins: look at the host and at the cluster, and decide."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Optional

from .._rules.attempt import REVERT, Leaver, Seen
from .._rules.decision import Verdict, decide
from .._rules.results import ABSENT, DONE, OPEN, ClusterView, Drained, HostView, Restarted, TakenOver, Watched
from .._rules.update import UPDATE_CONTROL_PLANE
from .step import ClusterStep, HostStep, Progress, Step

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host


class Situation:
    """What this try has seen, and the verdict on it."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.attempt = progress, progress.case.attempt
        self.case = replace(progress.case, has_begun=_has_begun(progress))
        host, taken_over = progress.of(LookAtHost) or HostView(), progress.ever(TakeOver)
        self.host = replace(
            host,
            is_live=host.is_live or was_seen_live(progress),
            superseded=host.superseded or (taken_over.superseded if taken_over else ""),
        )
        self.cluster = replace(progress.of(LookAtCluster) or ClusterView(), helper=progress.helper)
        self.verdict = decide(self.case, self.host, self.cluster)

    @property
    def is_unfinished(self) -> bool:
        return self.verdict not in (Verdict.WAIT, Verdict.NOTHING)

    @property
    def use(self) -> str:
        return self.host.use or self.cluster.use

    @property
    def is_to_stay(self) -> bool:
        """A departure that is in use, and that the operator has called off."""
        return bool(self.attempt.departure and self.use) and self.case.if_in_use == REVERT

    @property
    def superseded(self) -> str:
        return self.host.superseded or self.cluster.superseded or (self.use if self.is_to_stay else "")

    @property
    def leaver(self) -> Leaver:
        return self.cluster.leaver or self.case.leaver or Leaver()

    @property
    def committed_leaver(self) -> Optional[Leaver]:
        """Its record may be gone: closed by another run, or by a step whose reply was lost."""
        has_committed = self.case.revisit or any(step.departs and it.result for step, it in self.progress.taken.items())
        return self.cluster.leaver or self.host.seen.leaver or (self.case.leaver if has_committed else None)

    @property
    def has_journal(self) -> bool:
        taken_over = self.progress.of(TakeOver)
        return self.host.state == OPEN or bool(taken_over and taken_over.changed)

    @property
    def takes_away(self) -> bool:
        """Whether the member, the Node and the host's files are to go: those of a failed join, or of a leaver."""
        if not self.attempt.departure:
            return self.verdict is Verdict.ROLL_BACK
        # Only the host can say that it has not been set up anew.
        is_in_doubt = self.case.revisit and self.progress.has_failed(TakeOver)
        is_drained = not self.use or bool(self.progress.of(DrainAgain))
        return self.verdict is Verdict.REMOVE and is_drained and not is_in_doubt

    @property
    def seen(self) -> Seen:
        """For the steps in the cluster. A leaver has no journal until it has committed, and is checked then."""
        is_open = self.host.state == OPEN
        return replace(
            self.host.seen,
            revisit=self.case.revisit,
            is_set_up_anew=bool(self.host.superseded),
            is_unseen=self.case.revisit and not (self.host.state if self.attempt.departure else is_open),
            has_acted=is_open and bool(self.host.intents),
            leaver=self.committed_leaver,
        )


def was_seen_live(progress: Progress) -> bool:
    return any(it and it.is_live for it in map(progress.ever, WATCHES))


def _has_begun(progress: Progress) -> bool:
    """What a step in the cluster has done despite its failure, only a look there can tell."""
    return any(step.begins and (it.result or issubclass(step, ClusterStep)) for step, it in progress.taken.items())


def _waits_for_its_own_revert(now: Situation) -> bool:
    """The only API server is likely to be down until then. The next try asks it."""
    update, is_first = now.case.update, now.progress.try_number == 1 and not now.case.revisit
    return bool(is_first and update and update.is_only_api_server and now.host.intents[-1:] == [UPDATE_CONTROL_PLANE])


def _done_step(progress: Progress) -> str:
    lease = progress.ever(WatchLease)
    return lease.done_step if lease else ""


def _may_be_live(progress: Progress) -> bool:
    lease = progress.ever(WatchLease)
    return progress.case.may_be_live and not (progress.case.was_recorded and lease and lease.is_over)


# An earlier run's attempt is first watched, until that run shows that it is alive or its time is up.


@dataclass(frozen=True)
class WatchLease(ClusterStep[Watched]):
    name, chooses_helper = "watch_lease", True

    @classmethod
    def due(cls, progress: Progress) -> Optional[WatchLease]:
        return cls() if progress.case.may_be_live and progress.case.attempt.has_record else None

    def run(self, cluster: Cluster) -> Watched:
        cluster.helper.require_usable(patient=False)
        return cluster.helper.watch(until_done=True)


@dataclass(frozen=True)
class WatchHost(HostStep[Watched]):
    name = "watch_host"
    goes_straight_on: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[WatchHost]:
        is_in_doubt = _may_be_live(progress) and not was_seen_live(progress)
        return cls(bool(_done_step(progress))) if is_in_doubt and not progress.case.out_of_reach else None

    def take(self, host: Host) -> Watched:
        from .._attempt import liveness

        host.require_its_machine()
        return liveness.watch_journal(host.attempt, goes_straight_on=self.goes_straight_on)


@dataclass(frozen=True)
class WatchLeaseAgain(ClusterStep[Watched]):
    """The step after one that has outlasted the lease would have renewed it."""

    name = "watch_lease_again"
    done_step: str  # after which the host has been seen to be silent

    @classmethod
    def due(cls, progress: Progress) -> Optional[WatchLeaseAgain]:
        done_step = _done_step(progress) if progress.of(WatchHost) else ""
        return cls(done_step) if _may_be_live(progress) and not was_seen_live(progress) else None

    def run(self, cluster: Cluster) -> Watched:
        now = cluster.helper.pulse() if self.done_step else None
        if now in (self.done_step, ""):  # It has not been renewed, and may have run out meanwhile.
            return Watched(changed=False, done_step=self.done_step)
        if now and now.removesuffix(DONE) != self.done_step.removesuffix(DONE):
            return Watched(changed=False, is_live=True)
        return cluster.helper.watch(until_done=False)


WATCHES: tuple[type[Step[Watched]], ...] = (WatchLease, WatchHost, WatchLeaseAgain)


@dataclass(frozen=True)
class LookAtHost(HostStep[HostView]):
    """It stops any step that still runs, and saves the logs."""

    name = "look_at_host"
    unless_live: bool
    lease_is_unknown: bool
    silent_at: float  # the journal's live_until, if a short silence has been seen on both sides
    revisit: bool
    if_in_use: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[LookAtHost]:
        case = progress.case
        if case.out_of_reach or was_seen_live(progress):
            return None
        lease, journal = progress.ever(WatchLeaseAgain), progress.ever(WatchHost)
        silent_at = journal.live_until if journal and lease and lease.done_step else 0
        return cls(_may_be_live(progress), not lease, silent_at, case.revisit, case.if_in_use)

    def take(self, host: Host) -> HostView:
        from .on_host import looking

        host.require_its_machine()
        if self.unless_live and looking.may_be_live(host.attempt, self.lease_is_unknown, self.silent_at):
            return HostView(changed=False, is_live=True)
        looking.stop_running_step(host.attempt.id)
        return super().take(host)

    def run(self, host: Host) -> HostView:
        from .on_host import changing, looking, updating

        journal = host.any_journal()
        if host.attempt.change:
            view = changing.look(host.attempt, journal, self.revisit)
            is_open_update = journal and journal.update and not journal.finished
            return updating.look(journal, view, self.revisit) if journal and is_open_update else view
        return looking.look(journal, self.revisit, self.if_in_use) if journal else looking.without_journal(host.attempt)


@dataclass(frozen=True)
class LookAtCluster(ClusterStep[ClusterView]):
    """It rules out a commit from now on, unless there has been one or the attempt is in use."""

    name, chooses_helper = "look_at_cluster", True
    patient: bool
    unless_live: bool
    if_in_use: str
    seen: Seen

    @classmethod
    def due(cls, progress: Progress) -> Optional[LookAtCluster]:
        now = Situation(progress)
        if not now.is_unfinished or not now.attempt.has_record:
            return None
        if _waits_for_its_own_revert(now):
            return None
        unless_live = _may_be_live(progress) and now.host.state != OPEN
        return cls(progress.try_number > 1, unless_live, now.case.if_in_use, now.seen)

    def run(self, cluster: Cluster) -> ClusterView:
        cluster.helper.require_usable(self.patient)
        return cluster.helper.abort(self.unless_live, self.if_in_use, self.seen)


@dataclass(frozen=True)
class RestartEtcd(HostStep[Restarted]):
    name = "restart_etcd"

    def run(self, host: Host) -> Restarted:
        from .on_host import restart

        return restart.for_quorum(host.journal())


# Two things may stand between a departure's commit and the removal.


@dataclass(frozen=True)
class TakeOver(HostStep[TakenOver]):
    """It gives the host a journal, so that it can be cleaned as after a failed join."""

    name = "take_over"
    leaver: Leaver

    @classmethod
    def due(cls, progress: Progress) -> Optional[TakeOver]:
        now = Situation(progress)
        is_due = now.verdict is Verdict.REMOVE and now.host.state == ABSENT and now.leaver.cleans_host
        return cls(now.leaver) if is_due else None

    def run(self, host: Host) -> TakenOver:
        from .on_host import takeover

        return takeover.take_over(host.attempt, self.leaver)


@dataclass(frozen=True)
class DrainAgain(ClusterStep[Drained]):
    """For a Node that has been put to use since the commit, when the operator still wants it to go."""

    name = "drain_again"

    @classmethod
    def due(cls, progress: Progress) -> Optional[DrainAgain]:
        now = Situation(progress)
        is_in_doubt = now.case.revisit and progress.has_failed(TakeOver)
        return cls() if now.verdict is Verdict.REMOVE and now.use and not is_in_doubt else None

    def run(self, cluster: Cluster) -> Drained:
        return cluster.departure.drain_again()
