"""How a try to finish a departure has ended. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Optional

from ...module_utils._attempt.journal import Places
from ...module_utils._operations import join, leave, look
from ...module_utils._operations.commit import CloseRecord, Spare
from ...module_utils._operations.join import Release, Restore
from ...module_utils._operations.look import Situation
from ...module_utils._operations.step import FORWARD, Progress
from ...module_utils._rules import results
from ...module_utils._rules.attempt import CLEANUP, RECONCILE, WORKER, Leaver
from ...module_utils._rules.decision import Verdict, has_departed
from .._outcome import (
    COMMITTED,
    NEEDS_OPERATOR,
    REFUSED,
    RESIDUE,
    REVERTED,
    SKIPPED,
    UNCHANGED,
    Outcome,
    playbook_command,
    recover_command,
)
from .._repairs import _wiping
from ._ending import RESTARTED, as_observed, changes, choice_of, failures, in_use, lacks_of, residue_of


def first_error(progress: Progress) -> Outcome:
    """Of its steps forward, none of which fails its task."""
    failed = (it for it in progress.taken.values() if it.try_number == FORWARD and not it.result)
    if found := next(failed, None) if not progress.case.revisit else None:
        return Outcome(REFUSED, found.error, failed_task=found.task)
    is_done = progress.case.revisit or progress.ever(leave.CommitDeparture) or progress.ever(leave.Examine)
    return Outcome(REFUSED, "" if is_done else progress.why_no_helper or "A task failed; see Ansible's output.")


def foreseen(progress: Progress) -> Outcome:
    """In check mode."""
    examined, case = progress.of(leave.Examine), progress.case
    if not examined:
        return replace(first_error(progress), failed_task="")
    pods = ", ".join(examined.pods)
    fate = "to evict" if case.leaver and case.leaver.drains else "that go with the Node"
    return Outcome(UNCHANGED, planned=case.planned + (pods and f". The Pods {fate}: {pods}"))


@dataclass(frozen=True)
class Findings:
    """Of all tries so far. One may close the record and the journal, and the next then cannot see this."""

    has_committed: bool = False
    leaver: Optional[Leaver] = None
    was_recorded: bool = False
    superseded: str = ""

    def and_now(self, now: Situation) -> Findings:
        return Findings(
            self.has_committed or bool(now.committed_leaver) or has_departed(now.host, now.cluster),
            now.committed_leaver or self.leaver,
            self.was_recorded or now.cluster.recorded,
            "" if now.takes_away else self.superseded or now.superseded,
        )


def outcome_of(now: Situation, so_far: Outcome, found: Findings) -> Outcome:
    progress, case, attempt = now.progress, now.case, now.attempt
    known = replace(so_far, attempt=attempt.id, node_name="" if attempt.departure == RECONCILE else attempt.node_name)
    if now.verdict is Verdict.WAIT:
        cause = f"Attempt {attempt.id} is live. It is left to its own run."
        return replace(known, outcome=REFUSED if case.is_in_the_way else SKIPPED, cause=cause)
    restored, released = progress.of(Restore), progress.ever(Release)
    known = replace(_with_changes(now, known), never_undone=(restored and restored.never_undone) or known.never_undone)
    choice = choice_of(case) if case.revisit else {}
    anew = playbook_command("recover", **choice)
    anew = anew if case.has_no_host else playbook_command(attempt.departure, cleanjoin_hosts=case.name)
    again = recover_command(case.name, **choice) if choice and not case.has_no_host else anew
    on_host = _left_of_host(now, found.leaver)
    left = [progress.why_no_helper] if now.is_unfinished and not progress.helper else []
    # An undo that failed has left nothing if the fresh looks that follow it find nothing.
    left += failures(now) if on_host or not join.cluster_is_clean(progress) else []
    left += residue_of(progress, Release)

    if now.is_to_stay and progress.of(CloseRecord) and not left:
        return as_observed(_stays(known), lacks_of(progress, Spare, CloseRecord))
    if now.use and not (progress.of(look.DrainAgain) or progress.has_tried(CloseRecord)):
        return in_use(now, left, known)
    needs_the_cluster = now.is_unfinished and not now.cluster.is_known
    if now.superseded or (found.superseded and not needs_the_cluster):
        left.append(f"all that had not yet gone, since {found.superseded}")
        left.append(f"any cordon, and any manifests that were moved to {Places(attempt.id).aside}")
        return known.for_audit(left)
    if not (case.revisit or case.has_begun):
        return replace(known, outcome=REFUSED)
    if needs_the_cluster:
        steps = [f"Do not reset {attempt.host}: its etcd may still be a voter. Mend the cluster, then run: {again}"]
        return replace(known, outcome=NEEDS_OPERATOR, left=left or ["the attempt's record"], next_steps=steps)
    if not found.has_committed:
        return _called_off(now, found, left, again, known)

    left += [*on_host, *([released.successor] if released and released.successor else [])]
    known = replace(known, cause="", failed_task="")
    if left:
        summary, steps = "it has not wholly left", [f"Run again: {again}"]
        return replace(known, outcome=RESIDUE, summary=summary, left=left, next_steps=steps)
    if found.leaver and found.leaver.host_is_unseen:
        keys = "its kubelet's key" if attempt.kind == WORKER else "the cluster's CA keys and data"
        known = replace(
            known,
            left=[f"the host, which could not be reached, and may still hold {keys}"],
            next_steps=[f"Wipe it. If it boots as it is, its Node comes back: then run {anew}"],
        )
    if restored and restored.held:
        known = replace(known, next_steps=_wiping.about_what_is_held(restored.held))
    if attempt.departure == CLEANUP:
        return replace(known, outcome=REVERTED, summary="its failed join is undone")
    return replace(known, outcome=COMMITTED, summary="it has left the cluster")


def _called_off(now: Situation, found: Findings, left: list[str], again: str, known: Outcome) -> Outcome:
    if left:
        return replace(known, outcome=RESIDUE, left=left, next_steps=[f"Mend what stood in the way, then run: {again}"])
    if now.case.revisit and not found.was_recorded:
        return replace(known, outcome=SKIPPED, cause=f"Another run has finished attempt {known.attempt} meanwhile.")
    may_have_drained = now.case.revisit or known.done or known.undone or leave.Drain in now.progress.taken
    return _stays(known) if may_have_drained else replace(known, outcome=REFUSED)


def _stays(known: Outcome) -> Outcome:
    return replace(known, outcome=REVERTED, summary="it stays in the cluster", never_undone=["any evictions"])


def _left_of_host(now: Situation, committed: Leaver | None) -> list[str]:
    is_due = now.host.state == results.OPEN or (committed and committed.cleans_host)
    if now.progress.of(Restore) or now.host.state == results.REVERTED or not is_due:
        return residue_of(now.progress, Restore)
    return ["the host is not cleaned"]


def _with_changes(now: Situation, known: Outcome) -> Outcome:
    """What a cleanup takes away is a join undone."""
    progress, attempt = now.progress, now.attempt
    drains = filter(None, (progress.ever(leave.Drain), progress.of(look.DrainAgain)))
    done = [f"cordoned the Node, and evicted {', '.join(it.pods or ['no Pod'])}" for it in drains]
    done += changes(progress, {look.RestartEtcd: RESTARTED})
    cleaned = progress.of(Restore)
    is_wiped = bool(cleaned and not cleaned.residue) and now.leaver.wipes and join.cluster_is_clean(progress)
    removed = changes(
        progress,
        {
            join.RemoveMember: f"removed etcd member {now.cluster.member_id}",
            join.Stop: "stopped the kubelet and its Pods",
            join.DeleteNode: f"deleted Node {attempt.node_name} and what it left",
            Release: f"had the snap remove its member {now.leaver.snap_member}",
            Restore: _wiping.done(attempt, is_wiped, cleaned.wiped if cleaned else ()),
        },
    )
    undone = changes(progress, {join.Revoke: "uncordoned the Node"})
    if attempt.departure == CLEANUP:
        return known.with_more(done, [*undone, *removed])
    return known.with_more([*done, *removed], undone)
