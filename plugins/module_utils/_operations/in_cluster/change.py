"""The steps in the cluster for a host that takes a change and stays."""

from __future__ import annotations

from dataclasses import replace

from ..._attempt import credentials, node
from ..._attempt.reconfiguration import Reconfiguration
from ..._attempt.record import Record
from ..._errors import Failure, Pending, Refusal
from ..._etcd import stepping_down
from ..._etcd.health import Answering
from ..._etcd.model import Member
from ..._host import written
from ..._kube import drain
from ..._kube.api import Object
from ..._kube.liveness import Pulse
from ..._kube.resources import LEASES, NODES
from ..._rules import releases
from ..._rules.attempt import CONTROL_PLANE, MAINTAIN, RECONFIGURE, RENEW, UPDATES, UPGRADE, Seen
from ..._rules.results import Checked, ClusterView, Done, Drained, Serving
from ..._rules.update import Update
from ..._waiting import Deadline, wait_for
from .helper import Helper


class Change(Helper):
    def examine(self, update: Update | None) -> Drained:
        return Drained(changed=False, pods=self._undo("the cluster's checks", lambda: self._require_as_planned(update)))

    def claim(self, token: str, update: Update | None) -> Done:
        wait_for("the record to open", self._ledger.open, Deadline(self._attempt.step_timeout))
        if self._attempt.kind == CONTROL_PLANE:
            self._await_claim()
        self._wait("the cluster's checks", lambda: self._require_as_planned(update))
        found = node.summary(self._wait("the Node", self._own_node))
        self._wait("the record", lambda: self._ledger.amend(node_uid=found["uid"], was_ready=found["ready"] == "True"))
        if token:
            self._wait("the token", lambda: credentials.issue_token(self._api, self._attempt, token))
            self._revoke_if_aborted()
        if update:
            self._wait("the record", lambda: self._note_update(update))
        return Done()

    def step_down(self) -> Done:
        self._wait("etcd to do without the host", self._step_down)
        return Done(changed=False)

    def drain(self) -> Drained:
        drained = self._drain(self._own_node, self._keep_alive, self._wait)
        if self._attempt.change == UPGRADE:
            self._wait("the record", lambda: self._ledger.amend(is_drained=True))
        return drained

    def begin_maintenance(self) -> Done:
        self.step_down()  # The drain may have taken long.
        self._wait("the record", lambda: self._ledger.amend(in_maintenance=True))
        self._stay_alive_for(self._attempt.tasks_timeout + self._attempt.step_timeout)
        return Done()

    def await_return(self, serving: Serving, is_decided: bool, has_verify_tasks: bool, kubelet_version: str) -> Done:
        wait = self._undo if is_decided else self._wait
        wait(f"Node {self._attempt.node_name} to serve again", lambda: self._require_back(serving, kubelet_version))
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
        if found and named and self._attempt.change == UPGRADE and seen.revisit and seen.has_acted:
            return replace(view, use=self._undo("the stored version", lambda: self._use_of_upgrade(found, named)))
        if not found or self._attempt.change != MAINTAIN:
            return view
        is_anew = named and found.node_uid not in ("", named["metadata"]["uid"])
        superseded = f"Node {self._attempt.node_name} has registered anew, without the cordon" if is_anew else ""
        in_maintenance = found.in_maintenance and bool(named)
        return replace(view, committed=found.committed, superseded=superseded, in_maintenance=in_maintenance)

    def close(self, is_over: bool, has_committed: bool, goes_on: bool) -> Checked:
        if self._attempt.token_id:
            self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
        if not is_over:  # Or a host that never comes back could not be removed.
            self._undo("the claim's release", self._ledger.release_claim)
            return Checked(changed=False)
        if self._attempt.change in UPDATES:
            self._undo("the record", lambda: self._settle_update(has_committed, goes_on))
        has_uncordoned = self._undo("the Node to be uncordoned", self._uncordon)
        return Checked(changed=has_uncordoned, lacks=self.close_record(has_committed).lacks)

    def _note_update(self, update: Update) -> None:
        if self._attempt.change == RECONFIGURE:
            Reconfiguration(self._store).enter(self._attempt, update)
            return
        if Reconfiguration(self._store).read():
            raise Refusal("Another run has begun a reconfiguration.")
        annotations = self._own_node()["metadata"].get("annotations", {})
        own = {key: it for key, it in annotations.items() if key.startswith(f"{self._distribution.name}.")}
        self._ledger.amend(stored_version=self._stored_version(), annotations=own)

    def _settle_update(self, has_committed: bool, goes_on: bool) -> None:
        record = self._ledger.read()
        if record and self._attempt.change == RECONFIGURE:
            Reconfiguration(self._store).settle(self._attempt, has_committed, goes_on)
        # The new kubeadm may have dropped one without which the earlier one does not work.
        if record and record.annotations and not has_committed and (found := self._recorded_node(record)):
            now = found["metadata"].setdefault("annotations", {})
            if record.annotations.keys() - now.keys():
                now.update(record.annotations | now)
                self._api.replace(f"{NODES}/{self._attempt.node_name}", found)

    def _use_of_upgrade(self, record: Record, named: Object) -> str:
        if record.is_drained and not named["spec"].get("unschedulable"):
            return f"Node {self._attempt.node_name} has been uncordoned"
        now = self._stored_version()
        return f"the cluster has been upgraded to {now}" if record.stored_version not in ("", now) else ""

    def _stored_version(self) -> str:
        return written.setting(self._distribution.describe_cluster(self._api)["configuration"], "kubernetesVersion")

    def _require_as_planned(self, update: Update | None) -> list[str]:
        """Returns the Pods that a drain would evict."""
        self._own_node()
        is_maintenance = self._attempt.change == MAINTAIN
        if is_maintenance or (update and update.may_restart_etcd):
            self._other_voters()
        if not (is_maintenance or (update and update.drains)):
            return []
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

    def _require_back(self, serving: Serving, kubelet_version: str) -> None:
        record = self._ledger.read()
        if not (record and (found := self._recorded_node(record))):
            raise Failure(f"Node {self._attempt.node_name} has been deleted, or another run has finished the attempt.")
        now, pulse = node.summary(found), Pulse.of(found, self._api.get(f"{LEASES}/{self._attempt.node_name}"))
        heard = max((it.timestamp() for it in (pulse.renewed, pulse.reported) if it), default=0)
        # Its conditions from before a reboot stand until the kubelet reports anew.
        if heard < int(serving.since) or pulse.given_up or now["boot_id"] != serving.boot_id:
            raise Pending("its kubelet has not reported yet")
        shown = found["status"].get("nodeInfo", {}).get("kubeletVersion", "")
        if kubelet_version and releases.of(shown) != releases.of(kubelet_version):
            raise Pending(f"its kubelet reports {shown}")
        if record.was_ready and now["ready"] != "True":
            ready = next(it for it in found["status"]["conditions"] if it["type"] == "Ready")
            raise Pending(f"it was Ready, and is not: {ready.get('message') or ready.get('reason')}")
        if self._attempt.change != RENEW:
            self._require_joined()

    def _revoke_if_aborted(self) -> None:
        """The run that has aborted the attempt may have looked for the token before it was there."""
        if self.pulse() is None:
            self._undo("the token to be revoked", lambda: credentials.revoke_token(self._api, self._attempt))
            raise Failure(f"Attempt {self._attempt.id} has been aborted.")

    def _stay_alive_for(self, seconds: int) -> None:
        self._wait("the attempt's lease", lambda: self._ledger.keep_alive(self._step, seconds))
