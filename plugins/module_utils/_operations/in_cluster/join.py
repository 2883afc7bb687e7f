"""The steps in the cluster for a join of our own, and their undos."""

from __future__ import annotations

import socket
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from ..._attempt import credentials, node, use
from ..._attempt.credentials import Upload
from ..._attempt.record import Aborted, Record
from ..._errors import Failure, Pending, Refusal
from ..._etcd import health
from ..._etcd.model import Member
from ..._kube import node_cleanup
from ..._kube.api import Object
from ..._preflight.dialing import closed_kubelet_port, dial
from ..._rules.attempt import ABOUT_A_DEAD_VOTER, COMMIT, CONTROL_PLANE, REVERT, WORKER, Secrets, Seen
from ..._rules.results import Claimed, Cleared, ClusterView, Committed, Done, FoundNode, Released
from ..._waiting import Deadline, wait_for
from .membership import Membership


class Join(Membership):
    def claim(self, secrets: Secrets, peer_url: str, configuration: dict[str, Any]) -> Claimed:
        """Open the record, repeat the checks under it, and issue the credentials."""
        attempt = self._attempt
        wait_for("the record to open", self._ledger.open, Deadline(attempt.step_timeout))
        if attempt.kind == CONTROL_PLANE:
            self._await_claim()
        if attempt.has_member:
            self._wait("etcd's voters", self._require_working_voters)
        self._wait("the cluster's checks", lambda: self._require_vacancy(peer_url))
        return self._equip(secrets, peer_url, configuration)

    def await_node(self) -> Done:
        """The user's tasks, which follow, renew nothing."""
        self._await_registration()
        self._wait("the Node to be tainted", lambda: node.mark(self._api, self._attempt))
        self._wait("the lease", lambda: self._ledger.keep_alive(self._step, self._attempt.tasks_timeout))
        return Done(changed=False)

    def commit(self, taints: list[dict[str, str]]) -> Committed:
        self._await_registration()
        if self._attempt.has_member:
            self._wait("the host's etcd to work with the other voters", self._require_joined)
        if self._attempt.labels_and_taints:
            # Without the joining taint, a control plane that loses kubeadm's would take Pods before the commit.
            self._wait("the Node to be tainted", lambda: node.mark(self._api, self._attempt))
            self._wait(
                node.LABELS_AND_TAINTS, lambda: node.set_labels_and_taints(self._api, self._attempt, in_use=False)
            )
        wait_for("the commit", lambda: self._ledger.commit(taints), Deadline(self._attempt.step_timeout))
        self.finish_commit()
        return Committed(warnings=self._about_the_kubelets_port() if self._attempt.kind == WORKER else [])

    def commit_in_use(self, seen: Seen) -> Done:
        self._undo("the host to be in the cluster", self._require_joined)
        found = self._undo("the Node", lambda: node.named(self._api, self._attempt))
        if seen.is_unseen and not (found and node.is_complete(found, self._attempt)):
            raise Refusal("Its Node is not yet a control plane's, and the host cannot be looked at.")
        if self._attempt.labels_and_taints:
            self._undo(
                node.LABELS_AND_TAINTS, lambda: node.set_labels_and_taints(self._api, self._attempt, in_use=True)
            )
        self._undo("the commit", lambda: self._ledger.note_use(commit=True))
        return Done()

    def finish_commit(self) -> Done:
        record = self._undo("the record", self._ledger.read)
        taints = record.taints if record else []
        may_evict = bool(record and record.committed and not record.was_in_use)
        unmark = partial(node.unmark, self._api, self._attempt, taints, may_evict=may_evict)
        self._undo("the Node to lose its joining taint", unmark)
        self._revoke_after_commit(record)
        self._undo("the claim's release", self._ledger.release_claim)
        return Done()

    def abort(self, unless_live: bool, if_in_use: str, seen: Seen) -> ClusterView:
        look = partial(self._use, seen, unless_live, is_to_stay=if_in_use == COMMIT)
        if if_in_use != REVERT and not seen.is_set_up_anew and (in_use := self._undo("the signs of use", look)):
            with suppress(Failure):  # For the run that follows the advice, and its own, should that wake up.
                self._ledger.note_use()
            record = self._undo("the record", self._ledger.read)
            return ClusterView(changed=False, is_known=True, recorded=bool(record), use=in_use)
        record = self._undo("the abort", lambda: self._ledger.abort(unless_live=unless_live))
        if record and record.committed:
            member = self._undo("the member list", lambda: self._member_at(record.peer_url))
            stays = not seen.is_unseen or member or self._undo("the Node", lambda: node.stays(self._api, self._attempt))
            return ClusterView(changed=False, is_known=True, recorded=True, committed=True, has_left=not stays)

        own_url = self._undo("the claim", lambda: self._own_peer_url(record))
        member = self._undo("the member list", lambda: self._member_at(own_url or seen.peer_url))
        superseded = self._undo("the Nodes", lambda: self._superseded(record, seen))
        if seen.has_moved and member and self._undo("the Nodes", partial(self._is_anothers, member, record)):
            self._undo("the claim's release", self._ledger.release_claim)
            own_url, member = "", None
        volumes, pod_ranges = self._given_to_pods(seen)
        return ClusterView(
            changed=bool(record),
            is_known=True,
            recorded=bool(record),
            superseded=superseded,
            peer_url=own_url,
            member_id=member.id if member else "",
            volumes=volumes,
            pod_ranges=pod_ranges,
        )

    def revoke(self, used_token: str) -> Cleared:
        attempt, api = self._attempt, self._api
        record = self._undo("the record", self._ledger.read)
        self._revoke(record.certificates if record else {})
        self._undo("the token's CSRs to go", lambda: credentials.delete_requests(api, attempt))
        if record and record.may_have_served:
            self._undo("the Lease to go", lambda: node.delete_identity_leases(api, attempt, record.leases_before))
        return Cleared(changed=bool(record))

    def find_node(self, seen: Seen) -> FoundNode:
        """Not by its name, since the kubelet may have been told another."""
        own = self._undo("the Node", lambda: self._own_node(seen))
        if own:
            return FoundNode(changed=False, name=own["metadata"]["name"], uid=own["metadata"]["uid"])
        is_taken = self._undo("the Node", lambda: node.named(self._api, self._attempt) or self._ledger.is_anothers())
        return FoundNode(changed=False, name="" if is_taken else self._attempt.node_name)

    def release(self, seen: Seen, is_revoked: bool, keeps_record: bool) -> Released:
        record = self._undo("the record", self._ledger.read)
        member = self._undo("the member list", lambda: self._member_at(self._own_peer_url(record)))
        residue = self._release_claim_without(member if member and record and record.owns(member) else None)
        residue += self._undo("a fresh look at the cluster", lambda: self._leftovers(record, seen))
        residue += [] if is_revoked else self._unseen_credentials(record)
        if not residue:
            self.close_record(has_joined=False)
        return Released(changed=bool(record), residue=residue)

    def _use(self, seen: Seen, unless_live: bool, *, is_to_stay: bool) -> str:
        """While its run is at work, what is on the Node is that run's own doing."""
        record, pulse = self._ledger.read(), self._ledger.pulse()
        if unless_live and pulse:
            raise Pending("its run may be alive")
        was_in_use = seen.was_in_use or bool(record and record.was_in_use)
        is_unattended = seen.revisit or seen.is_unattended or pulse == "" or was_in_use
        if not is_unattended or seen.is_stopped or (record and record.committed) or self._superseded(record, seen):
            return ""
        found = self._own_node(seen)
        if not found:
            return ""
        return (
            use.of_node(self._api, self._attempt, found, seen)
            or use.as_found_before(was_in_use, is_to_stay)
            or ("it is etcd's only member" if [*map(self._is_at_the_host, self._members())] == [True] else "")
            or (use.of_an_unseen_host(self._api, found) if seen.is_unseen else "")
        )

    def _superseded(self, record: Record | None, seen: Seen) -> str:
        """Why what is in the host's place is a later join's."""
        if not record:
            return ""
        attempt, own_url = self._attempt, self._own_peer_url(record)
        member = self._member_at(own_url)
        if seen.is_unseen and (attempt.is_handed_over or not attempt.has_member or member):
            address = urlsplit(own_url or seen.peer_url).hostname or ""
            if successor := self._successor_of(record, address, attempt.node_name):
                return f"Node {successor} has joined in its place"
        is_replaced = member and not (record.owns(member) or seen.has_moved)
        return "another member than the one that it added has its address" if is_replaced else ""

    def _is_anothers(self, member: Member, record: Record | None) -> bool:
        """kubeadm adopts a learner that has its address, and then only a Node shows that it is no longer ours."""
        address = urlsplit(member.peer_urls[0]).hostname or ""
        return bool((record and not record.owns(member)) or node.successor(self._api, self._attempt, address))

    def _own_node(self, seen: Seen) -> Object | None:
        """Its machine's Node from before the checks under the claim, or from a later join, has no label either."""
        record = self._ledger.read()
        is_its_turn = (
            (record.before or record.member_id or (record.was_vacant and not seen.is_unseen))
            if record
            else seen.has_acted
        )
        return node.own(self._api, self._attempt, even_unmarked=bool(is_its_turn))

    def _equip(self, secrets: Secrets, peer_url: str, configuration: dict[str, Any]) -> Claimed:
        attempt, api = self._attempt, self._api
        upload = None
        self._amend(was_vacant=True)
        try:
            self._wait("the token to be issued", lambda: credentials.issue_token(api, attempt, secrets.token))
            if attempt.kind == CONTROL_PLANE:
                leases = self._wait("the Leases", lambda: list(node.identity_leases(api, attempt)))
                upload = intended = self._wait("kubeadm-certs", lambda: Upload.intended(api, attempt.undo_timeout))
                self._amend(peer_url=peer_url, leases_before=leases, certificates=asdict(upload))
                self._distribution.share_certificates(configuration, secrets.certificate_key, attempt.step_timeout)
                self._amend(certificates=asdict(self._wait("kubeadm-certs", lambda: intended.done(api))))
            self._wait("the record", lambda: None)
        except Aborted:
            # The revert may have looked for the credentials before they were there.
            self._revoke(asdict(upload) if upload and self._undo("the claim", self._ledger.holds_claim) else {})
            raise
        return Claimed()

    def _revoke_after_commit(self, record: Record | None) -> None:
        self._revoke(record.certificates if record else {})

    def _successor_of(self, record: Record, address: str, name: str) -> str:
        member = self._member_at(record.peer_url)
        has_its_member = bool(member and member.id == record.member_id)
        return node.successor(self._api, self._attempt, address, name, even_unmarked=has_its_member)

    def _about_the_kubelets_port(self) -> list[str]:
        """A worker joins without it, so preflight need not listen in the kubelet's stead."""
        with suppress(Failure, KeyError):
            status = (node.named(self._api, self._attempt) or {})["status"]
            address = next((it["address"] for it in status["addresses"] if it["type"] == "InternalIP"), "")
            port = status["daemonEndpoints"]["kubeletEndpoint"]["Port"]
            if address and (error := dial(address, port)):
                return [closed_kubelet_port(f"{socket.gethostname()} ({error})", port, address)]
        return []

    def _await_registration(self) -> None:
        name = self._attempt.node_name
        self._wait(f"the kubelet to register Node {name}", lambda: node.require_registered(self._api, self._attempt))

    def _own_peer_url(self, record: Record | None) -> str:
        """It is the attempt's only for as long as the claim keeps other attempts out."""
        return record.peer_url if record and record.peer_url and self._ledger.holds_claim() else ""

    def _require_working_voters(self) -> None:
        health.require_fit_to_grow(self._etcd, self._etcd.members(), ABOUT_A_DEAD_VOTER)

    def _require_vacancy(self, peer_url: str) -> None:
        if node.named(self._api, self._attempt):
            raise Refusal(f"The cluster already has a Node {self._attempt.node_name}.")
        member = self._member_at(peer_url)
        if member:
            raise Refusal(f"etcd member {member.id} has the peer URL {peer_url}, and is not this attempt's.")

    def _revoke(self, certificates: dict[str, Any]) -> None:
        self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
        if certificates:
            self._undo("kubeadm-certs to be put back", lambda: Upload(**certificates).undo(self._api))

    def _given_to_pods(self, seen: Seen) -> tuple[dict[str, bool], list[str]]:
        """Empty where the API server cannot say: what Pods left is then listed, and not reverted."""
        try:
            own = self._own_node(seen)
            volumes = node.host_volumes(self._api, own["metadata"]["name"]) if own else {}
        except Failure:
            return {}, []
        return volumes, node.pod_ranges(own)

    def _leftovers(self, record: Record | None, seen: Seen) -> list[str]:
        attempt, api = self._attempt, self._api
        left = credentials.token_leftovers(api, attempt)
        own = self._own_node(seen)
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
