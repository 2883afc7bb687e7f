"""How a pass through the undo path has ended: the outcome, what is left, and what to do about it. No I/O."""

from __future__ import annotations

from typing import Any

from ...module_utils._attempt import journal
from ...module_utils._attempt.model import BOOTSTRAP, SNAP, WORKER
from .._outcome import (
    COMMITTED,
    KEPT,
    NEEDS_OPERATOR,
    REFUSED,
    RESIDUE,
    REVERTED,
    SKIPPED,
    Outcome,
    error_of,
    playbook_command,
    recover_command,
)
from ._undo import ABORT, COMMIT, OVERTAKEN, UNKNOWN, WATCHES, Undo

_DEEDS = {
    "revive": "started the host's etcd again, for quorum",
    "remove_member": "removed the etcd member",
    "stop": "stopped the kubelet and its Pods",
    "revoke": "revoked the credentials",
    "delete_node": "deleted the Node and what it left",
    "leave": "had the snap remove its own member",
    "restore": "restored files and services",
}


def outcome_of(undo: Undo, cause: str, failed_task: str, earlier: Outcome | None = None) -> Outcome:
    """`earlier` is the outcome of the pass before."""
    case, attempt = undo.case, undo.case.attempt
    known: dict[str, Any] = {"cause": cause, "failed_task": failed_task, "node_name": attempt.node_name}
    if undo.state == journal.ABSENT and not case.recorded:
        return Outcome(REFUSED, **known)
    known.update(attempt=attempt.id, logs=undo.saw("fence", "logs") or (earlier.logs if earlier else ""))
    if undo.is_live:
        if undo.saw("fence", "live") and (doubt := _why_unwatched(undo)):
            return Outcome(REFUSED, **{**known, "cause": f"Attempt {attempt.id} may be live. {doubt}"})
        known["cause"] = f"Attempt {attempt.id} is live. It is left to its own run, with any member or Node of it."
        return Outcome(case.if_live, **known)
    if case.recorded and not earlier and not undo.state and undo.saw("abort", "recorded") is False:
        return Outcome(SKIPPED, **{**known, "cause": f"Another run has finished attempt {attempt.id} meanwhile."})
    again = recover_command(attempt.host if case.is_stray else case.name)
    if case.is_stray:
        again += f", with an inventory that has {attempt.host}"
    if case.keep:
        return Outcome(KEPT, next_steps=[f"When you have looked, run: {again}"], **known)

    deeds = [deed for name, deed in _DEEDS.items() if undo.saw(name, "changed")]
    known["undone"] = list(dict.fromkeys([*(earlier.undone if earlier else []), *deeds]))
    stays = [item for name in ("revoke", "restore") for item in undo.saw(name, "never_undone") or []]
    known["never_undone"] = stays or (earlier.never_undone if earlier else [])
    state = undo.saw("close", "state") or undo.state
    if state == journal.REVERTED and not undo.due()["find_helper"]:  # by another run, or by a step whose reply was lost
        return Outcome(REVERTED, **known)
    left = _left(undo)
    if late := undo.saw("fence", "late"):
        left.append(f"{', '.join(late)} and any member or Node, which came after another run had reverted the attempt")
        return Outcome(NEEDS_OPERATOR, left=left, next_steps=[f"Look with {playbook_command('audit')}"], **known)
    if state == journal.COMMITTED and not (case.revisit and left):
        return Outcome(COMMITTED, left=left, **known)
    if state == journal.ABANDONED or undo.done("abandon") or (undo.verdict == OVERTAKEN and undo.done("close_record")):
        steps = ["The attempt is closed. Check that the host and what is left are as you want them."]
        left = left or ["the Node and any etcd member of a host that was reset after it had committed"]
        return Outcome(NEEDS_OPERATOR, left=left, next_steps=steps, **known)
    if not left:
        return Outcome(REVERTED, **known)
    is_stuck = undo.verdict == UNKNOWN or (undo.verdict == ABORT and not undo.etcd_may_stop)
    return Outcome(NEEDS_OPERATOR if is_stuck else RESIDUE, left=left, next_steps=_next_steps(undo, again), **known)


def _why_unwatched(undo: Undo) -> str:
    watches = (undo.results.get(name, {}) for name in WATCHES)
    errors = [error_of(result) for result in watches if result.get("failed")]
    has_no_helper = undo.case.attempt.kind != BOOTSTRAP and not errors and not undo.done("watch_again")
    return "No control plane can be asked for its lease." if has_no_helper else " ".join(errors)


def _left(undo: Undo) -> list[str]:
    attempt, verdict = undo.case.attempt, undo.verdict
    left = [undo.saw("fence", "doubt"), undo.case.out_of_reach]
    if attempt.kind != BOOTSTRAP and undo.due()["find_helper"]:
        left.append(undo.helper["problem"])
    is_restored = undo.done("restore") or undo.state == journal.REVERTED
    # An undo that failed has left nothing if the fresh looks that follow it find nothing.
    if not (undo.due()["cluster_is_clean"] and is_restored):
        left += undo.failures
    left += (undo.saw("release", "residue") or []) + (undo.saw("restore", "residue") or [])
    if verdict == OVERTAKEN:
        member = undo.saw("abort", "member_id")
        what = f"the host, its Node and etcd member {member}" if member else "the host and its Node"
        left.append(f"{what}, since {undo.overtaken or undo.saw('abort', 'overtaken')}")
    elif undo.state == journal.ABSENT:
        left.append("whatever the attempt has done to the host, since its journal is gone")
    elif verdict == COMMIT and not undo.state and undo.done("close_record"):
        left.append("the host as it was when it joined, though it has no Node or etcd member any more")
    elif verdict == COMMIT and not undo.state:
        left.append("the host's journal, which is still to be closed: the attempt has committed, and the host stays")
    elif verdict != COMMIT and not is_restored:
        keys = "its kubelet's key" if attempt.kind == WORKER else "the cluster's CA keys"
        left.append(f"the host is not restored, and may still hold {keys}")
    return [item for item in left if item]


def _next_steps(undo: Undo, again: str) -> list[str]:
    host = undo.case.attempt.host
    if undo.state == journal.ABSENT and undo.due()["cluster_is_clean"]:
        by_hand = "remove the snap, and install it anew" if undo.case.attempt.distribution == SNAP else journal.BY_HAND
        return [f"The cluster is clean. Unless {host} is blank, {by_hand}."]
    if undo.verdict == COMMIT and not undo.state and undo.done("close_record"):
        return [f"The cluster is clean. Wipe {host} before it is used again."]
    steps = []
    if not undo.etcd_may_stop and undo.verdict not in (COMMIT, OVERTAKEN):
        steps.append(f"Do not reset {host} or delete its etcd data: it may be a voter that quorum needs.")
    if undo.state:
        return [*steps, f"Mend what stood in the way, then run: {again}"]
    if undo.verdict == COMMIT:
        steps.append(f"If {host} is gone for good, run cleanjoin.k8s.remove for it.")
    return [*steps, f"Boot {host}, or mend the connection to it.", f"Then run: {again}"]
