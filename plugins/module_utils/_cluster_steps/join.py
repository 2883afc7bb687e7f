"""The steps in the cluster for a join of our own, and their undos."""

from __future__ import annotations

import re
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from .._attempt import credentials, node
from .._attempt.credentials import Upload
from .._attempt.model import ABOUT_A_DEAD_VOTER, CONTROL_PLANE, Result, Secrets
from .._attempt.record import Aborted, Record
from .._errors import Failure, Refusal
from .._etcd import health
from .._kube import local as kube
from .._kube import node_cleanup
from .._kube.api import Object
from .._kubeadm import config, layout, phases
from .._waiting import Deadline, wait_for
from .helper import Helper


class Join(Helper):
    def claim(self, secrets: Secrets, peer_url: str, configuration: config.Document) -> Result:
        """Open the record, repeat the checks under it, and issue the credentials."""
        attempt = self._attempt
        wait_for("the record to open", self._ledger.open, Deadline(attempt.step_timeout))
        if attempt.kind == CONTROL_PLANE:
            self._await_claim()
        if attempt.has_member:
            self._wait("etcd's voters", self._require_working_voters)
        self._wait("the cluster's checks", lambda: self._require_vacancy(peer_url))
        return self._equip(secrets, peer_url, configuration)

    def await_node(self) -> Result:
        """The last step before the user's tasks, which renew nothing."""
        self._await_registration()
        self._wait("the lease", lambda: self._ledger.keep_alive(self._step, self._attempt.tasks_timeout))
        return {"changed": False}

    def commit(self, taints: list[dict[str, str]]) -> Result:
        self._await_registration()
        wait_for("the commit", lambda: self._ledger.commit(taints), Deadline(self._attempt.step_timeout))
        return self.finish_commit()

    def finish_commit(self) -> Result:
        """Take away all that marks the attempt in the cluster, and nothing of the host's membership."""
        record = self._undo("the record", self._ledger.read)
        taints = record.taints if record else []
        self._undo("the Node to lose its joining taint", lambda: node.unmark(self._api, self._attempt, taints))
        self._revoke_after_commit(record)
        self._undo("the claim's release", self._ledger.release_claim)
        return {"changed": True}

    def abort(self, peer_url: str, unless_live: bool, host_unseen: bool, host_has_moved: bool) -> Result:
        """Decide against the attempt, unless it has committed, and say what there is to undo."""
        attempt, api = self._attempt, self._api
        record = self._undo("the abort", lambda: self._ledger.abort(unless_live=unless_live))
        own_url = self._undo("the claim", lambda: self._own_peer_url(record))
        url = record.peer_url if record and record.committed else own_url or peer_url
        member = self._undo("the member list", lambda: self._member_at(url))
        # kubeadm adopts a learner that has its address, so only a Node shows that a member is no longer ours.
        address, successor, has_left = urlsplit(url).hostname or "", "", False
        if record and record.committed:
            has_left = host_unseen and not member and not self._undo("the Node", lambda: node.stays(api, attempt))
        elif host_unseen and record and (attempt.is_handed_over or not attempt.has_member or (own_url and member)):
            successor = self._undo("the Nodes", lambda: self._successor_of(record, address, attempt.node_name))
        elif host_has_moved and member and self._undo("the Nodes", lambda: node.successor(api, attempt, address)):
            self._undo("the claim's release", self._ledger.release_claim)
            own_url, member = "", None
        return {
            "changed": bool(record and not record.committed),
            "recorded": bool(record),
            "committed": bool(record and record.committed),
            "peer_url": own_url,
            "member_id": member.id if member else "",
            "overtaken": successor and f"Node {successor} has joined in its place",
            "has_left": has_left,
            "volumes": self._host_volumes(),
        }

    def revoke(self, used_token: str) -> Result:
        """`used_token` is the public half of the one that the host has, if any."""
        attempt, api = self._attempt, self._api
        record = self._undo("the record", self._ledger.read)
        self._revoke(record.certificates if record else {})
        self._undo("the token's CSRs to go", lambda: credentials.delete_requests(api, attempt))
        if record and record.may_have_served:
            self._undo("the Lease to go", lambda: node.delete_identity_leases(api, attempt, record.leases_before))
        return {"changed": bool(record)}

    def find_node(self, was_handed_over: bool) -> Result:
        """By its label, since the kubelet may have been told another name. With no Node, `uid` is empty."""
        own = self._undo("the Node", lambda: self._own_node(was_handed_over))
        if own:
            return {"changed": False, "name": own["metadata"]["name"], "uid": own["metadata"]["uid"]}
        is_taken = self._undo("the Node", lambda: node.named(self._api, self._attempt) or self._ledger.is_anothers())
        return {"changed": False, "name": "" if is_taken else self._attempt.node_name, "uid": ""}

    def release(self, was_handed_over: bool, is_revoked: bool) -> Result:
        """Look afresh. The record goes only if nothing is left, and the claim only if the membership is settled."""
        record = self._undo("the record", self._ledger.read)
        member = self._undo("the member list", lambda: self._member_at(self._own_peer_url(record)))
        residue = self._release_claim_without(member)
        residue += self._undo("a fresh look at the cluster", lambda: self._leftovers(record, was_handed_over))
        residue += [] if is_revoked else self._unseen_credentials(record)
        if not residue:
            self.close_record()
        return {"changed": bool(record), "residue": residue}

    def _own_node(self, was_handed_over: bool) -> Object | None:
        """`was_handed_over`: the host's journal is open, and says that the join was handed over."""
        return node.own(self._api, self._attempt)

    def _equip(self, secrets: Secrets, peer_url: str, configuration: config.Document) -> Result:
        attempt, api = self._attempt, self._api
        upload = None
        try:
            self._wait("the token to be issued", lambda: credentials.issue_token(api, attempt, secrets.token))
            if attempt.kind == CONTROL_PLANE:
                leases = self._wait("the Leases", lambda: list(node.identity_leases(api, attempt)))
                upload = intended = self._wait("kubeadm-certs", lambda: Upload.intended(api, attempt.undo_timeout))
                self._amend(peer_url=peer_url, leases_before=leases, certificates=asdict(upload))
                self._upload_certificates(configuration, secrets.certificate_key)
                self._amend(certificates=asdict(self._wait("kubeadm-certs", lambda: intended.done(api))))
            self._wait("the record", lambda: None)
        except Aborted:
            # The revert may have looked for the credentials before they were there.
            self._revoke(asdict(upload) if upload and self._undo("the claim", self._ledger.holds_claim) else {})
            raise
        return {"changed": True}

    def _revoke_after_commit(self, record: Record | None) -> None:
        self._revoke(record.certificates if record else {})

    def _successor_of(self, record: Record, address: str, name: str) -> str:
        return node.successor(self._api, self._attempt, address, name)

    def _await_registration(self) -> None:
        name = self._attempt.node_name
        self._wait(f"the kubelet to register Node {name}", lambda: node.require_registered(self._api, self._attempt))

    def _own_peer_url(self, record: Record | None) -> str:
        """Whatever member has it is the attempt's, but only for as long as the claim keeps other attempts out."""
        return record.peer_url if record and record.peer_url and self._ledger.holds_claim() else ""

    def _require_working_voters(self) -> None:
        health.require_fit_to_grow(self._etcd, self._etcd.members(), ABOUT_A_DEAD_VOTER)

    def _require_vacancy(self, peer_url: str) -> None:
        if node.named(self._api, self._attempt):
            raise Refusal(f"The cluster already has a Node {self._attempt.node_name}.")
        member = self._member_at(peer_url)
        if member:
            raise Refusal(f"etcd member {member.id} has the peer URL {peer_url}, and is not this attempt's.")

    def _upload_certificates(self, configuration: config.Document, certificate_key: str) -> None:
        server = kube.local_server()
        kubeconfig = re.sub(r"(?m)^( +server: ).*$", rf"\g<1>{server}", layout.ADMIN_CONF.read_text())
        documents = config.for_cluster(configuration, urlsplit(server).hostname or "", certificate_key)
        phases.upload_certificates(documents, kubeconfig, self._attempt.step_timeout)

    def _revoke(self, certificates: dict[str, Any]) -> None:
        self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
        if certificates:
            self._undo("kubeadm-certs to be put back", lambda: Upload(**certificates).undo(self._api))

    def _host_volumes(self) -> dict[str, bool]:
        """Empty where the API server cannot say: what Pods wrote is then listed, and not reverted."""
        try:
            own = node.own(self._api, self._attempt)
            return node.host_volumes(self._api, own["metadata"]["name"]) if own else {}
        except Failure:
            return {}

    def _leftovers(self, record: Record | None, was_handed_over: bool) -> list[str]:
        attempt, api = self._attempt, self._api
        left = credentials.token_leftovers(api, attempt)
        own = self._own_node(was_handed_over)
        if own:
            left.append(f"Node {own['metadata']['name']}")
        if record and not node.named(api, attempt):
            left += map(str, node_cleanup.leftovers(api, attempt.node_name))
        if record and record.certificates:
            left += Upload(**record.certificates).leftovers(api)
        if record and record.may_have_served:
            leases = node.identity_leases(api, attempt).keys() - record.leases_before
            left += (f"Lease kube-system/{name}" for name in sorted(leases))
        return left

    def _unseen_credentials(self, record: Record | None) -> list[str]:
        """What may be left if `revoke` has not run, though a look cannot show it."""
        return []

    def _amend(self, **changes: object) -> None:
        self._wait("the record to be written", lambda: self._ledger.amend(**changes))
