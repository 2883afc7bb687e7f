"""Adds a member, always as a learner: a new voter counts towards quorum before it has ever run."""

from __future__ import annotations

import json
import re

from .._errors import Failure, Pending, Refusal
from . import rpc
from .change import Change, Outcome, Request
from .health import survey
from .matching import check_newcomer, describe, initial_cluster, select
from .model import Member


class Addition(Change):
    # A new ID is a hash of the URLs and the current second. So within one second, a second add yields an ID that
    # exists, and an add after a removal yields one that is "not found".
    passing_rejections = (
        rpc.ID_EXISTS,
        rpc.MEMBER_NOT_FOUND,
        rpc.PEER_URL_EXISTS,
        rpc.TOO_MANY_LEARNERS,
        rpc.UNHEALTHY,
    )

    _member: Member

    @property
    def goal(self) -> str:
        return f"etcd to add a learner at {', '.join(self.selector.peer_urls)}"

    def run(self) -> Outcome:
        check_newcomer(self.selector)
        return super().run()

    def is_done(self, members: list[Member]) -> bool:
        member = select(members, self.selector)
        if not member:
            return False
        if set(member.peer_urls) != set(self.selector.peer_urls):
            raise Refusal(f"The etcd member {member} has more peer URLs than were given. List them all in peer_urls.")
        self._member = member
        return True

    def check(self, members: list[Member]) -> None:
        # A real run leaves these to etcd, whose limits differ between versions and settings.
        if not self.check_mode:
            return
        if unwell := self._unwell_voters(members):
            raise Pending(unwell)
        learners = sum(member.is_learner for member in members)
        if learners and learners >= self._max_learners():
            raise Pending(self._other_learners(members))

    def prepare(self, members: list[Member]) -> Request:
        voter = self.cluster.voter()
        return lambda: voter.add_learner(self.selector.peer_urls)

    def predict(self, members: list[Member]) -> list[Member]:
        self._member = Member(id="", name="", peer_urls=self.selector.peer_urls, client_urls=(), is_learner=True)
        return [*members, self._member]

    def details(self, members: list[Member]) -> dict[str, object]:
        return {
            "member": self._member.as_result(),
            "initial_cluster": initial_cluster(members, self._member, self.selector.name),
        }

    def explain(self, rejection: str, members: list[Member]) -> str:
        cause = ""
        if rejection == rpc.TOO_MANY_LEARNERS:
            cause = self._other_learners(members)
        elif rejection == rpc.UNHEALTHY:
            cause = self._unwell_voters(members) or (
                "All voters answer, but etcd also wants each connected to the others for 5 s. Check the peer ports."
            )
        return f"{super().explain(rejection, members)} {cause}".strip()

    def _unwell_voters(self, members: list[Member]) -> str:
        problems = survey(self.cluster, [member for member in members if not member.is_learner]).describe_problems()
        return problems and f"The voter {problems}. Start it or, if it is gone for good, remove it and then add."

    def _max_learners(self) -> int:
        """No request tells it, so a limit that is not on etcd's command line goes unseen."""
        try:
            words = json.loads(self.cluster.page(self.cluster.voter().url, "/debug/vars"))["cmdline"]
            return int(re.findall(r" --?max-learners[= ](\d+)", " ".join(words))[-1])
        except (Failure, LookupError, TypeError, ValueError):
            return 1

    def _other_learners(self, members: list[Member]) -> str:
        learners = describe([member for member in members if member.is_learner])
        return learners and (
            f"The learner {learners} is in the way. Let its join finish or, if that was abandoned, remove it by its id."
        )
