"""The steps in the cluster for a join that is not ours to make: the user's tasks do it, or the k8s snap does.

Nothing that it makes has our mark. So a thing is the attempt's if it was not there when the attempt took its claim,
and has the host's own address or identity.
"""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from ..._attempt import credentials, node
from ..._attempt.credentials import Upload
from ..._attempt.record import Record
from ..._distributions.base import Entry
from ..._errors import Pending, Refusal
from ..._rules.attempt import CONTROL_PLANE, Before, Secrets
from ..._rules.results import Claimed, Cleared, Invited
from .join import Join


class Handover(Join):
    def invite(self) -> Invited:
        self._wait("the record", lambda: None)
        return Invited(token=self._distribution.issue_token(self._attempt))

    def revoke(self, used_token: str) -> Cleared:
        attempt, record = self._attempt, self._undo("the record", self._ledger.read)
        result = super().revoke(used_token)
        if not (record and record.before and self._distribution.traits.uses_bootstrap_tokens):
            return result
        before = Before(**record.before).tokens
        own = self._undo("the Node", lambda: node.own(self._api, attempt, even_unmarked=True))
        names = [attempt.node_name, *([own["metadata"]["name"]] if own else [])]
        left = self._undo("the tokens", lambda: credentials.revoke_used(self._api, names, before, used_token))
        return replace(result, never_undone=left)

    def _equip(self, secrets: Secrets, peer_url: str, configuration: dict[str, Any]) -> Claimed:
        """It brings its own credentials."""
        attempt, api = self._attempt, self._api
        members, seconds = self._wait("the members", self._members), attempt.lease + attempt.tasks_timeout
        before = Before(
            members=[member.id for member in members],
            snap_members=[entry.name for entry in self._wait("the snap's members", self._entries)],
            tokens=self._wait("the tokens", lambda: credentials.token_ids(api)),
            over_by=credentials.timestamp_in(seconds + attempt.step_timeout),
        )
        changes: dict[str, Any] = {"before": asdict(before), "peer_url": peer_url}
        if attempt.kind == CONTROL_PLANE:
            changes["leases_before"] = self._wait("the Leases", lambda: list(node.identity_leases(api, attempt)))
        if attempt.kind == CONTROL_PLANE and self._distribution.traits.uses_bootstrap_tokens:
            changes["certificates"] = asdict(self._wait("kubeadm-certs", lambda: Upload.intended(api, seconds)))
        self._amend(**changes)
        self._wait("the lease", lambda: self._ledger.keep_alive(self._step, attempt.tasks_timeout))
        return Claimed(voters=sum(not member.is_learner for member in members))

    def _revoke_after_commit(self, record: Record | None) -> None:
        """The user's tasks may use their credentials for the next host too."""

    def _unseen_credentials(self, record: Record | None) -> list[str]:
        """Only the record can tell its tokens from older ones."""
        return ["any token that the join has used"] if record and record.before else []

    def _await_registration(self) -> None:
        """A join that says that it has succeeded is not taken at its word."""
        super()._await_registration()

        def require_membership() -> None:
            record = self._ledger.read()
            member = self._member_at(self._own_peer_url(record))
            if self._attempt.has_member and (not member or member.is_learner):
                raise Pending("etcd has no new voter with the host's address")
            if self._attempt.has_snap_member and not self._own_entry():
                raise Pending("`k8s status` lists no new member with the host's address")
            if member and record and not record.member_id:
                self._ledger.amend(member_id=member.id)

        self._wait("the host to be a control plane", require_membership)

    def _own_peer_url(self, record: Record | None) -> str:
        expected = super()._own_peer_url(record)
        if not (record and expected):
            return ""
        for member in self._members():
            if self._is_at_the_host(member) and member.id not in Before(**record.before).members:
                return member.peer_urls[0]
        return expected

    def _own_entry(self) -> Entry | None:
        record = self._ledger.read() if self._attempt.has_snap_member else None
        if not (record and record.before and self._ledger.holds_claim()):
            return None
        new = (entry for entry in self._entries() if entry.name not in Before(**record.before).snap_members)
        return next((entry for entry in new if entry.address in self._attempt.addresses), None)

    def _successor_of(self, record: Record, address: str, name: str) -> str:
        """A later join of the same machine looks just like the attempt's, except for its time."""
        own = node.own(self._api, self._attempt, even_unmarked=True)
        if own and not (record.before and own["metadata"]["creationTimestamp"] <= Before(**record.before).over_by):
            return str(own["metadata"]["name"])
        return super()._successor_of(record, address, name)

    def _require_vacancy(self, peer_url: str) -> None:
        super()._require_vacancy(peer_url)
        attempt = self._attempt
        if found := node.own(self._api, attempt, even_unmarked=True):
            raise Refusal(f"The host has Node {found['metadata']['name']} already.")
        for entry in self._entries():
            if entry.name == attempt.node_name or entry.address in attempt.addresses:
                raise Refusal(f"The snap's member {entry.name} has the host's name or address.")

    def _entries(self) -> list[Entry]:
        """Workers are not among them, and many share a step."""
        return self._distribution.roster() if self._attempt.has_snap_member else []
