"""Asks each member itself how it is. etcd's own checks count a member as alive once it has ever started."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import Pending
from . import quorum
from .client import Client
from .cluster import Cluster, in_parallel
from .model import Member, Status
from .rpc import Unusable


@dataclass(frozen=True)
class Silent:
    member: Member
    problem: str


@dataclass(frozen=True)
class Answering:
    member: Member
    client: Client
    status: Status
    problem: str | None  # why it is not healthy, though it answers


@dataclass(frozen=True)
class Survey:
    answering: list[Answering]
    silent: list[Silent]

    @property
    def healthy(self) -> list[Answering]:
        return [each for each in self.answering if not each.problem]

    @property
    def problems(self) -> dict[Member, str]:
        ailing = {each.member: each.problem for each in self.answering if each.problem}
        return {each.member: each.problem for each in self.silent} | ailing

    def describe_problems(self) -> str:
        return "; ".join(f"{member} is unwell: {problem}" for member, problem in self.problems.items())


def survey(cluster: Cluster, members: Sequence[Member]) -> Survey:
    findings = in_parallel(lambda member: _probe(cluster, member), members)
    return Survey(
        answering=[each for each in findings if isinstance(each, Answering)],
        silent=[each for each in findings if isinstance(each, Silent)],
    )


def require_fit_to_grow(cluster: Cluster, members: Sequence[Member], advice: str) -> None:
    """etcd checks nothing before a promotion, and before an add misses a voter that has only gone silent."""
    voters = [member for member in members if not member.is_learner]
    found = survey(cluster, voters)
    if not quorum.may_grow(len(voters), len(found.healthy)):
        raise Pending(f"quorum would depend on the new voter, since {found.describe_problems()}. {advice}")


def _probe(cluster: Cluster, member: Member) -> Answering | Silent:
    try:
        client, status = cluster.reach(member)
    except Pending as problem:
        return Silent(member, str(problem))
    if not status.leader_id:
        return Answering(member, client, status, "it has no leader")
    if not status.is_learner:
        # A voter that is cut off goes on naming its leader for a while.
        try:
            client.prove_quorum()
        except (Pending, Unusable) as problem:
            return Answering(member, client, status, f"it is not part of a quorum ({problem})")
    return Answering(member, client, status, None)
