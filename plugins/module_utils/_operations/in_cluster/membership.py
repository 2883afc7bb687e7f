"""What joins and departures share in the cluster: the undos that take a host away."""

from __future__ import annotations

from abc import abstractmethod

from ..._distributions.base import Entry
from ..._errors import Failure
from ..._etcd.model import Member
from ..._rules.attempt import Seen
from ..._rules.results import Cleared, FoundNode, Released
from .helper import Helper


class Membership(Helper):
    @abstractmethod
    def revoke(self, used_token: str) -> Cleared: ...

    @abstractmethod
    def find_node(self, seen: Seen) -> FoundNode: ...

    @abstractmethod
    def release(self, seen: Seen, is_revoked: bool, keeps_record: bool) -> Released: ...

    def leave_the_roster(self) -> Released:
        """A failure is only reported, so that the fresh look still follows."""
        timeout, forget = self._attempt.undo_timeout, self._distribution.forget
        try:
            had_entry = self._undo("the snap", lambda: forget(self._own_entry, self._api, self._members, timeout))
        except Failure as failure:
            return Released(residue=[str(failure)])
        return Released(has_left_the_roster=True, was_on_the_roster=had_entry)

    def _own_entry(self) -> Entry | None:
        """The attempt's, among the snap's members."""
        return None

    def _release_claim_without(self, member: Member | None) -> list[str]:
        """Returns what keeps it from being released."""
        entry = self._undo("the snap's members", self._own_entry)
        if not (member or entry):
            self._undo("the claim's release", self._ledger.release_claim)
        return [*([f"etcd member {member.id}"] if member else []), *([f"snap member {entry.name}"] if entry else [])]

    def _member_at(self, peer_url: str) -> Member | None:
        members = self._members() if peer_url else []
        return next((member for member in members if peer_url in member.peer_urls), None)
