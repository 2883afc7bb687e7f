"""What comes before a voter goes, for good or for a reboot."""

from __future__ import annotations

from collections.abc import Sequence

from .._errors import Pending, Refusal
from . import quorum
from .cluster import Cluster
from .health import Answering, survey
from .model import Member
from .rpc import Rejected


def require_spare(cluster: Cluster, members: Sequence[Member], absent: Member) -> list[Answering]:
    """Returns the other voters that work."""
    others = quorum.voters_without(members, absent)
    found = survey(cluster, others)
    if quorum.can_spare(len(others) + 1, len(found.healthy)):
        return found.healthy
    if quorum.can_spare(len(others) + 1, len(found.answering)):
        raise Pending(f"{found.describe_problems()}.")  # as during an election
    raise Refusal(f"etcd's quorum has no voter to spare: {found.describe_problems()}. Start or remove that first.")


def leads(member: Member, others: Sequence[Answering]) -> bool:
    return any(each.status.leader_id == member.id for each in others)


def hand_over(cluster: Cluster, leader: Member, others: Sequence[Answering]) -> None:
    """Spares the cluster an election, during which it takes no writes. Only the leader can do it."""
    successor = max(others, key=lambda each: each.status.raft_index).member
    try:
        cluster.reach(leader)[0].move_leader(successor)
    except (Pending, Rejected) as problem:
        raise Pending(f"{leader} must first hand its leadership to {successor} ({problem}).") from problem
