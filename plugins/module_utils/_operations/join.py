"""A join's steps up to its commit, each followed by its undo. A host that leaves goes through the same undos."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Optional

from .._errors import Failure
from .._rules.attempt import BOOTSTRAP, CONTROL_PLANE, REVERT, Secrets, Seen, Target
from .._rules.decision import Verdict
from .._rules.leftovers import Cleaned
from .._rules.results import OPEN, Added, Begun, Claimed, Cleared, Done, FoundNode, Invited, Released
from .look import Situation
from .step import ClusterStep, HostStep, ModuleStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host


# The journal


@dataclass(frozen=True)
class Begin(HostStep[Begun]):
    name, begins = "begin", True
    secrets: Secrets
    address: str
    target: Optional[Target]

    @classmethod
    def due(cls, progress: Progress) -> Begin:
        return cls(progress.secrets(), progress.case.address, progress.target)

    def run(self, host: Host) -> Begun:
        from .on_host import begin

        return begin.begin(host.attempt, self.secrets, self.address, self.target)


@dataclass(frozen=True)
class Restore(HostStep[Cleaned]):
    name = "restore"
    cluster_is_clean: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[Restore]:
        now, released = Situation(progress), progress.of(Release)
        is_off_the_roster = not _may_be_on_the_roster(now) or (released and released.has_left_the_roster)
        return cls(cluster_is_clean(progress)) if progress.of(Stop) and is_off_the_roster else None

    def run(self, host: Host) -> Cleaned:
        from .on_host import roll_back

        return roll_back.restore(host.journal(), self.cluster_is_clean)


# The record, the claim and the credentials


@dataclass(frozen=True)
class Probe(ClusterStep[Done]):
    """It starts the attempt's lease, in a step of its own. So a claim that outlives the abort opens no record."""

    name, chooses_helper = "probe", True

    @classmethod
    def due(cls, progress: Progress) -> Optional[Probe]:
        return cls() if progress.case.attempt.departure or progress.of(Begin) else None

    def run(self, cluster: Cluster) -> Done:
        cluster.helper.require_usable(patient=False)
        cluster.helper.announce()
        return Done(changed=False)


@dataclass(frozen=True)
class Claim(ClusterStep[Claimed]):
    name = "claim"
    secrets: Secrets
    peer_url: str
    configuration: dict[str, Any]
    goes_straight_on: bool

    @classmethod
    def due(cls, progress: Progress) -> Claim:
        progress.require(Probe)
        configuration = progress.target.configuration if progress.target else {}
        may_wait = progress.is_batch or progress.case.attempt.is_handed_over
        return cls(progress.secrets(), progress.require(Begin).peer_url, configuration, not may_wait)

    def run(self, cluster: Cluster) -> Claimed:
        claimed = cluster.join.claim(self.secrets, self.peer_url, self.configuration)
        if self.goes_straight_on:
            cluster.join.note_done()
        return claimed


@dataclass(frozen=True)
class Revoke(ClusterStep[Cleared]):
    """For a departure that has not committed, it lifts the cordon."""

    name = "revoke"
    used_token: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[Revoke]:
        now = Situation(progress)
        return cls(now.host.used_token) if _undoes_in_the_cluster(now) else None

    def run(self, cluster: Cluster) -> Cleared:
        return cluster.membership.revoke(self.used_token)


@dataclass(frozen=True)
class Release(ClusterStep[Released]):
    """It looks afresh. The record goes only if nothing is left, and the claim only if the member is gone."""

    name = "release"
    seen: Seen
    leaves_the_roster: bool
    is_revoked: bool
    keeps_record: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[Release]:
        now = Situation(progress)
        if not _undoes_in_the_cluster(now):
            return None
        is_stopped = etcd_may_stop(now) and bool(progress.of(Stop) or not now.has_journal)
        # Until a leaver has a journal, only the record says to clean it. A later run does not wait for ever.
        awaits_the_host = now.takes_away and now.leaver.cleans_host and not (now.has_journal or now.case.revisit)
        leaves = now.takes_away and _may_be_on_the_roster(now) and is_stopped
        return cls(_seen_when_stopped(now), leaves, bool(progress.of(Revoke)), awaits_the_host)

    def run(self, cluster: Cluster) -> Released:
        left = cluster.membership.leave_the_roster() if self.leaves_the_roster else Released()
        try:
            found = cluster.membership.release(self.seen, self.is_revoked, self.keeps_record)
        except Failure as failure:
            if not left.has_left_the_roster:
                raise
            found = Released(changed=False, residue=[f"release failed: {failure}"])  # Restore may go ahead.
        if found.residue:
            return replace(
                left, changed=found.changed, residue=[*left.residue, *found.residue], successor=found.successor
            )
        return replace(found, has_left_the_roster=self.leaves_the_roster, was_on_the_roster=left.was_on_the_roster)


# The etcd member


@dataclass(frozen=True)
class WriteCertificates(HostStep[Done]):
    name = "write_certificates"

    @classmethod
    def due(cls, progress: Progress) -> WriteCertificates:
        progress.require(Claim)
        return cls()

    def run(self, host: Host) -> Done:
        host.distribution.control_plane_steps().write_certificates(host.journal())
        return Done()


@dataclass(frozen=True)
class AddLearner(ModuleStep[Added]):
    name = "add_learner"
    peer_url: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[AddLearner]:
        begun = progress.of(Begin)
        return cls(begun.peer_url) if begun and begun.peer_url and progress.of(WriteCertificates) else None


@dataclass(frozen=True)
class StartEtcd(HostStep[Done]):
    name = "start_etcd"
    initial_cluster: str
    target: Target

    @classmethod
    def due(cls, progress: Progress) -> Optional[StartEtcd]:
        return cls(progress.require(AddLearner).initial_cluster, progress.target) if progress.target else None

    def run(self, host: Host) -> Done:
        host.distribution.control_plane_steps().start_etcd(host.journal(), self.initial_cluster, self.target)
        return Done()


@dataclass(frozen=True)
class RemoveMember(ModuleStep[Done]):
    name = "remove_member"
    id: str
    peer_url: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[RemoveMember]:
        now = Situation(progress)
        return cls(now.cluster.member_id, now.cluster.peer_url) if now.takes_away and now.cluster.peer_url else None


# The API server


@dataclass(frozen=True)
class StartControlPlane(HostStep[Done]):
    name = "start_control_plane"

    def run(self, host: Host) -> Done:
        host.distribution.control_plane_steps().start_control_plane(host.journal())
        return Done()


@dataclass(frozen=True)
class StopApiServer(HostStep[Done]):
    """Before its etcd goes, so that no client is left with a broken one."""

    name = "stop_api_server"

    @classmethod
    def due(cls, progress: Progress) -> Optional[StopApiServer]:
        now = Situation(progress)
        if now.attempt.departure:
            may_serve = now.attempt.kind == CONTROL_PLANE
        else:
            may_serve = bool(now.cluster.peer_url) and "start_control_plane" in now.host.intents
        return cls() if now.takes_away and now.has_journal and may_serve else None

    def run(self, host: Host) -> Done:
        from .on_host import roll_back

        return roll_back.stop_api_server(host.journal())


# The kubelet, its Pods and its Node


@dataclass(frozen=True)
class JoinWorker(HostStep[Done]):
    name = "join_worker"

    @classmethod
    def due(cls, progress: Progress) -> JoinWorker:
        progress.require(Claim)
        return cls()

    def run(self, host: Host) -> Done:
        host.distribution.steps().join(host.journal(), token="")
        return Done()


@dataclass(frozen=True)
class Stop(HostStep[Done]):
    name = "stop"
    volumes: dict[str, bool]
    pod_ranges: list[str]
    in_use: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[Stop]:
        now = Situation(progress)
        if not (now.takes_away and now.has_journal and etcd_may_stop(now)):
            return None
        return cls(now.cluster.volumes, now.cluster.pod_ranges, in_use=now.case.if_in_use == REVERT)

    def run(self, host: Host) -> Done:
        from .on_host import roll_back

        return roll_back.stop(host.journal(), self.volumes, self.pod_ranges, self.in_use)


@dataclass(frozen=True)
class FindNode(ClusterStep[FoundNode]):
    """Only now, since the kubelet may have registered it with its last breath."""

    name = "find_node"
    seen: Seen

    @classmethod
    def due(cls, progress: Progress) -> Optional[FindNode]:
        now = Situation(progress)
        return cls(_seen_when_stopped(now)) if now.takes_away and now.cluster.is_known and etcd_may_stop(now) else None

    def run(self, cluster: Cluster) -> FoundNode:
        return cluster.membership.find_node(self.seen)


@dataclass(frozen=True)
class DeleteNode(ModuleStep[Done]):
    name = "delete_node"
    node_name: str
    uid: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[DeleteNode]:
        now, found = Situation(progress), progress.of(FindNode)
        # With no Node there can still be a CSR or a Lease, if the attempt got as far as its record.
        had_the_name = now.cluster.recorded or now.host.intents
        return cls(found.name, found.uid) if found and (found.uid or (found.name and had_the_name)) else None


# A join that the user's tasks or the distribution's one command make. The undos above take it back too.


@dataclass(frozen=True)
class HandOver(HostStep[Done]):
    name = "hand_over"
    voters: int

    @classmethod
    def due(cls, progress: Progress) -> HandOver:
        return cls(progress.require(Claim).voters)

    def run(self, host: Host) -> Done:
        host.distribution.steps().hand_over(host.journal(), self.voters)
        return Done()


@dataclass(frozen=True)
class TakeBack(HostStep[Done]):
    name = "take_back"

    def run(self, host: Host) -> Done:
        host.distribution.steps().take_back(host.journal())
        return Done(changed=False)


@dataclass(frozen=True)
class Invite(ClusterStep[Invited]):
    """Its task must have no_log."""

    name = "invite"

    @classmethod
    def due(cls, progress: Progress) -> Optional[Invite]:
        return cls() if progress.of(Claim) and not progress.case.join_tasks else None

    def run(self, cluster: Cluster) -> Invited:
        return cluster.handover.invite()


@dataclass(frozen=True, repr=False)
class JoinByToken(HostStep[Done]):
    name = "join_by_token"
    token: str

    @classmethod
    def due(cls, progress: Progress) -> JoinByToken:
        return cls(progress.require(Invite).token)

    def run(self, host: Host) -> Done:
        host.distribution.steps().join(host.journal(), self.token)
        return Done()


def etcd_may_stop(now: Situation) -> bool:
    """Only once its member is known to be gone: it may be a voter that quorum needs."""
    has_never_run = now.host.state == OPEN and "start_etcd" not in now.host.intents
    if not now.attempt.departure and (has_never_run or not now.attempt.has_member):
        return True
    if now.cluster.peer_url:
        return bool(now.progress.of(RemoveMember))
    return now.cluster.is_known and not now.cluster.member_id


def cluster_is_clean(progress: Progress) -> bool:
    released = progress.of(Release)
    return progress.case.attempt.kind == BOOTSTRAP or bool(released and not released.residue)


def _undoes_in_the_cluster(now: Situation) -> bool:
    return now.cluster.is_known and (now.takes_away or now.verdict is Verdict.ROLL_BACK)


def _may_be_on_the_roster(now: Situation) -> bool:
    """The distribution's other members may need this host's daemon for their own quorum, until it has left them."""
    if now.attempt.departure:
        return bool(now.leaver.snap_member)
    return now.attempt.has_snap_member and ("hand_over" in now.host.intents or not now.has_journal)


def _seen_when_stopped(now: Situation) -> Seen:
    """Another run may have committed and closed the attempt since the look, and Stop has then failed."""
    return replace(now.seen, has_acted=now.seen.has_acted and bool(now.progress.of(Stop)))
