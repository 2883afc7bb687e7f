"""How a try to finish a join has ended: the outcome, what is left, and what to do about it. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._distributions import choice as distributions
from ...module_utils._operations import commit, join, look
from ...module_utils._operations.commit import Abandon, Close, CloseRecord, Spare
from ...module_utils._operations.join import Release, Restore
from ...module_utils._operations.look import Situation
from ...module_utils._operations.step import Progress, Step
from ...module_utils._rules import results
from ...module_utils._rules.attempt import BOOTSTRAP, COMMIT, REFUSE, REVERT, WORKER
from ...module_utils._rules.decision import Case, Verdict, has_begun
from .._outcome import (
    COMMITTED,
    KEPT,
    NEEDS_OPERATOR,
    REFUSED,
    RESIDUE,
    REVERTED,
    SKIPPED,
    Outcome,
    playbook_command,
    recover_command,
)

RESTARTED = "started the host's etcd again, for quorum"
_UNDONE: Mapping[type[Step[Any]], str] = {
    join.RemoveMember: "removed the etcd member",
    join.Stop: "stopped the kubelet and its Pods",
    join.Revoke: "revoked the credentials",
    join.DeleteNode: "deleted the Node and what it left",
    Release: "had the snap remove its own member",
    Restore: "restored files and services",
}
_MOST_TRIES = 3  # as in finish.yml


def outcome_of(now: Situation, so_far: Outcome) -> Outcome:
    """`so_far` has the first error and, after an earlier try, what that has undone."""
    progress, case, attempt, host = now.progress, now.case, now.attempt, now.host
    if not has_begun(case, host):
        return replace(so_far, outcome=REFUSED, node_name=attempt.node_name)
    known = replace(so_far, attempt=attempt.id, node_name=attempt.node_name, logs=host.logs or so_far.logs)
    if now.verdict is Verdict.WAIT:
        if not look.was_seen_live(progress) and (doubt := _why_unwatched(progress)):
            return replace(known, outcome=REFUSED, cause=f"Attempt {attempt.id} may be live. {doubt}")
        cause = f"Attempt {attempt.id} is live. It is left to its own run, with any member or Node of it."
        return replace(known, outcome=REFUSED if case.is_in_the_way else SKIPPED, cause=cause)
    has_gone = now.cluster.is_known and not now.cluster.recorded
    if case.recorded and has_gone and not host.state and progress.try_number == 1:
        return replace(known, outcome=SKIPPED, cause=f"Another run has finished attempt {attempt.id} meanwhile.")
    again = recover_command(attempt.host if case.has_no_host else case.name, **choice_of(case))
    if case.has_no_host:
        again += f", with an inventory that has {attempt.host}"
    if case.keep:
        return replace(known, outcome=KEPT, next_steps=[f"When you have looked, run: {again}"])

    never_undone = [item for it in (progress.of(join.Revoke), progress.of(Restore)) if it for item in it.never_undone]
    known = replace(
        known.with_more(changes(progress, {look.RestartEtcd: RESTARTED}), undone=changes(progress, _UNDONE)),
        never_undone=never_undone or known.never_undone,
    )
    if host.state == results.REVERTED and not _needs_the_cluster(now):  # by another run, or its reply was lost
        return replace(known, outcome=REVERTED)
    left, is_superseded = _left(now), now.verdict is Verdict.SUPERSEDED
    if host.late:
        left.append(
            f"{', '.join(host.late)} and any member or Node, which came after another run had reverted the attempt"
        )
        return known.for_audit(left)
    if has_gone and host.state == results.ABSENT and CloseRecord in progress.taken and now.takes_away:
        left.append("the host, its Node and any etcd member, which an earlier try has found are to stay")
        return known.for_audit(left)
    if now.verdict is Verdict.IN_USE and not commit.has_committed(now):
        return in_use(now, [*lacks_of(progress, Spare), *failures(now)], known)
    is_closed = progress.of(CloseRecord) or attempt.kind == BOOTSTRAP
    is_let_stay = is_superseded and case.if_in_use == COMMIT and progress.of(Abandon)
    if is_closed and (progress.of(Close) or is_let_stay):
        return as_observed(replace(known, outcome=COMMITTED), lacks_of(progress, Close, Spare, CloseRecord))
    if host.state == results.ABANDONED or progress.of(Abandon) or (is_superseded and progress.of(CloseRecord)):
        steps = ["The attempt is closed. Check that the host and what is left are as you want them."]
        left = left or ["the Node and any etcd member of a host that was reset after it had committed"]
        return replace(known, outcome=NEEDS_OPERATOR, left=left, next_steps=steps)
    if not left:
        return replace(known, outcome=REVERTED)
    goes_on = is_superseded or commit.has_committed(now) or (now.takes_away and join.etcd_may_stop(now))
    return replace(known, outcome=RESIDUE if goes_on else NEEDS_OPERATOR, left=left, next_steps=_next_steps(now, again))


def choice_of(case: Case) -> dict[str, str]:
    """For a command that tries again. Without it, that could take away what the operator has chosen to keep."""
    return {} if case.if_in_use == REFUSE else {"cleanjoin_in_use": case.if_in_use}


def is_worth_another_try(now: Situation) -> bool:
    """A second chooses another helper, and sees what has changed meanwhile. What the first has learnt earns a third."""
    progress = now.progress
    restarted, taken_over, released = progress.of(look.RestartEtcd), progress.of(look.TakeOver), progress.of(Release)
    # What fails these two would only fail them again.
    has_failed = bool(progress.errors.keys() - {look.DrainAgain, commit.CommitInUse}) or bool(_watch_errors(progress))
    has_no_record = now.cluster.is_known and not now.cluster.recorded
    may_have_committed = has_no_record and (results.GUARD_LIFTED in now.host.intents or now.use)
    lacks_helper = _needs_the_cluster(now) and not progress.helper
    is_unsettled = has_failed or lacks_helper or may_have_committed or (released and released.residue)
    has_news = (restarted and restarted.has_quorum) or (taken_over and taken_over.superseded)
    return bool(has_news or (is_unsettled and progress.try_number == 1)) and progress.try_number < _MOST_TRIES


def as_observed(ended: Outcome, lacks: Sequence[str]) -> Outcome:
    """`ended` says that the host is in the cluster, and `lacks` is what the fresh looks have missed of that."""
    if not lacks:
        return ended
    found = "; ".join(lacks)
    return replace(
        ended,
        outcome=NEEDS_OPERATOR,
        summary="",
        cause=ended.cause or f"The attempt is closed, but the host is not in the cluster as it should be: {found}.",
        left=[f"a host that is only partly in the cluster: {found}"],
        next_steps=[f"To see how to mend it, run: {playbook_command('audit')}"],
    )


def in_use(now: Situation, obstacles: Sequence[str], known: Outcome) -> Outcome:
    """`obstacles` have kept it from ending as cleanjoin_in_use asks."""
    case, attempt = now.case, now.attempt

    def command(choice: str) -> str:
        given = {"cleanjoin_in_use": choice}
        return playbook_command("recover", **given) if case.has_no_host else recover_command(case.name, **given)

    if attempt.departure:
        keep, take = command(REVERT), f"To drain it and take it out, run: {command(COMMIT)}"
    else:
        doomed = "its cluster and all in it" if attempt.kind == BOOTSTRAP else "its Node and Pods, with no drain"
        keep, take = command(COMMIT), f"To take away {doomed}, run: {command(REVERT)}"
    cause = known.cause or f"Attempt {attempt.id} is unfinished, and may be in use: {now.use}."
    left = [f"the unfinished attempt, since {now.use}", *filter(None, (case.out_of_reach, *obstacles))]
    steps = [f"To keep {attempt.host} as it is, run: {keep}", take]
    if case.has_no_host:
        steps.insert(0, f"Put {attempt.host} into the inventory and add --limit, or these act on all that is in use.")
    elif case.revisit and not now.host.state:
        mend = f"{case.name} could not be looked at. Mend its address or the connection."
        if case.if_in_use == REFUSE:  # Or this command would drop the operator's choice.
            effect = "finishes the removal" if attempt.departure else "undoes the join"
            mend += f" Unless it is then found in use, this {effect}: {recover_command(case.name)}"
        steps.insert(0, mend)
    return replace(known, outcome=NEEDS_OPERATOR, cause=cause, left=left, next_steps=steps)


def changes(progress: Progress, words: Mapping[type[Step[Any]], str]) -> list[str]:
    """The words for those of these steps that have changed something."""
    found = ((progress.of(step), its) for step, its in words.items())
    return [
        its for it, its in found if it and (it.was_on_the_roster if isinstance(it, results.Released) else it.changed)
    ]


def lacks_of(progress: Progress, *steps: type[Step[results.Checked]]) -> list[str]:
    return [*dict.fromkeys(lack for it in map(progress.of, steps) if it for lack in it.lacks)]


def residue_of(progress: Progress, *steps: type[Step[Any]]) -> list[str]:
    return [item for it in map(progress.of, steps) if it for item in it.residue]


def failures(now: Situation) -> list[str]:
    """That no helper was found is told by itself."""
    return [
        f'the step "{step.name.replace("_", " ")}" failed: {error}'
        for step, error in now.progress.errors.items()
        if now.progress.helper or not step.chooses_helper
    ]


def _needs_the_cluster(now: Situation) -> bool:
    return now.is_unfinished and now.attempt.kind != BOOTSTRAP


def _watch_errors(progress: Progress) -> list[str]:
    watches = (progress.taken[it] for it in (look.WatchHost, look.WatchLeaseAgain) if it in progress.taken)
    return [it.error for it in watches if not it.result]


def _why_unwatched(progress: Progress) -> str:
    errors = _watch_errors(progress)
    has_no_helper = progress.case.attempt.kind != BOOTSTRAP and not errors and not progress.ever(look.WatchLeaseAgain)
    return "No control plane can be asked for its lease." if has_no_helper else " ".join(errors)


def _left(now: Situation) -> list[str]:
    progress, state, has_committed = now.progress, now.host.state, commit.has_committed(now)
    left = [now.host.doubt, now.case.out_of_reach, progress.why_no_helper if _needs_the_cluster(now) else ""]
    is_restored = progress.of(Restore) or state == results.REVERTED
    # An undo that failed has left nothing if the fresh looks that follow it find nothing.
    if not (join.cluster_is_clean(progress) and is_restored):
        left += failures(now)
    left += residue_of(progress, Release, Restore)
    if now.verdict is Verdict.SUPERSEDED:
        member = now.cluster.member_id
        what = f"the host, its Node and etcd member {member}" if member else "the host and its Node"
        left.append(f"{what}, since {now.superseded}")
    elif has_committed and progress.of(Close):
        left.append("the attempt's record: it has committed, but the cluster could not be looked at afterwards")
    elif state == results.ABSENT:
        left.append("whatever the attempt has done to the host, since its journal is gone")
    elif has_committed and not state and progress.of(CloseRecord):
        left.append("the host as it was when it joined, though it has no Node or etcd member any more")
    elif has_committed and not state:
        left.append("the host's journal, which is still to be closed: the attempt has committed, and the host stays")
    elif has_committed and not progress.of(CloseRecord):
        left.append("the attempt, which has committed, and is still to be closed")
    elif not (has_committed or is_restored):
        keys = "its kubelet's key" if now.attempt.kind == WORKER else "the cluster's CA keys"
        left.append(f"the host is not restored, and may still hold {keys}")
    return [item for item in left if item]


def _next_steps(now: Situation, again: str) -> list[str]:
    name, state, has_committed = now.attempt.host, now.host.state, commit.has_committed(now)
    if state == results.ABSENT and join.cluster_is_clean(now.progress):
        by_hand = distributions.traits(now.attempt.distribution).reset_by_hand
        return [f"The cluster is clean. Unless {name} is blank, {by_hand}."]
    if has_committed and not state and now.progress.of(CloseRecord):
        return [f"The cluster is clean. Wipe {name} before it is used again."]
    steps = []
    if not (join.etcd_may_stop(now) or has_committed or now.verdict is Verdict.SUPERSEDED):
        steps.append(f"Do not reset {name} or delete its etcd data: it may be a voter that quorum needs.")
    if state:
        return [*steps, f"Mend what stood in the way, then run: {again}"]
    if has_committed:
        steps.append(f"If {name} is gone for good, run cleanjoin.k8s.remove for it.")
    return [*steps, f"Boot {name}, or mend the connection to it.", f"Then run: {again}"]
