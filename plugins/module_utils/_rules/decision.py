"""The one decision: what is to become of an attempt that has not ended by itself."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Optional

from .attempt import BOOTSTRAP, COMMIT, MAINTAIN, REFUSE, REVERT, Attempt, Leaver, Renewal, Restoring, Teardown
from .results import ABANDONED, ABSENT, COMMITTED, COMMITTING, GUARD_LIFTED, OPEN, REVERTED, ClusterView, HostView
from .update import Update


class Verdict(Enum):
    ROLL_BACK = auto()  # It has not committed. For a departure or a change, that means that the host stays.
    ROLL_FORWARD = auto()  # A join or a change has committed, and is completed.
    REMOVE = auto()  # A departure has committed, and is completed.
    RESTART_ETCD = auto()  # There is no quorum without the host's etcd. Decide again afterwards.
    WAIT = auto()  # Its own run is alive.
    NOTHING = auto()  # It has not begun, is over, or is to be kept.
    # These leave it to the operator.
    STAYS_CORDONED = auto()  # Its maintenance has failed, and cannot be undone.
    IN_USE = auto()  # Someone has built on it.
    SUPERSEDED = auto()  # What is in its place is not the attempt's any more.
    UNKNOWN = auto()  # Too little can be seen.


@dataclass(frozen=True)
class Case:
    """An attempt, and what the run knows of it beforehand."""

    attempt: Attempt
    name: str = ""  # in the report. It is its host's, unless that is not in the inventory.
    address: str = ""  # as the user has given it
    join_tasks: str = ""
    verify_tasks: str = ""
    maintenance_tasks: str = ""
    install_tasks: str = ""
    reboots: bool = False  # They are ours.
    planned: str = ""  # of a departure or a change, in words
    leaver: Optional[Leaver] = None  # of a departure: as planned, or as committed
    restoring: Optional[Restoring] = None
    renewal: Optional[Renewal] = None
    update: Optional[Update] = None
    configuration: str = ""  # a stand-in for that of the update
    teardown: Optional[Teardown] = None
    keep: bool = False  # as cleanjoin_on_failure says
    if_in_use: str = REFUSE  # as cleanjoin_in_use says
    has_begun: bool = False  # This run has seen its first step act.
    out_of_reach: str = ""  # why its host is not even tried

    # An earlier run's attempt, to whose host anything may have happened since.
    revisit: bool = False
    has_no_host: bool = False  # in this run's inventory
    is_replaced: bool = False  # Its host's name now leads to another machine.
    recorded: bool = False  # The survey has seen its record in the cluster.
    was_recorded: bool = False  # It has had a record, so having none now means that it is over.
    may_hold_the_claim: bool = False
    may_be_live: bool = False
    ends_maintenance: bool = False  # The run is asked to put a host that serves back into service.
    is_in_the_way: bool = False  # of what the run is for, should it be live


def decide(case: Case, host: HostView, cluster: ClusterView) -> Verdict:
    if host.is_live:
        return Verdict.WAIT
    if case.keep or not _is_unfinished(case, host):
        return Verdict.NOTHING
    if case.attempt.change == MAINTAIN:
        return _of_a_maintenance(case, cluster)
    if case.attempt.change:
        return _of_a_journaled_change(case, host, cluster)
    if not cluster.helper and _may_bring_quorum_back(case, host):
        return Verdict.RESTART_ETCD
    return _of_a_departure(case, host, cluster) if case.attempt.departure else _of_a_join(case, host, cluster)


def has_begun(case: Case, host: HostView) -> bool:
    """Of a join. Its journal is written first, but someone may have deleted that."""
    return host.state != ABSENT or case.recorded or case.has_begun


def has_departed(host: HostView, cluster: ClusterView) -> bool:
    """Whether a departure has committed. Its journal is written only afterwards."""
    return cluster.committed or host.state in (OPEN, REVERTED)


def _is_unfinished(case: Case, host: HostView) -> bool:
    if case.revisit:  # A change may have kept the survey from seeing its record.
        return case.recorded or bool(case.attempt.change) or host.state in (OPEN, COMMITTING, COMMITTED)
    if case.attempt.departure:
        return case.has_begun
    # Another run may have reverted the attempt while a step of this one was on its way.
    return has_begun(case, host) and host.state != ABANDONED


def _may_bring_quorum_back(case: Case, host: HostView) -> bool:
    may_be_a_voter = bool(host.seen.peer_url) if case.attempt.departure else "start_etcd" in host.intents
    return may_be_a_voter and host.state == OPEN and "stop" not in host.intents and not host.superseded


def _of_a_join(case: Case, host: HostView, cluster: ClusterView) -> Verdict:
    if host.state in (COMMITTING, COMMITTED) or cluster.committed:
        return Verdict.ROLL_FORWARD
    if host.superseded or cluster.superseded:
        return Verdict.SUPERSEDED
    if host.use or cluster.use:
        return Verdict.IN_USE
    if case.attempt.kind == BOOTSTRAP:  # Its journal is its commit point.
        return Verdict.ROLL_BACK if host.state == OPEN and not host.doubt else Verdict.UNKNOWN
    if cluster.helper == case.name:  # A host cannot take itself out.
        return Verdict.UNKNOWN
    if cluster.is_known:
        return Verdict.ROLL_BACK
    # Only the cluster knows of a commit, which is asked for once the guard is lifted, and of the Node's workloads.
    may_be_in_use = host.seen.is_unattended and bool(host.intents) and not host.seen.is_stopped
    needs_the_cluster = GUARD_LIFTED in host.intents or (may_be_in_use and case.if_in_use != REVERT)
    return Verdict.ROLL_BACK if host.state == OPEN and not needs_the_cluster else Verdict.UNKNOWN


def _of_a_maintenance(case: Case, cluster: ClusterView) -> Verdict:
    if not cluster.is_known:
        return Verdict.UNKNOWN
    if cluster.committed:
        return Verdict.ROLL_FORWARD
    if cluster.superseded:
        return Verdict.SUPERSEDED
    may_serve = case.ends_maintenance and not case.out_of_reach
    return Verdict.STAYS_CORDONED if cluster.in_maintenance and not may_serve else Verdict.ROLL_BACK


def _of_a_journaled_change(case: Case, host: HostView, cluster: ClusterView) -> Verdict:
    """Its journal is its commit point, as the cluster may be down because of this very host."""
    if not host.state:
        return Verdict.UNKNOWN
    if host.superseded:
        return Verdict.SUPERSEDED
    use = host.use or (cluster.use if host.state == OPEN else "")
    if host.state == COMMITTED or host.is_past_return or (use and case.if_in_use == COMMIT):
        return Verdict.ROLL_FORWARD
    return Verdict.IN_USE if use and case.if_in_use == REFUSE else Verdict.ROLL_BACK


def _of_a_departure(case: Case, host: HostView, cluster: ClusterView) -> Verdict:
    if host.superseded or cluster.superseded or (cluster.use and case.if_in_use == REVERT):
        return Verdict.SUPERSEDED
    if cluster.use and case.if_in_use != COMMIT:
        return Verdict.IN_USE
    if not cluster.is_known:
        return Verdict.UNKNOWN
    return Verdict.REMOVE if has_departed(host, cluster) else Verdict.ROLL_BACK
