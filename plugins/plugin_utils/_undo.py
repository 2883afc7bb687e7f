"""The rules of the one undo path: which undo is due, and how it all ended. No I/O.

They read the results of the undos so far. One that failed or was skipped proves nothing, so whatever
depends on it is not due, and whatever does not goes ahead.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..module_utils._attempt import journal
from ..module_utils._attempt.model import BOOTSTRAP, CONTROL_PLANE, WORKER, Attempt
from ..module_utils._host import kubelet
from ._outcome import COMMITTED, KEPT, NEEDS_OPERATOR, REFUSED, RESIDUE, REVERTED, Outcome, error_of, revert_command

Result = Mapping[str, Any]

_COMMIT, _ABORT, _OVERTAKEN, _UNKNOWN = "commit", "abort", "overtaken", "unknown"

_DEEDS = {
    "remove_member": "removed the etcd member",
    "stop": "stopped the kubelet and its Pods",
    "revoke": "revoked the credentials",
    "delete_node": "deleted the Node and what it left",
    "restore": "restored files and services",
}


def chosen_helper(probes: Result) -> dict[str, str]:
    """The control plane that passed the probe, or why none did."""
    results = probes.get("results", [])
    name = next((result["item"] for result in results if result.get("usable")), "")
    reasons = "".join(f" {result['item']}: {error_of(result)}" for result in results if not result.get("skipped"))
    return {"name": name, "problem": "" if name else f"No control plane can act for the cluster.{reasons}"}


class Undo:
    def __init__(self, attempt: Attempt, results: Mapping[str, Result], *, keep: bool, revisit: bool) -> None:
        """`revisit` is for an attempt of an earlier run, to whose host anything may have happened since."""
        self._attempt = attempt
        self._results = results
        self._keep = keep
        self._revisit = revisit

    def due(self) -> dict[str, bool]:
        joins = self._attempt.kind != BOOTSTRAP
        on_host, in_cluster = self._done("fence"), self._done("abort")
        abort = self._verdict == _ABORT
        stays = self._verdict in (_COMMIT, _OVERTAKEN)
        may_close = on_host and (self._done("finish_commit") or not joins)
        # With no Node there can still be a CSR or a Lease, if the attempt got as far as its record.
        has_node = self._saw("find_node", "uid") or (self._saw("abort", "recorded") and self._saw("find_node", "name"))
        return {
            "find_helper": joins and self._wanted,
            "abort": bool(self._helper["name"]),
            "finish_commit": stays and in_cluster,
            "close": self._verdict == _COMMIT and may_close,
            # Until the host's journal is closed, only the record knows that there was a commit.
            "close_record": joins and (self._done("close") or (self._verdict == _OVERTAKEN and may_close)),
            "abandon": self._verdict == _OVERTAKEN and (self._done("close_record") or not joins),
            "withdraw": abort and on_host and self._owns_member and self._intended("start_control_plane"),
            "remove_member": abort and self._owns_member,
            "stop": abort and on_host and self._etcd_may_stop,
            "revoke": abort and in_cluster,
            "find_node": abort and in_cluster and self._etcd_may_stop,
            "delete_node": abort and bool(has_node),
            "release": abort and in_cluster,
            "restore": abort and self._done("stop"),
            "cluster_is_clean": not joins or (self._done("release") and not self._saw("release", "residue")),
        }

    def outcome(self, cause: str, failed_task: str) -> Outcome:
        attempt = self._attempt
        known: dict[str, Any] = {"cause": cause, "failed_task": failed_task, "node_name": attempt.node_name}
        if self._saw("fence", "state") == "absent":
            return Outcome(REFUSED, **known)
        known.update(attempt=attempt.id, logs=self._saw("fence", "logs") or "")
        again = revert_command(attempt.host)
        if self._keep:
            return Outcome(KEPT, next_steps=[f"When you have looked, run: {again}"], **known)

        known["undone"] = [deed for name, deed in _DEEDS.items() if self._done(name) and self._saw(name, "changed")]
        known["never_undone"] = self._saw("restore", "never_undone") or []
        state = self._saw("close", "state") or self._saw("fence", "state")
        if state == journal.REVERTED:  # by another run
            return Outcome(REVERTED, **known)
        left = self._left()
        if state == journal.COMMITTED:
            return Outcome(COMMITTED, left=left, **known)
        if state == journal.ABANDONED or self._done("abandon"):
            steps = ["The attempt is closed. Check that the host and what is left are as you want them."]
            left = left or ["the Node and any etcd member of a host that was reset after it had committed"]
            return Outcome(NEEDS_OPERATOR, left=left, next_steps=steps, **known)
        if not left:
            return Outcome(REVERTED, **known)
        steps = [*self._warnings(), f"Mend what stood in the way, then run: {again}"]
        is_stuck = self._verdict == _UNKNOWN or (self._verdict == _ABORT and not self._etcd_may_stop)
        return Outcome(NEEDS_OPERATOR if is_stuck else RESIDUE, left=left, next_steps=steps, **known)

    @property
    def _wanted(self) -> bool:
        """The journal is written first, so without an unfinished one there is nothing to undo anywhere."""
        if self._keep or (self._revisit and not self._done("fence")):
            return False
        return self._saw("fence", "state") not in ("absent", journal.REVERTED, journal.ABANDONED)

    @property
    def _verdict(self) -> str:
        if not self._wanted:
            return _UNKNOWN
        if self._saw("fence", "state") in (journal.COMMITTING, journal.COMMITTED) or self._saw("abort", "committed"):
            return _COMMIT
        if self._saw("fence", "overtaken"):
            return _OVERTAKEN
        if self._attempt.kind == BOOTSTRAP:
            return _ABORT if self._done("fence") and not self._saw("fence", "doubt") else _UNKNOWN
        # The commit is asked for only after the seal.
        cannot_have_committed = self._done("fence") and not self._intended("seal")
        return _ABORT if self._done("abort") or cannot_have_committed else _UNKNOWN

    @property
    def _owns_member(self) -> bool:
        return bool(self._saw("abort", "peer_url"))

    @property
    def _etcd_may_stop(self) -> bool:
        """Only once its member is known to be gone: it may be a voter that quorum needs."""
        if self._attempt.kind != CONTROL_PLANE or (self._done("fence") and not self._intended("start_etcd")):
            return True
        if self._owns_member:
            return self._done("remove_member")
        return self._done("abort") and not self._saw("abort", "member_id")

    @property
    def _helper(self) -> dict[str, str]:
        return chosen_helper(self._results.get("find_helper", {}))

    def _left(self) -> list[str]:
        left = [self._saw("fence", "doubt") or ""]
        if self._attempt.kind != BOOTSTRAP:
            left.append(self._helper["problem"])
        # An undo that failed has left nothing if the fresh looks that follow it find nothing.
        if not (self.due()["cluster_is_clean"] and self._done("restore")):
            left += [f"{name} failed: {error_of(it)}" for name, it in self._results.items() if it.get("failed")]
        left += (self._saw("release", "residue") or []) + (self._saw("restore", "residue") or [])
        if self._verdict == _OVERTAKEN:
            member = self._saw("abort", "member_id")
            what = f"the host, its Node and etcd member {member}" if member else "the host and its Node"
            left.append(f"{what}, since {self._saw('fence', 'overtaken')}")
        elif self._verdict != _COMMIT and not self._done("restore"):
            keys = "its kubelet's key" if self._attempt.kind == WORKER else "the cluster's CA keys"
            left.append(f"the host is not restored, and may still hold {keys}")
        return [item for item in left if item]

    def _warnings(self) -> list[str]:
        if self._etcd_may_stop or self._verdict in (_COMMIT, _OVERTAKEN):
            return []
        return [
            f"Do not reset {self._attempt.host} or delete its etcd data: it may be a voter that quorum needs.",
            "If the cluster has lost quorum, get the host's etcd to run again: its data is intact. Restart its kubelet,"
            f" after removing {kubelet.GUARD} if the host has rebooted.",
        ]

    def _done(self, name: str) -> bool:
        result = self._results.get(name)
        return result is not None and "changed" in result and not (result.get("skipped") or result.get("failed"))

    def _saw(self, name: str, key: str) -> Any:
        return self._results[name].get(key) if self._done(name) else None

    def _intended(self, step: str) -> bool:
        return step in (self._saw("fence", "intents") or [])
