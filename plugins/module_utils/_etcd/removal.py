"""Removes a member, unless that would cost quorum."""

from __future__ import annotations

from .._errors import Pending, Refusal
from . import rpc
from .change import Change, Request
from .client import Client
from .health import Answering, survey
from .matching import Selector, describe, might_be_meant, select
from .model import Member
from .quorum import keeps_quorum, majority, voters_without
from .stepping_down import hand_over, leads


class Removal(Change):
    passing_rejections = (rpc.MEMBER_NOT_FOUND, rpc.UNHEALTHY)

    _member: Member
    _was_found = False

    @property
    def goal(self) -> str:
        return f"etcd to remove the member with {self.selector}"

    def is_done(self, members: list[Member]) -> bool:
        member = select(members, self.selector)
        if member:
            # Whoever takes its name or address later is another member.
            self._member, self._was_found, self.selector = member, True, Selector(id=member.id)
            self.cluster.avoid(member)
        elif self._was_found and not self._member.is_learner:
            # etcd saves that an entry is committed only along with the next one. A survivor of two that crashed before
            # then would come back waiting for the vote of the member that is gone.
            self.cluster.ask(Client.touch_log)
        return not member

    def check(self, members: list[Member]) -> None:
        if not self._member.is_learner:
            self._survivors(members)

    def prepare(self, members: list[Member]) -> Request:
        voter = self.cluster.voter() if self._member.is_learner else self._prepare_for_a_voter(members)
        return lambda: voter.remove(self._member)

    def predict(self, members: list[Member]) -> list[Member]:
        return [member for member in members if member.id != self._member.id]

    def details(self, members: list[Member]) -> dict[str, object]:
        return {"member": self._member.as_result() if self._was_found else None}

    def warnings(self, members: list[Member]) -> list[str]:
        return [
            f"No etcd member has {self.selector}, but {member} has never started. If it is meant, use id or peer_urls."
            for member in might_be_meant(members, self.selector)
        ]

    def _prepare_for_a_voter(self, members: list[Member]) -> Client:
        """The voter to send the removal to."""
        survivors = self._survivors(members)
        if leads(self._member, survivors):
            hand_over(self.cluster, self._member, survivors)
            survivors = self._survivors(members)
            if leads(self._member, survivors):
                raise Pending(f"{self._member} is still the leader.")
        return max(survivors, key=lambda each: each.status.leader_id == each.member.id).client

    def _survivors(self, members: list[Member]) -> list[Answering]:
        """The other voters that work right now, provided that they are enough."""
        remaining = voters_without(members, self._member)
        if not remaining:
            raise Refusal(f"{self._member} is the last voter of its etcd cluster, and cannot be removed.")
        found = survey(self.cluster, remaining)
        if keeps_quorum(members, self._member, {each.member.id for each in found.healthy}):
            return found.healthy
        shortfall = (
            f"{majority(len(remaining))} of the {len(remaining)} remaining voters must work, "
            f"but {found.describe_problems()}"
        )
        if keeps_quorum(members, self._member, {each.member.id for each in found.answering}):
            raise Pending(f"{shortfall}.")  # as during an election
        raise Refusal(
            f"Removing {self._member} would cost etcd its quorum: {shortfall}. "
            f"First start or remove {describe([each.member for each in found.silent])}."
        )
