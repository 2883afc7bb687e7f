"""The steps that all changes to a running host share. maintain.py, renew.py and update.py have those in between."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Optional

from .._rules.attempt import MAINTAIN, RENEW, UPDATES, Renewal
from .._rules.decision import Verdict
from .._rules.results import OPEN, Checked, Done, Drained, Serving
from .._rules.update import Update
from .look import Situation
from .step import FORWARD, ClusterStep, HostStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host


@dataclass(frozen=True)
class ExamineChange(ClusterStep[Drained]):
    """For check mode: it refuses what the claim would, and names the Pods."""

    name, chooses_helper = "examine_change", True
    update: Optional[Update]

    @classmethod
    def due(cls, progress: Progress) -> Optional[ExamineChange]:
        return cls(progress.case.update) if progress.case.attempt.has_record else None

    def run(self, cluster: Cluster) -> Drained:
        cluster.change.require_usable(patient=False)
        return cluster.change.examine(self.update)


@dataclass(frozen=True)
class BeginChange(HostStep[Done]):
    name, begins = "begin_change", True
    renewal: Optional[Renewal]
    update: Optional[Update]

    @classmethod
    def due(cls, progress: Progress) -> BeginChange:
        return cls(progress.case.renewal, progress.case.update)

    def run(self, host: Host) -> Done:
        from .on_host import changing, updating

        return updating.begin(host.attempt, self.update) if self.update else changing.begin(host.attempt, self.renewal)


@dataclass(frozen=True)
class ProbeChange(ClusterStep[Done]):
    """As a join's probe."""

    name, chooses_helper = "probe_change", True

    @classmethod
    def due(cls, progress: Progress) -> Optional[ProbeChange]:
        return cls() if progress.case.attempt.has_record else None

    def run(self, cluster: Cluster) -> Done:
        cluster.change.require_usable(patient=False)
        cluster.change.announce()
        return Done(changed=False)


@dataclass(frozen=True)
class ClaimChange(ClusterStep[Done]):
    name = "claim_change"
    token: str = field(repr=False)
    update: Optional[Update]

    @classmethod
    def due(cls, progress: Progress) -> Optional[ClaimChange]:
        if not progress.case.attempt.has_record:
            return None
        progress.require(ProbeChange)
        return cls(progress.secrets().token if progress.case.attempt.token_id else "", progress.case.update)

    def run(self, cluster: Cluster) -> Done:
        return cluster.change.claim(self.token, self.update)


@dataclass(frozen=True)
class AwaitHost(HostStep[Serving]):
    name = "await_host"
    has_rebooted: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[AwaitHost]:
        if progress.try_number == FORWARD:
            return cls(progress.case.reboots)
        return cls(has_rebooted=False) if _may_be_back(Situation(progress)) else None

    def run(self, host: Host) -> Serving:
        from .on_host import changing, updating

        if host.attempt.change in UPDATES:
            return updating.await_updated(host.journal())
        if host.attempt.change == RENEW:
            return changing.await_renewed(host.journal())
        return changing.await_back(host.attempt, self.has_rebooted)


@dataclass(frozen=True)
class AwaitReturn(ClusterStep[Done]):
    """The cluster must see of the host what the host has seen of itself."""

    name = "await_return"
    serving: Serving
    is_decided: bool
    has_verify_tasks: bool
    kubelet_version: str  # if it is to have another

    @classmethod
    def due(cls, progress: Progress) -> Optional[AwaitReturn]:
        serving, case = progress.of(AwaitHost), progress.case
        if not (serving and case.attempt.has_record):
            return None
        version = case.update.version if case.update and case.update.drains else ""
        return cls(serving, progress.try_number != FORWARD, bool(case.verify_tasks), version)

    def run(self, cluster: Cluster) -> Done:
        return cluster.change.await_return(self.serving, self.is_decided, self.has_verify_tasks, self.kubelet_version)


@dataclass(frozen=True)
class CloseChange(ClusterStep[Checked]):
    """The token and the claim go whatever has become of the host. The cordon and the record go when it is over."""

    name = "close_change"
    is_over: bool
    has_committed: bool
    goes_on: bool = False  # Its run does, with the next host.

    @classmethod
    def due(cls, progress: Progress) -> Optional[CloseChange]:
        if progress.try_number == FORWARD:
            return cls(is_over=True, has_committed=True, goes_on=True) if progress.case.attempt.has_record else None
        now = Situation(progress)
        has_committed = now.verdict is Verdict.ROLL_FORWARD
        goes_on = has_committed and not now.case.revisit
        return cls(is_over(now), has_committed, goes_on) if now.cluster.is_known else None

    def run(self, cluster: Cluster) -> Checked:
        return cluster.change.close(self.is_over, self.has_committed, self.goes_on)


def verdict_if_open(progress: Progress, changes: Collection[str]) -> Optional[Verdict]:
    """If the attempt is one of these changes, and its journal is open."""
    now = Situation(progress)
    return now.verdict if now.attempt.change in changes and now.host.state == OPEN else None


def is_over(now: Situation) -> bool:
    """Whether nothing is left to do on the host."""
    if now.attempt.change != MAINTAIN:
        has_closed = any(step.closes and now.progress.of(step) for step in now.progress.taken)
        return has_closed or (now.host.state != OPEN if now.host.state else now.cluster.has_left)
    if _may_be_back(now):
        return bool(now.progress.of(AwaitReturn))
    return now.verdict in (Verdict.ROLL_BACK, Verdict.ROLL_FORWARD, Verdict.SUPERSEDED)


def _may_be_back(now: Situation) -> bool:
    return now.verdict is Verdict.ROLL_BACK and now.cluster.in_maintenance
