"""The steps in the cluster for a host that takes a change and stays."""

from __future__ import annotations

from dataclasses import replace

from ..._attempt import credentials, node
from ..._attempt.record import Record
from ..._errors import Failure, Pending, Refusal
from ..._etcd import stepping_down
from ..._etcd.health import Answering
from ..._etcd.model import Member
from ..._kube import drain
from ..._kube.api import Object
from ..._kube.liveness import Pulse
from ..._kube.resources import LEASES
from ..._rules.attempt import CONTROL_PLANE, MAINTAIN, Seen
from ..._rules.results import Checked, ClusterView, Done, Drained, Serving
from ..._waiting import Deadline, wait_for
from .helper import Helper


class Change(Helper):
    def examine(self) -> Drained:
        return Drained(changed=False, pods=self._undo("the cluster's checks", self._require_as_planned))

    def claim(self, token: str) -> Done:
        wait_for("the record to open", self._ledger.open, Deadline(self._attempt.step_timeout))
        if self._attempt.kind == CONTROL_PLANE:
            self._await_claim()
        self._wait("the cluster's checks", self._require_as_planned)
        found = node.summary(self._wait("the Node", self._own_node))
        self._wait("the record", lambda: self._ledger.amend(node_uid=found["uid"], was_ready=found["ready"] == "True"))
        if token:
            self._wait("the token", lambda: credentials.issue_token(self._api, self._attempt, token))
            self._revoke_if_aborted()
        return Done()

    def drain(self) -> Drained:
        return self._drain(self._own_node, self._keep_alive, self._wait)

    def begin_maintenance(self) -> Done:
        self._wait("etcd to do without the host", self._step_down)  # The drain may have taken long.
        self._wait("the record", lambda: self._ledger.amend(in_maintenance=True))
        self._stay_alive_for(self._attempt.tasks_timeout + self._attempt.step_timeout)
        return Done()

    def await_return(self, serving: Serving, is_decided: bool, has_verify_tasks: bool) -> Done:
        wait = self._undo if is_decided else self._wait
        wait(f"Node {self._attempt.node_name} to serve again", lambda: self._require_back(serving))
        if has_verify_tasks and not is_decided:
            self._stay_alive_for(self._attempt.tasks_timeout)
        return Done(changed=False)

    def commit(self) -> Done:
        wait_for("the commit", self._ledger.commit, Deadline(self._attempt.step_timeout))
        return Done()

    def abort(self, unless_live: bool, if_in_use: str, seen: Seen) -> ClusterView:
        found = self._undo("the abort", lambda: self._ledger.abort(unless_live=unless_live))
        named = self._undo("the Node", lambda: node.named(self._api, self._attempt)) if found else None
        view = ClusterView(changed=False, is_known=True, recorded=bool(found), has_left=bool(found and not named))
        if not found or self._attempt.change != MAINTAIN:
            return view
        is_anew = named and found.node_uid not in ("", named["metadata"]["uid"])
        superseded = f"Node {self._attempt.node_name} has registered anew, without the cordon" if is_anew else ""
        in_maintenance = found.in_maintenance and bool(named)
        return replace(view, committed=found.committed, superseded=superseded, in_maintenance=in_maintenance)

    def close(self, is_over: bool, has_committed: bool) -> Checked:
        if self._attempt.token_id:
            self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
        if not is_over:  # Or a host that never comes back could not be removed.
            self._undo("the claim's release", self._ledger.release_claim)
            return Checked(changed=False)
        has_uncordoned = self._undo("the Node to be uncordoned", self._uncordon)
        return Checked(changed=has_uncordoned, lacks=self.close_record(has_committed).lacks)

    def _require_as_planned(self) -> list[str]:
        """Returns the Pods that a drain would evict."""
        self._own_node()
        if self._attempt.change != MAINTAIN:
            return []
        self._other_voters()
        pods = drain.pods_to_evict(self._api, self._attempt.node_name)
        drain.require_evictable(self._api, pods)
        return drain.describe(self._api, pods)

    def _own_node(self) -> Object:
        found = node.named(self._api, self._attempt)
        if not (found and self._attempt.machine.is_like(node.summary(found))):
            raise Refusal(f"Node {self._attempt.node_name} is no longer the host's.")
        return found

    def _recorded_node(self, record: Record) -> Object | None:
        found = node.named(self._api, self._attempt)
        return found if found and found["metadata"]["uid"] == record.node_uid else None

    def _other_voters(self) -> list[tuple[Member, list[Answering]]]:
        """For the host's voter, if it has one. They must be able to do without it."""
        members = self._members()
        own = [*filter(self._is_at_the_host, members)]
        if self._attempt.has_member and not own:
            raise Refusal("No etcd member has its name or address, so it cannot be told whether quorum needs it.")
        return [(it, stepping_down.require_spare(self._etcd, members, it)) for it in own if not it.is_learner]

    def _step_down(self) -> None:
        for member, others in self._other_voters():
            if stepping_down.leads(member, others):
                stepping_down.hand_over(self._etcd, member, others)
                raise Pending(f"{member} was still the leader.")

    def _require_back(self, serving: Serving) -> None:
        record = self._ledger.read()
        if not (record and (found := self._recorded_node(record))):
            raise Failure(f"Node {self._attempt.node_name} has been deleted, or another run has finished the attempt.")
        now, pulse = node.summary(found), Pulse.of(found, self._api.get(f"{LEASES}/{self._attempt.node_name}"))
        heard = max((it.timestamp() for it in (pulse.renewed, pulse.reported) if it), default=0)
        # Its conditions from before a reboot stand until the kubelet reports anew.
        if heard < int(serving.since) or pulse.given_up or now["boot_id"] != serving.boot_id:
            raise Pending("its kubelet has not reported yet")
        if record.was_ready and now["ready"] != "True":
            ready = next(it for it in found["status"]["conditions"] if it["type"] == "Ready")
            raise Pending(f"it was Ready, and is not: {ready.get('message') or ready.get('reason')}")
        if self._attempt.change == MAINTAIN:
            self._require_joined()

    def _revoke_if_aborted(self) -> None:
        """The run that has aborted the attempt may have looked for the token before it was there."""
        if self.pulse() is None:
            self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
            raise Failure(f"Attempt {self._attempt.id} has been aborted.")

    def _stay_alive_for(self, seconds: int) -> None:
        self._wait("the attempt's lease", lambda: self._ledger.keep_alive(self._step, seconds))
