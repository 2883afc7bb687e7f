"""How a restore has ended for one of its hosts. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._attempt.journal import Places
from ...module_utils._operations import restore
from ...module_utils._operations.restore import parts_of, plan_of, verdict_on
from ...module_utils._operations.step import Progress
from ...module_utils._rules import results
from ...module_utils._rules.attempt import COMMIT, REMOVE, REVERT
from ...module_utils._rules.decision import Verdict
from ...module_utils._rules.restoring import PREPARE, STOP, Unpacked, may_have_served
from .. import _surveyed
from .._outcome import (
    COMMITTED,
    KEPT,
    NEEDS_OPERATOR,
    REFUSED,
    RESIDUE,
    REVERTED,
    SKIPPED,
    UNCHANGED,
    Outcome,
    playbook_command,
)
from .._revert._ending import choice_of
from .._surveyed import Host
from .._table import names

_STALE = "Clients that have watched the restored cluster may miss changes now. Restart the Pods that watch the API."


def outcome_of(progress: Progress, error: Outcome, hosts: Sequence[Host]) -> Outcome:
    """`error` has the run's first, on whichever host."""
    case, verdict, part = progress.case, verdict_on(progress), progress.of(restore.LookAtRestore)
    known = replace(error, attempt=case.attempt.id, node_name=case.attempt.node_name, logs=part.logs if part else "")
    again = playbook_command("recover", **choice_of(case))
    if verdict is Verdict.WAIT:
        cause = f"Restore {case.attempt.id} is live. It is left to its own run."
        return replace(known, outcome=REFUSED if case.is_in_the_way else SKIPPED, cause=cause)
    if not (case.revisit or restore.BeginRestore in progress.taken):
        return error
    if not part:
        return _unseen(progress, known, again)
    if part.state == results.ABSENT and any(PREPARE in it.intents for it in parts_of(progress)):
        return known.for_audit(["whatever the restore has done to the host, since its journal is gone"])
    if part.state == results.ABSENT:
        return Outcome(UNCHANGED) if case.revisit else error
    if part.state in (results.COMMITTED, results.REVERTED):
        return (
            Outcome(UNCHANGED)
            if case.revisit
            else replace(known, outcome=part.state, summary="another run has ended it")
        )
    if verdict is Verdict.ROLL_FORWARD:
        return _kept(progress, known, again, hosts)
    if verdict is Verdict.ROLL_BACK:
        return _put_back(progress, known, again)
    if verdict is Verdict.NOTHING:
        return replace(known, outcome=KEPT, next_steps=[f"When you have looked, run: {again}"])
    return _undecided(progress, known)


def has_shown_other_data(progress: Progress) -> bool:
    """Whether this run has changed what the API serves, so that the kubelets must be restarted."""
    is_back = progress.of(restore.PutBack) and may_have_served(parts_of(progress))
    return bool(progress.of(restore.CloseRestore) or is_back)


def foreseen(progress: Progress, error: Outcome, hosts: Sequence[Host]) -> Outcome:
    """In check mode."""
    found = [it.ever(restore.ExamineBackup) for it in progress.together]
    if not (all(found) and (own := progress.ever(restore.ExamineBackup))):
        return error
    how = "make it a control plane" if plan_of(progress).is_blank else "stop its control plane, and start it again"
    members = [it for it in found if it]
    listed = ", ".join(it.member_name for it in members)
    planned = f"{how} with {_in_words(progress, own)}" + f", as one of the etcd members {listed}" * own.has_data
    return Outcome(UNCHANGED, planned=planned, warnings=[*own.warnings, *_differences(own, members, hosts)])


def _kept(progress: Progress, known: Outcome, again: str, hosts: Sequence[Host]) -> Outcome:
    if not (closed := progress.of(restore.CloseRestore)):
        left = ["the restore, which has committed, and is still to be closed", *_failures(progress)]
        return replace(known, outcome=RESIDUE, left=left, next_steps=[f"Mend what stood in the way, then run: {again}"])
    if closed.lacks:
        steps = ["If control planes are gone for good, restore again without them."]
        if plan_of(progress).is_blank:
            steps.append("Once it serves, run on it: kubeadm init phase kubelet-finalize all")
        ended = replace(known, cause="\n".join(closed.lacks)).for_audit(
            ["the restored control plane, which does not serve"]
        )
        return replace(ended, next_steps=[*ended.next_steps, *steps])
    own, aside = progress.ever(restore.UnpackBackup), Places(known.attempt).aside
    done = [f"restored {_in_words(progress, own)}", f"moved any earlier data and keys to {aside}"]
    done += [f"left the earlier data in {folder}, for lack of room" for folder in closed.left_in_place]
    ended = Outcome(
        COMMITTED, attempt=known.attempt, node_name=known.node_name, summary="it serves the backup", done=done
    )
    if not own:
        return replace(ended, next_steps=[f"To see which Nodes came or went, run: {playbook_command('audit')}"])
    members = [found for it in progress.together if (found := it.ever(restore.UnpackBackup))]
    steps = [*_differences(own, members, hosts)]
    steps += [f"The backup has an unfinished attempt. Run: {playbook_command('recover')}"] * own.has_attempts
    return replace(ended, next_steps=steps, warnings=own.warnings)


def _put_back(progress: Progress, known: Outcome, again: str) -> Outcome:
    back, looked, parts = progress.of(restore.PutBack), progress.of(restore.AwaitEarlier), parts_of(progress)
    if not back or back.residue:
        left = [*_failures(progress), *(back.residue if back else ["the restored data and keys"])]
        return replace(known, outcome=RESIDUE, left=left, next_steps=[f"Mend what stood in the way, then run: {again}"])
    has_stopped = STOP in progress.require(restore.LookAtRestore).intents
    undone = "put back its data, files and services" if has_stopped else "took the prepared data away"
    known = replace(known, undone=[undone], never_undone=[*back.never_undone, *[_STALE] * may_have_served(parts)])
    if lacks := looked.lacks if looked else _failures(progress):
        return known.for_audit([f"the earlier cluster, which has its data and keys, but does not serve: {lacks[0]}"])
    return replace(known, outcome=REVERTED)


def _unseen(progress: Progress, known: Outcome, again: str) -> Outcome:
    case, verdict = progress.case, verdict_on(progress)
    fate = {Verdict.ROLL_BACK: "is to be rolled back", Verdict.ROLL_FORWARD: "has committed"}.get(verdict)
    reasons = filter(None, (case.out_of_reach, *(error for it in progress.together for error in _watch_errors(it))))
    return replace(
        known,
        outcome=RESIDUE if fate else NEEDS_OPERATOR,
        left=[f"its part of the restore, which {fate or 'is undecided'}", *reasons, *_failures(progress)],
        next_steps=[f"Boot {case.name}, or mend the connection to it.", f"Then run: {again}"],
    )


def _undecided(progress: Progress, known: Outcome) -> Outcome:
    keep, undo = (playbook_command("recover", cleanjoin_in_use=it) for it in (COMMIT, REVERT))
    steps = [f"To go on with the restored cluster, run: {keep}", f"To bring back what was there before, run: {undo}"]
    why = "the restored cluster has started, and may be in use"
    if verdict_on(progress) is Verdict.UNKNOWN:
        why = "it cannot be decided without the other control planes"
        steps = [
            f"Boot those, and run: {playbook_command('recover')}",
            "Or choose, and leave out any that are gone for good, as with -e 'cleanjoin_hosts=all,!HOST'.",
            *steps,
        ]
    cause = known.cause or f"Restore {known.attempt} is unfinished."
    return replace(known, outcome=NEEDS_OPERATOR, cause=cause, left=[f"the restore, since {why}"], next_steps=steps)


def _differences(backup: Unpacked, members: Sequence[Unpacked], hosts: Sequence[Host]) -> Iterator[str]:
    """With no cluster to ask, the inventory's hosts stand for its Nodes."""
    if not backup.has_data:
        yield "The data of the external etcd is left as it is. It is not compared with the backup, nor with its keys."
        return
    cluster = _surveyed.cluster_of(hosts)
    nodes = {it["name"] for it in cluster["nodes"]} if cluster else set()
    nodes |= {it.kubelet_name for it in hosts if it.facts and it.facts["authorities"] and not cluster}
    nodes |= {it.node_name for it in hosts if it.is_control_plane and it.selected and it.is_blank}
    if new := sorted(nodes.difference(backup.nodes)):
        yield f"The backup lacks the Nodes {names(new)}. They register anew, without your labels and taints."
    if gone := sorted(set(backup.nodes).difference(nodes)):
        since = "which have left since" if cluster else "whose hosts this run has not seen"
        yield (
            f"The backup brings back the Nodes {names(gone)}, {since}. Take out those that are gone for good,"
            f" with `kubectl delete node` or: {playbook_command(REMOVE, cleanjoin_hosts='HOSTS')}"
        )
    if came := [it.member_name for it in members if it.peer_url not in backup.peer_urls]:
        yield f"The backup lacks the etcd members {', '.join(came)}. They are members all the same."
    if went := [url for url in backup.peer_urls if url not in (it.peer_url for it in members)]:
        yield f"The backup's etcd members at {', '.join(went)} are dropped. Never start them from their old disks."


def _in_words(progress: Progress, backup: Unpacked | None) -> str:
    details = [it for it in (backup.made, f"revision {backup.revision}" * backup.has_data) if it] if backup else []
    return plan_of(progress).backup + (f" ({', '.join(details)})" if details else "")


def _failures(progress: Progress) -> list[str]:
    return [f"{progress.taken[step].task}: {error}" for step, error in progress.errors.items()]


def _watch_errors(progress: Progress) -> list[str]:
    watched = progress.taken.get(restore.WatchRestore)
    return [f"{progress.case.name} could not be watched: {watched.error}"] if watched and not watched.result else []
