"""The rules that keep quorum."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .model import Member


def majority(voters: int) -> int:
    return voters // 2 + 1


def voters_without(members: Sequence[Member], leaving: Member) -> list[Member]:
    return [member for member in members if not member.is_learner and member.id != leaving.id]


def may_grow(voters: int, working: int) -> bool:
    """Whether a voter may be added without quorum coming to depend on it. With one voter that cannot be helped."""
    return working == voters or working >= majority(voters + 1)


def keeps_quorum(members: Sequence[Member], leaving: Member, working_ids: Collection[str]) -> bool:
    """Whether the voters that are known to work would be a majority of those that remain."""
    remaining = voters_without(members, leaving)
    return sum(voter.id in working_ids for voter in remaining) >= majority(len(remaining))


def can_spare(voters: int, others_working: int) -> bool:
    """Whether a voter may be away for a while. With one or two, a pause cannot be helped."""
    return others_working >= min(majority(voters), voters - 1)
