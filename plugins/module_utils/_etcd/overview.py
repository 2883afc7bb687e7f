"""What can be said of a cluster, with or without quorum."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict

from .._errors import Pending
from .._waiting import Deadline, wait_for
from .cluster import Cluster
from .health import Answering, Survey, survey
from .model import Member


def overview(cluster: Cluster, deadline: Deadline) -> dict[str, object]:
    members = wait_for("an etcd voter to answer", cluster.last_known_members, deadline)
    found = survey(cluster, members)
    # The first list may have come from a voter that was cut off.
    if witnesses := _witnesses(found):
        with suppress(Pending):
            current = witnesses[0].client.local_members()
            if set(current) != set(members):
                members, found = current, survey(cluster, current)

    witnesses = _witnesses(found)
    leader = witnesses[0].status.leader_id if witnesses else None
    return {
        "cluster_id": cluster.cluster_id(),
        "has_quorum": bool(witnesses),
        "leader": leader,
        "alarms": [asdict(alarm) for alarm in sorted({a for each in found.answering for a in each.status.alarms})],
        "members": [_row(member, found, leader) for member in sorted(members, key=lambda m: (m.name, m.id))],
    }


def _witnesses(found: Survey) -> list[Answering]:
    """The voters that have just proved that there is quorum."""
    return [each for each in found.healthy if not each.status.is_learner]


def _row(member: Member, found: Survey, leader: str | None) -> dict[str, object]:
    status = next((each.status for each in found.answering if each.member == member), None)
    # A learner remembers its last leader for ever.
    problem = found.problems.get(member) or (None if leader else "the cluster has no quorum")
    return {
        **member.as_result(),
        "is_leader": member.id == leader,
        "reachable": status is not None,
        "healthy": problem is None,
        "problem": problem,
        "version": status.version if status else None,
    }
