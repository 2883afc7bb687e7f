"""How a pass through the undo path has ended: the outcome, what is left, and what to do about it. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._attempt import journal, model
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
from ._undo import ABORT, COMMIT, IN_USE, OVERTAKEN, UNKNOWN, WATCHES, Undo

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
    if not undo.has_begun:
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
    if undo.state == journal.REVERTED and not undo.due()["find_helper"]:  # by another run, or its reply was lost
        return Outcome(REVERTED, **known)
    left = _left(undo)
    if late := undo.saw("fence", "late"):
        left.append(f"{', '.join(late)} and any member or Node, which came after another run had reverted the attempt")
        return Outcome(NEEDS_OPERATOR, left=left, next_steps=[f"Look with {playbook_command('audit')}"], **known)
    if undo.verdict == IN_USE:
        return in_use(undo, [*(undo.saw("spare", "lacks") or []), *undo.failures], known)
    is_closed = undo.done("close_record") or attempt.kind == BOOTSTRAP
    is_let_stay = undo.verdict == OVERTAKEN and case.if_in_use == model.COMMIT and undo.done("abandon")
    if is_closed and (undo.done("close") or is_let_stay):
        looks = (undo.saw(name, "lacks") or [] for name in ("close", "spare", "close_record"))
        return as_observed(Outcome(COMMITTED, **known), [lack for lacks in looks for lack in lacks])
    is_abandoned = undo.state == journal.ABANDONED or undo.done("abandon")
    if is_abandoned or (undo.verdict == OVERTAKEN and undo.done("close_record")):
        steps = ["The attempt is closed. Check that the host and what is left are as you want them."]
        left = left or ["the Node and any etcd member of a host that was reset after it had committed"]
        return Outcome(NEEDS_OPERATOR, left=left, next_steps=steps, **known)
    if not left:
        return Outcome(REVERTED, **known)
    is_stuck = undo.verdict == UNKNOWN or (undo.verdict == ABORT and not undo.etcd_may_stop)
    return Outcome(NEEDS_OPERATOR if is_stuck else RESIDUE, left=left, next_steps=_next_steps(undo, again), **known)


def as_observed(ended: Outcome, lacks: Sequence[str]) -> Outcome:
    """`ended` says that the host is in the cluster, and `lacks` is what the fresh looks have missed of that."""
    if not lacks:
        return ended
    found = "; ".join(dict.fromkeys(lacks))
    return replace(
        ended,
        outcome=NEEDS_OPERATOR,
        summary="",
        cause=ended.cause or f"The attempt is closed, but the host is not in the cluster as it should be: {found}.",
        left=[f"a host that is only partly in the cluster: {found}"],
        next_steps=[f"To see how to mend it, run: {playbook_command('audit')}"],
    )


def in_use(undo: Undo, obstacles: Sequence[str], known: dict[str, Any]) -> Outcome:
    """`obstacles` have kept it from ending as cleanjoin_in_use asks."""
    case, attempt = undo.case, undo.case.attempt

    def command(choice: str) -> str:
        given = {"cleanjoin_in_use": choice}
        return playbook_command("recover", **given) if case.is_stray else recover_command(case.name, **given)

    if attempt.departure:
        keep, take = command(model.REVERT), f"To drain it and take it out, run: {command(model.COMMIT)}"
    else:
        doomed = "its cluster and all in it" if attempt.kind == BOOTSTRAP else "its Node and Pods, with no drain"
        keep, take = command(model.COMMIT), f"To take away {doomed}, run: {command(model.REVERT)}"
    cause = known["cause"] or f"Attempt {attempt.id} is unfinished, and may be in use: {undo.use}."
    left = [f"the unfinished attempt, since {undo.use}", *filter(None, (case.out_of_reach, *obstacles))]
    steps = [f"To keep {attempt.host} as it is, run: {keep}", take]
    if case.is_stray:
        steps.insert(0, f"Put {attempt.host} into the inventory and add --limit, or these act on all that is in use.")
    return Outcome(NEEDS_OPERATOR, left=left, next_steps=steps, **{**known, "cause": cause})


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
    elif verdict == COMMIT and undo.done("close"):
        left.append("the attempt's record: it has committed, but the cluster could not be looked at afterwards")
    elif undo.state == journal.ABSENT:
        left.append("whatever the attempt has done to the host, since its journal is gone")
    elif verdict == COMMIT and not undo.state and undo.done("close_record"):
        left.append("the host as it was when it joined, though it has no Node or etcd member any more")
    elif verdict == COMMIT and not undo.state:
        left.append("the host's journal, which is still to be closed: the attempt has committed, and the host stays")
    elif verdict == COMMIT and not undo.done("close_record"):
        left.append("the attempt, which has committed, and is still to be closed")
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
