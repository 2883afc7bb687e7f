"""The steps in the cluster by which a host or a member that we did not join leaves.

Up to its commit a departure has only cordoned and drained, and its abort uncordons. The commit writes down the member's
ID and the Node's UID. From then on they are the attempt's, and the undo path removes them as it would a failed join's.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, replace

from ..._attempt import node, record, use
from ..._distributions.base import Entry
from ..._errors import Failure, Refusal
from ..._etcd import health
from ..._etcd.matching import Selector
from ..._etcd.model import Member
from ..._etcd.removal import Removal
from ..._etcd.store import Store
from ..._kube import drain, liveness, node_cleanup
from ..._kube.api import Object
from ..._kube.resources import NODES, is_ending
from ..._rules.attempt import CONTROL_PLANE, RECONCILE, REVERT, Leaver, Seen
from ..._rules.results import Checked, Cleared, ClusterView, Done, Drained, FoundNode, Released
from ..._waiting import Deadline, wait_for
from .helper import require_to_be_a_helper
from .membership import Membership


class Departure(Membership):
    def examine(self, who: Leaver) -> Drained:
        return Drained(changed=False, pods=self._undo("the cluster's checks", lambda: self._require_as_planned(who)))

    def claim(self, who: Leaver) -> Done:
        wait_for("the record to open", self._ledger.open, Deadline(self._attempt.step_timeout))
        if self._attempt.kind == CONTROL_PLANE:
            self._await_claim()
        self._wait("the cluster's checks", lambda: self._require_as_planned(who))
        self._require_quorum_without(who)
        return Done()

    def drain(self, who: Leaver) -> Drained:
        return self._drain(lambda: self._node(who), self._keep_alive, self._wait)

    def drain_again(self) -> Drained:
        return self._drain(lambda: node.named(self._api, self._attempt), require_to_be_a_helper, self._undo)

    def commit(self, who: Leaver) -> Done:
        if who.drains:  # That may have taken long.
            self._wait("the cluster's checks", lambda: self._require_dead(who))
            self._wait("a dry run of the Node's deletion", lambda: self._require_deletable(who))
            self._require_quorum_without(who)
        wait_for("the commit", lambda: self._ledger.commit(leaver=asdict(who)), Deadline(self._attempt.step_timeout))
        return Done()

    def abort(self, unless_live: bool, if_in_use: str, seen: Seen) -> ClusterView:
        found = self._undo("the abort", lambda: self._ledger.abort(unless_live=unless_live))
        view = ClusterView(changed=False, is_known=True, recorded=bool(found))
        if not (found and found.committed):
            stays = self._undo("the member and the Node", lambda: self._what_stays(seen))
            return replace(view, superseded=stays, use=self._note_use(None, seen, if_in_use) if seen.has_acted else "")
        who = Leaver(**found.leaver)
        view = replace(view, committed=True, leaver=who)
        if member := self._undo("the member list", lambda: self._member(who)):
            view = replace(view, member_id=member.id, peer_url=member.peer_urls[0])
        try:
            if seen.revisit:  # Much time may have passed since the commit.
                self._undo("the cluster's checks", lambda: self._require_dead(who))
        except Refusal as refusal:
            return replace(view, superseded=f"it has come back to life. {refusal}")
        with suppress(Failure):
            view = replace(view, pod_ranges=node.pod_ranges(self._node(who)))
        return replace(view, use=self._note_use(found, seen, if_in_use))

    def close_record(self, has_joined: bool) -> Checked:
        if has_joined:
            self._undo("the Node to be uncordoned", self._uncordon)
        return super().close_record(has_joined)

    def revoke(self, used_token: str) -> Cleared:
        attempt, api, who = self._attempt, self._api, self._committed_leaver()
        if not who:
            return Cleared(changed=self._undo("the Node to be uncordoned", self._uncordon))
        if attempt.kind == CONTROL_PLANE and who.node_uid and not self._undo("the Node", lambda: self._successor(who)):
            self._undo("the Lease to go", lambda: node.delete_identity_leases(api, attempt, spare=()))
        return Cleared(changed=False)

    def find_node(self, seen: Seen) -> FoundNode:
        who = self._committed_leaver()
        if not (who and who.node_uid) or self._undo("the Node", lambda: self._successor(who)):
            return FoundNode(changed=False)
        return FoundNode(changed=False, name=self._attempt.node_name, uid=who.node_uid)

    def release(self, seen: Seen, is_revoked: bool, keeps_record: bool) -> Released:
        who = self._committed_leaver()
        member = self._undo("the member list", lambda: self._member(who)) if who else None
        residue = self._release_claim_without(member)
        # Also with no record, which may have gone after its commit.
        successor = self._undo("the Node", lambda: self._successor(who or Leaver()))
        if who and who.node_uid and not successor:
            residue += self._undo("a fresh look at the cluster", lambda: self._node_leftovers(who))
        if not who and self._undo("the Node", self._cordoned_node):
            residue.append(f"the cordon of Node {self._attempt.node_name}")
        if who and not residue:
            self._undo("the record of its join to close", self._ledger.forget_join)
        if not (residue or keeps_record):
            self.close_record(has_joined=False)
        return Released(changed=bool(who), residue=residue, successor=successor)

    def _what_stays(self, seen: Seen) -> str:
        """A record goes before its member and its Node only if they are to stay. A journal may outlive it."""
        if seen.leaver and (member := self._member(seen.leaver)):
            return f"the removal of etcd member {member.id} has been called off"
        if seen.leaver and self._node(seen.leaver):
            return f"the removal of Node {self._attempt.node_name} has been called off"
        member = None if seen.has_moved else self._member_at(seen.peer_url)
        return f"etcd member {member.id} has the host's address" if member else ""

    def _note_use(self, found: record.Record | None, seen: Seen, if_in_use: str) -> str:
        if seen.is_stopped:
            return ""
        signs = self._undo("the signs of use", lambda: self._use(Leaver(**found.leaver if found else {}), seen))
        if signs:
            with suppress(Failure):
                self._ledger.note_use()
        return signs or use.as_found_before(seen.was_in_use or bool(found and found.was_in_use), if_in_use == REVERT)

    def _workloads(self) -> str:
        """A drain does not wait for the end of a dead kubelet's Pods."""
        name = self._attempt.node_name
        return use.of_workloads(name, (pod for pod in use.workloads(self._api, name) if not is_ending(pod)))

    def _use(self, who: Leaver, seen: Seen) -> str:
        """Since the commit. The Pods of a dead host were never to be drained, and go with its Node."""
        api, name, found = self._api, self._attempt.node_name, self._node(who)
        if not found:
            is_back = seen.revisit and not seen.is_unseen and node.stays(api, self._attempt)
            return self._workloads() if is_back else ""
        if who.drains and not found["spec"].get("unschedulable"):
            return f"Node {name} has been uncordoned"
        if not (seen.revisit and (who.drains or who.must_be_idle)):
            return ""
        return self._workloads() or (use.of_an_unseen_host(api, found) if seen.is_unseen else "")

    def _require_as_planned(self, who: Leaver) -> list[str]:
        """Returns the Pods that a drain would evict."""
        name, member, found = self._attempt.node_name, self._member(who), self._node(who)
        if self._successor(who):
            raise Refusal(f"Another Node {name} has registered since the plan was made. Run this again.")
        if member and self._attempt.departure == RECONCILE:
            self._require_unaccounted(member)
        self._require_dead(who)
        pods = (drain.pods_to_evict if who.drains else use.workloads)(self._api, name) if found else []
        described = drain.describe(self._api, pods)
        if pods and who.must_be_idle:
            raise Refusal(
                f"Node {name} has workloads, which no failed join has: {', '.join(described)}."
                " To take it out of the cluster, run cleanjoin.k8s.remove."
            )
        if who.drains:
            drain.require_evictable(self._api, pods)
        return described

    def _require_deletable(self, who: Leaver) -> None:
        """After the commit, a denial would leave the Node without its host. A policy may ask for the drain first."""
        if self._node(who):
            self._api.delete(f"{NODES}/{self._attempt.node_name}", uid=who.node_uid, dry_run=True)

    def _require_dead(self, who: Leaver) -> None:
        """Whatever of it the operator has not asked to take out alive."""
        member, found = self._member(who), self._node(who)
        may_answer = who.learner_may_answer if member and member.is_learner else who.voter_may_answer
        if member and not may_answer and health.survey(self._etcd, [member]).answering:
            raise Refusal(f"etcd member {member} answers, and only one that is dead may go this way.")
        if found and who.node_must_be_silent and liveness.is_alive(self._api, found):
            raise Refusal(
                f"The kubelet of Node {self._attempt.node_name} is alive, and only a Node that is dead may go this way."
                " To take a working host out, make it reachable and run cleanjoin.k8s.remove."
            )

    def _require_unaccounted(self, member: Member) -> None:
        records = record.describe_all(Store(self._etcd).items(record.PREFIX))
        others = [it["attempt"]["id"] for it in records["attempts"] if it["attempt"]["id"] != self._attempt.id]
        if others:
            raise Refusal(f"Attempt {others[0]} has begun since the plan was made.")
        for each in map(node.summary, self._api.each(NODES)):
            if node.accounts_for(each, member.as_result()):
                raise Refusal(f"Node {each['name']} accounts for etcd member {member}.")

    def _require_quorum_without(self, who: Leaver) -> None:
        if who.member_id:
            deadline = Deadline(self._attempt.step_timeout)
            Removal(
                self._etcd, Selector(id=who.member_id), deadline, check_mode=True, checkpoint=self._keep_alive
            ).run()

    def _committed_leaver(self) -> Leaver | None:
        found = self._undo("the record", self._ledger.read)
        return Leaver(**found.leaver) if found and found.committed else None

    def _own_entry(self) -> Entry | None:
        who = self._committed_leaver()
        if not (who and who.snap_member) or self._successor(who):
            return None
        entries = self._distribution.roster()
        return next((it for it in entries if (it.name, it.address) == (who.snap_member, who.snap_address)), None)

    def _member(self, who: Leaver) -> Member | None:
        return next((member for member in self._members() if member.id == who.member_id), None)

    def _node(self, who: Leaver) -> Object | None:
        found = node.named(self._api, self._attempt)
        return found if found and found["metadata"]["uid"] == who.node_uid else None

    def _successor(self, who: Leaver) -> str:
        found = node.named(self._api, self._attempt)
        is_new = found and found["metadata"]["uid"] != who.node_uid
        return f"another Node {self._attempt.node_name} has registered" if is_new else ""

    def _node_leftovers(self, who: Leaver) -> list[str]:
        name = self._attempt.node_name
        return [*([f"Node {name}"] if self._node(who) else []), *map(str, node_cleanup.leftovers(self._api, name))]
