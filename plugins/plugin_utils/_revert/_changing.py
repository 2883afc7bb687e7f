"""How a change to a running host has ended. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._attempt.journal import Places
from ...module_utils._operations import change, maintain, renew, update
from ...module_utils._operations.change import CloseChange
from ...module_utils._operations.look import Situation
from ...module_utils._operations.step import Progress
from ...module_utils._rules import results
from ...module_utils._rules.attempt import COMMIT, MAINTAIN, RECONFIGURE, REMOVE, RENEW, REVERT, UPGRADE
from ...module_utils._rules.decision import Verdict, has_begun
from ...module_utils._rules.update import ETCD, INSTALL_KUBEADM, INSTALL_KUBELET, KUBELET, UPDATE_CONTROL_PLANE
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
    recover_command,
)
from ._ending import choice_of, failures

_EVICTIONS, _TASKS = "any evictions", "whatever the reboot or your tasks have done"
_CHANGED = {RENEW: "certificates", RECONFIGURE: "files", UPGRADE: "programs and files"}


def foreseen(progress: Progress) -> Outcome:
    """In check mode."""
    examined = progress.of(change.ExamineChange)
    if progress.case.attempt.has_record and not examined:
        return Outcome(REFUSED, progress.errors.get(change.ExamineChange) or progress.why_no_helper)
    pods = ", ".join(examined.pods) if examined else ""
    return Outcome(UNCHANGED, planned=progress.case.planned + (pods and f". The Pods to evict: {pods}"))


def committed(progress: Progress) -> Outcome:
    attempt = progress.case.attempt
    known = Outcome(COMMITTED, attempt=attempt.id, node_name=attempt.node_name)
    return _as_observed(_committed(progress, known), _lacks(progress))


def outcome_of(now: Situation, so_far: Outcome) -> Outcome:
    """`so_far` has the first error and what an earlier try has found, which may have closed the record."""
    progress, case, attempt = now.progress, now.case, now.attempt
    if not has_begun(case, now.host):
        return replace(so_far, outcome=REFUSED, node_name=attempt.node_name)
    known = replace(so_far, attempt=attempt.id, node_name=attempt.node_name, logs=now.host.logs or so_far.logs)
    if now.verdict is Verdict.WAIT:
        cause = f"Attempt {attempt.id} may be live. It is left to its own run."
        return replace(known, outcome=REFUSED if case.is_in_the_way else SKIPPED, cause=cause)
    again = recover_command(attempt.host if case.has_no_host else case.name, **choice_of(case))
    if attempt.change == RECONFIGURE:  # Other hosts may have to be taken back.
        again = playbook_command("recover", **choice_of(case))
    again += f", with an inventory that has {attempt.host}" * case.has_no_host
    if case.keep:
        return replace(known, outcome=KEPT, next_steps=[f"When you have looked, run: {again}"])

    known = _with_changes(now, known)
    obstacles = [*failures(now), *filter(None, [case.out_of_reach, progress.why_no_helper * attempt.has_record])]
    if now.verdict is Verdict.IN_USE:
        return _in_use(now, known)
    if not change.is_over(now) and (attempt.change != MAINTAIN or _may_be_recorded(now)):
        return _unfinished(now, obstacles, again, known)
    if _may_be_recorded(now) and now.is_unfinished and not progress.of(CloseChange):
        left = ["the attempt's record, and any cordon or token of it", *obstacles]
        return replace(known, outcome=RESIDUE, left=left, next_steps=[f"When the cluster answers, run: {again}"])
    if now.superseded or now.host.state == results.ABANDONED:
        what = _CHANGED.get(attempt.change)
        earlier = [f"the earlier {what}, in {Places(attempt.id).aside}"] if what else []
        return known.for_audit([f"the host as it is, since {now.superseded or 'it has been set up anew'}", *earlier])
    if known.done:
        return _as_observed(_committed(progress, known), _lacks(progress))
    if not (case.revisit or known.undone or known.never_undone):
        return _as_observed(replace(known, outcome=REFUSED), _lacks(progress))
    if case.recorded and not (now.cluster.recorded or now.host.state == results.OPEN) and progress.try_number == 1:
        return replace(known, outcome=SKIPPED, cause=f"Another run has finished attempt {attempt.id} meanwhile.")
    summary = "it serves, but its maintenance may not be done" if _TASKS in known.never_undone else ""
    summary = "it is no longer in the cluster" if now.cluster.has_left else summary
    return _as_observed(replace(known, outcome=REVERTED, summary=summary), _lacks(progress))


def _may_be_recorded(now: Situation) -> bool:
    return now.attempt.has_record and (now.case.revisit or change.ClaimChange in now.progress.taken)


def _committed(progress: Progress, known: Outcome) -> Outcome:
    if progress.case.attempt.change == MAINTAIN:
        closed = progress.of(CloseChange)
        was_cordoned = closed and not closed.changed and progress.try_number <= 1
        summary = "it serves again" + ", and stays cordoned as it was" * bool(was_cordoned)
    elif progress.case.attempt.change == RENEW:
        summary = "its certificates are renewed"
    elif progress.case.attempt.change == RECONFIGURE:
        summary = "it runs the new configuration"
    elif (its := progress.case.update) and ETCD not in its.components:
        summary = f"it runs {its.version}"
    else:
        summary = "its etcd is up to date" if its else "it is upgraded"
    return replace(known, outcome=COMMITTED, summary=summary, done=_done(progress), undone=[], never_undone=[])


def _done(progress: Progress) -> list[str]:
    case, drained = progress.case, progress.ever(maintain.DrainHost)
    if case.attempt.change == RENEW:
        return [f"renewed {', '.join(case.renewal.certificates) if case.renewal else 'its certificates'}"]
    evicted = [f"evicted {', '.join(drained.pods)}"] if drained and drained.pods else []
    if case.attempt.change == MAINTAIN:
        return [*evicted, "rebooted it" if case.reboots else "ran its maintenance"]
    its, backup = case.update, progress.ever(update.BackUpFirst)
    if not its:
        return [f"changed its {_CHANGED[case.attempt.change]}"]
    written = progress.ever(update.UpdateControlPlane)
    names = [it for it in (*its.components, *its.certificates) if it == KUBELET or not written or written.changed]
    return [
        *([f"backed up to {backup.path}, since {its.point_of_no_return}"] if backup else []),
        *evicted,
        *([f"installed {', '.join(its.programs)} {its.version}"] if its.programs else []),
        *([f"updated {', '.join(names)}"] if names else []),
    ]


def _with_changes(now: Situation, known: Outcome) -> Outcome:
    progress, cluster = now.progress, now.cluster
    commits = (maintain.CommitMaintenance, renew.CommitRenewal, update.CommitUpdate)
    has_committed = cluster.committed or now.host.state == results.COMMITTED or any(map(progress.ever, commits))
    is_kept = progress.of(renew.KeepCertificates) or progress.of(update.KeepUpdate)
    if has_committed or (now.verdict is Verdict.ROLL_FORWARD and is_kept):
        return replace(known, done=_done(progress))
    is_put_back = progress.of(renew.PutBackCertificates) or progress.of(update.PutBackUpdate)
    if now.host.intents and (is_put_back or now.host.state == results.REVERTED):
        known = known.with_more([], [f"put the earlier {_CHANGED[now.attempt.change]} back"])
    closed = progress.of(CloseChange)
    may_have_drained = now.case.revisit and now.attempt.change in (MAINTAIN, UPGRADE)
    may_have_drained |= maintain.DrainHost in progress.taken
    lasting = [*known.never_undone, *[_EVICTIONS] * may_have_drained, *[_TASKS] * cluster.in_maintenance]
    known = known.with_more([], ["uncordoned the Node"] * bool(closed and closed.changed))
    return replace(known, never_undone=[*dict.fromkeys([*lasting, *_left_by_an_update(now)])])


def _left_by_an_update(now: Situation) -> list[str]:
    its, intents = now.case.update, now.host.intents
    restored, backup = now.progress.of(update.PutBackUpdate), now.progress.ever(update.BackUpFirst)
    found = [*restored.never_undone] if restored else []
    if its and its.by_tasks and {INSTALL_KUBEADM, INSTALL_KUBELET}.intersection(intents):
        found.append("whatever else your install tasks have done")
    if its and its.point_of_no_return and ETCD not in its.components and UPDATE_CONTROL_PLANE in intents:
        where = backup.first if backup else "The host's first backup for this release"
        found.append(f"whatever the new API server has stored. {where} is from before it")
    return found


def _unfinished(now: Situation, obstacles: Sequence[str], again: str, known: Outcome) -> Outcome:
    attempt = now.attempt
    steps = [f"Mend {attempt.host}, or the way to it. Then run: {again}"]
    if attempt.change == MAINTAIN and now.cluster.is_known:
        summary, left = "it stays cordoned", f"the cordon of Node {attempt.node_name}, until it is seen to serve"
    elif attempt.change == MAINTAIN:
        summary, left = "", "the attempt's record, and any cordon"
    else:
        summary, left = "", f"its {_CHANGED[attempt.change]}, as far as they are changed"
    if now.cluster.is_known and not now.case.has_no_host:
        steps.append(f"If it is gone for good, run: {playbook_command(REMOVE, cleanjoin_hosts=attempt.host)}")
    cause = known.cause or f"Attempt {attempt.id} of {attempt.change} is unfinished."
    return replace(
        known, outcome=NEEDS_OPERATOR, cause=cause, summary=summary, left=[left, *obstacles], next_steps=steps
    )


def _in_use(now: Situation, known: Outcome) -> Outcome:
    keep, take = (recover_command(now.case.name, cleanjoin_in_use=choice) for choice in (COMMIT, REVERT))
    return replace(
        known,
        outcome=NEEDS_OPERATOR,
        cause=known.cause or f"Attempt {now.attempt.id} is unfinished.",
        left=[f"its {_CHANGED[now.attempt.change]} as they are, since {now.use}"],
        next_steps=[f"To keep them, run: {keep}", f"To put the earlier ones back all the same, run: {take}"],
    )


def _lacks(progress: Progress) -> list[str]:
    looks = (it.result for it in progress.taken.values())
    return [lack for it in looks if isinstance(it, results.Checked) for lack in it.lacks]


def _as_observed(ended: Outcome, lacks: Sequence[str]) -> Outcome:
    if not lacks:
        return ended
    found = "; ".join(lacks)
    ended = replace(
        ended, summary="", cause=ended.cause or f"The attempt is closed, but the host does not serve: {found}"
    )
    return ended.for_audit([f"a host that does not serve as it should: {found}"])
