"""Promotes a learner that is shown to be alive. etcd itself would promote a dead one, and lose quorum by it."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from .._errors import Failure, Pending
from .._waiting import Deadline
from . import rpc
from .change import Change, Request
from .client import Client
from .health import require_fit_to_grow
from .matching import Selector, describe, might_be_meant, select
from .model import Member
from .transfer import Transfer

# A learner has caught up if it applies a new raft entry within this many seconds.
MAX_LAG = 2.0


class Promotion(Change):
    passing_rejections = (rpc.LEARNER_BEHIND, rpc.MEMBER_NOT_FOUND, rpc.NOT_A_LEARNER, rpc.NOT_LEADER, rpc.UNHEALTHY)
    poll_interval = 0.1

    _member: Member
    _furthest: int | None = None  # the highest applied index seen, or -1 if it has only started
    _has_caught_up = False

    @property
    def goal(self) -> str:
        return f"the etcd learner with {self.selector} to catch up and be promoted"

    @cached_property
    def _transfer(self) -> Transfer:
        return Transfer(self.cluster, self.deadline)

    def is_done(self, members: list[Member]) -> bool:
        member = select(members, self.selector)
        if not member:
            if unnamed := might_be_meant(members, self.selector):
                if learners := [each for each in unnamed if each.is_learner]:
                    self._watch(learners[0], members)
                raise Pending(f"no member has that name yet, and {describe(unnamed)} has never started.")
            raise Failure(f"No etcd member has {self.selector}. The members are {describe(members)}.")
        # Whoever takes its name or address later is another member.
        self._member, self.selector = member, Selector(id=member.id)
        return not member.is_learner

    def check(self, members: list[Member]) -> None:
        self.prepare(members)

    def prepare(self, members: list[Member]) -> Request:
        leader = self.require_caught_up(members)
        require_fit_to_grow(self.cluster, members, "Start it or, if it is gone for good, remove it first.")
        # Through a follower, a promotion times out when etcd's authentication is on.
        return lambda: leader.promote(self._member)

    def require_caught_up(self, members: list[Member]) -> Client:
        """Returns the leader that the learner is level with."""
        try:
            return self._require_caught_up(members)
        except Pending as pending:
            self._watch(self._member, members)
            if how_far := self._transfer.how_far():
                raise Pending(f"{how_far} {pending.state}", pending.advice) from pending
            raise

    def _require_caught_up(self, members: list[Member]) -> Client:
        if not self._member.name:
            raise Pending(
                f"{self._member} has never started.",
                "Check that its etcd runs, with --initial-cluster-state=existing and an empty data directory, and that"
                " the peer port is open in both directions.",
            )
        self._note_progress(-1)
        self._applied_index()  # so that the raft log is touched only for a learner that answers
        leader = self._leader(members)
        self._await_new_entry(leader)
        self._has_caught_up = True
        return leader

    def predict(self, members: list[Member]) -> list[Member]:
        self._member = replace(self._member, is_learner=False)
        return [self._member if member.id == self._member.id else member for member in members]

    def details(self, members: list[Member]) -> dict[str, object]:
        return {"member": self._member.as_result()}

    def _watch(self, learner: Member, members: list[Member]) -> None:
        self._transfer.watch(learner.id, lambda: self._leader(members).url)

    def _leader(self, members: list[Member]) -> Client:
        leader_id = self.cluster.ask(Client.status).leader_id
        leader = next((member for member in members if member.id == leader_id), None)
        if not leader:
            raise Pending("etcd is electing a leader.")
        try:
            return self.cluster.reach(leader)[0]
        except Pending as silence:
            raise Pending(f"the leader {leader} does not answer ({silence}).") from silence

    def _await_new_entry(self, leader: Client) -> None:
        # In an idle cluster, a learner that has been cut off has every entry, and still names its leader.
        leader.touch_log()
        wanted = leader.status().raft_index
        lag = Deadline(MAX_LAG)
        while (applied := self._applied_index()) < wanted:
            if not lag.remaining:
                raise Pending(
                    f"{self._member} answers, but has applied only {applied} of {wanted} raft entries.",
                    "Check its disk, and that the peer port is open in both directions.",
                )
            lag.pause(0.02)

    def _applied_index(self) -> int:
        try:
            _, status = self.cluster.reach(self._member)
        except Pending as silence:
            raise Pending(
                f"{self._member} started once, but does not answer ({silence}).",
                "Its etcd may have stopped, its client port may be blocked, or it may still be receiving a large"
                " database: see its log.",
            ) from silence
        self._note_progress(status.applied_index)
        return status.applied_index

    def _note_progress(self, applied_index: int) -> None:
        if self._has_caught_up:
            return  # It only keeps up, if only with our own entries, and the wait is for something else.
        if self._furthest is None or applied_index > self._furthest:
            self._furthest = applied_index
            self.deadline.note_progress()
