"""The undo path's rules for a departure. What aborts a join is what its commit asks for. No I/O."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...module_utils._attempt import journal, model
from ...module_utils._attempt.model import CLEANUP, CONTROL_PLANE, RECONCILE, WORKER, Leaver, Seen
from .._outcome import (
    COMMITTED,
    NEEDS_OPERATOR,
    REFUSED,
    RESIDUE,
    REVERTED,
    SKIPPED,
    Outcome,
    playbook_command,
)
from ._ending import as_observed, in_use
from ._undo import Undo


class Departing(Undo):
    def due(self) -> dict[str, Any]:
        # Until `take_over` has run or been skipped, its result is that of an earlier pass or attempt.
        is_kept = self._seen.is_set_up_anew or self.saw("abort", "overtaken") or self.is_held
        may_go_on = self.done("abort") and not is_kept
        in_cluster = may_go_on and not self.overtaken
        is_to_leave = in_cluster and self.has_committed
        # Only the host can say that it has not been set up anew.
        is_in_doubt = self.case.revisit and self.results.get("take_over", {}).get("failed")
        leaves = is_to_leave and not is_in_doubt and (self.done("drain_again") or not self.use)
        has_journal = self.state == journal.OPEN or bool(self.saw("take_over", "changed"))
        in_snap = bool(self.leaver.snap_member)
        needs_etcd = self.state == journal.OPEN and self._seen.peer_url and not self._intended("stop")
        # A host that is to stay may have a journal, by which a later run would clean it.
        is_let_go = bool(self.overtaken) and (self.done("spare") or not (self.state or self.is_to_stay))
        return {
            **super().due(),
            **dict.fromkeys(("commit_in_use", "finish_commit", "close"), False),
            "revive": bool(needs_etcd) and self._wanted and not (self._seen.is_set_up_anew or self.helper["name"]),
            "take_over": may_go_on and self.has_committed and self.state == journal.ABSENT and self.leaver.cleans_host,
            "spare": bool(self.overtaken or self.use) and bool(self.state),
            "drain_again": is_to_leave and not is_in_doubt and bool(self.use),
            "close_record": is_let_go and self.done("abort"),
            "abandon": is_let_go and has_journal,
            "withdraw": leaves and has_journal and self._attempt.kind == CONTROL_PLANE,
            "remove_member": leaves and self._owns_member,
            "stop": leaves and has_journal and self.etcd_may_stop,
            "revoke": leaves or (in_cluster and not self.has_committed),
            "find_node": leaves and self.etcd_may_stop,
            "delete_node": leaves and bool(self.saw("find_node", "name")),
            "leave": leaves and in_snap and self.etcd_may_stop and (self.done("stop") or not has_journal),
            "release": leaves or (in_cluster and not self.has_committed),
            "restore": leaves and self.done("stop") and (self.done("leave") or not in_snap),
            # Until the host has a journal, only the record says to clean it. A later run does not wait for ever.
            "keeps_record": leaves and self.leaver.cleans_host and not (has_journal or self.case.revisit),
            "has_joined": self.is_to_stay and not self.saw("spare", "lacks"),
        }

    @property
    def is_held(self) -> bool:
        """It is in use, and the operator has not said that it is to leave all the same."""
        return bool(self.use) and self.case.if_in_use != model.COMMIT

    @property
    def is_to_stay(self) -> bool:
        return bool(self.use) and self.case.if_in_use == model.REVERT

    @property
    def has_committed(self) -> bool:
        """A journal is written only after the commit."""
        return bool(self.saw("abort", "committed")) or self.state in (journal.OPEN, journal.REVERTED)

    @property
    def leaver(self) -> Leaver:
        return Leaver(**(self.saw("abort", "leaver") or self.case.leaver))

    @property
    def overtaken(self) -> str:
        found = next(filter(None, (self.saw(name, "overtaken") for name in ("fence", "abort", "take_over"))), "")
        return str(found or (self.use if self.is_to_stay else ""))

    @property
    def etcd_may_stop(self) -> bool:
        return self.done("remove_member") if self._owns_member else self.done("abort")

    @property
    def _seen(self) -> Seen:
        """It has no journal until it has committed, and `take_over` then checks the host."""
        return replace(super()._seen, is_unseen=self.case.revisit and not self.state)

    @property
    def _wanted(self) -> bool:
        if self.case.revisit:
            return not self.is_live and (self.case.recorded or self.state == journal.OPEN)
        return bool(self.results.get("claim"))


def outcome_of(undo: Departing, cause: str, failed_task: str, earlier: Outcome | None = None) -> Outcome:
    case, attempt = undo.case, undo.case.attempt
    known: dict[str, Any] = {"cause": cause, "failed_task": failed_task, "attempt": attempt.id}
    known["node_name"] = "" if attempt.departure == RECONCILE else attempt.node_name
    if undo.is_live:
        return Outcome(case.if_live, **{**known, "cause": f"Attempt {attempt.id} is live. It is left to its own run."})
    known["undone"] = list(dict.fromkeys([*(earlier.undone if earlier else []), *_deeds(undo)]))
    known["never_undone"] = undo.saw("restore", "never_undone") or (earlier.never_undone if earlier else [])
    again = playbook_command(attempt.departure, cleanjoin_hosts=case.name)
    again = playbook_command("recover") if case.is_stray else again
    # The record may be gone: closed by another run, by a step whose reply was lost, or in the pass before.
    was_committed = case.leaver if case.revisit else not cause or (earlier and earlier.summary and not earlier.cause)
    has_committed = bool(undo.has_committed or was_committed)
    on_host = _left_of_host(undo, has_committed)
    left = _failures(undo, on_host)

    if undo.is_to_stay and undo.done("close_record") and not left:
        lacks = [*(undo.saw("spare", "lacks") or []), *undo.saw("close_record", "lacks")]
        return as_observed(_stays(known), lacks)
    if undo.use and not (undo.done("drain_again") or undo.due()["close_record"]):
        return in_use(undo, left, known)
    if undo.overtaken:
        left.append(f"all that had not yet gone, since {undo.overtaken}")
        left.append(f"any cordon, and any manifests that were moved to {journal.Places(attempt.id).aside}")
        return Outcome(NEEDS_OPERATOR, left=left, next_steps=[f"Look with {playbook_command('audit')}"], **known)
    if not (case.revisit or undo.results.get("claim")):
        return Outcome(REFUSED, **known)
    if not undo.done("abort") and undo.due()["find_helper"]:
        steps = [f"Do not reset {attempt.host}: its etcd may still be a voter. Mend the cluster, then run: {again}"]
        return Outcome(NEEDS_OPERATOR, left=left or ["the attempt's record"], next_steps=steps, **known)
    if not has_committed:
        return _of_abort(undo, left, again, known)

    left += on_host
    if successor := undo.saw("release", "overtaken"):
        left.append(successor)
    known.update(cause="", failed_task="")
    if left:
        return Outcome(
            RESIDUE, summary="it has not wholly left", left=left, next_steps=[f"Run again: {again}"], **known
        )
    if undo.leaver.host_is_unseen:
        keys = "its kubelet's key" if attempt.kind == WORKER else "the cluster's CA keys and data"
        known["left"] = [f"the host, which could not be reached, and may still hold {keys}"]
        known["next_steps"] = [f"Wipe it. If it boots as it is, its Node comes back: then run {again}"]
    if attempt.departure == CLEANUP:
        return Outcome(REVERTED, summary="its failed join is undone", **known)
    return Outcome(COMMITTED, summary="it has left the cluster", **known)


def _of_abort(undo: Departing, left: list[str], again: str, known: dict[str, Any]) -> Outcome:
    if left:
        return Outcome(RESIDUE, left=left, next_steps=[f"Mend what stood in the way, then run: {again}"], **known)
    if undo.case.revisit and not undo.saw("abort", "recorded"):
        return Outcome(SKIPPED, **{**known, "cause": f"Another run has finished attempt {known['attempt']} meanwhile."})
    may_have_drained = undo.case.revisit or known["undone"] or undo.results.get("drain", {}).get("failed")
    if not may_have_drained:
        return Outcome(REFUSED, **known)
    return _stays(known)


def _stays(known: dict[str, Any]) -> Outcome:
    return Outcome(REVERTED, summary="it stays in the cluster", **{**known, "never_undone": ["any evictions"]})


def _failures(undo: Departing, on_host: list[str]) -> list[str]:
    """An undo that failed has left nothing if the fresh looks that follow it find nothing."""
    left = [undo.helper["problem"]] if undo.due()["find_helper"] and undo.helper["problem"] else []
    if not undo.due()["cluster_is_clean"] or on_host:
        left += undo.failures
    return left + (undo.saw("release", "residue") or [])


def _left_of_host(undo: Departing, has_committed: bool) -> list[str]:
    is_due = undo.state == journal.OPEN or (has_committed and undo.leaver.cleans_host)
    if undo.done("restore") or undo.state == journal.REVERTED or not is_due:
        return list(undo.saw("restore", "residue") or [])
    return ["the host is not cleaned"]


def _deeds(undo: Departing) -> list[str]:
    attempt, evicted = undo.case.attempt, undo.saw("drain", "evicted") or undo.saw("drain_again", "evicted")
    deeds = {
        "revive": "started the host's etcd again, for quorum",
        **dict.fromkeys(("drain", "drain_again"), f"cordoned the Node, and evicted {', '.join(evicted or ['no Pod'])}"),
        "remove_member": f"removed etcd member {undo.saw('abort', 'member_id')}",
        "stop": "stopped the kubelet and its Pods",
        "revoke": "uncordoned the Node",
        "delete_node": f"deleted Node {attempt.node_name} and what it left",
        "leave": f"had the snap remove its member {undo.leaver.snap_member}",
        "restore": f"moved {attempt.distribution}'s files and data to {journal.Places(attempt.id).aside}",
    }
    return [deed for name, deed in deeds.items() if undo.saw(name, "changed")]
