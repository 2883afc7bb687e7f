"""How a teardown has ended for one of its hosts. No I/O."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils._attempt.journal import Places
from ...module_utils._operations import teardown
from ...module_utils._operations.step import Progress
from ...module_utils._operations.teardown import part_of, plan_of, verdict_on
from ...module_utils._rules import results
from ...module_utils._rules.attempt import COMMIT, REVERT, TEARDOWN, WORKER
from ...module_utils._rules.decision import Verdict
from .._outcome import COMMITTED, NEEDS_OPERATOR, REFUSED, RESIDUE, REVERTED, SKIPPED, Outcome, playbook_command
from .._repairs import _wiping

_FORWARD = (teardown.BeginTeardown, teardown.EnterTeardown, teardown.CommitTeardown)
_RECOVER = playbook_command("recover")


def outcome_of(progress: Progress, operation: str) -> Outcome | None:
    """None for a host that was only asked what it knows."""
    case, verdict, part = progress.case, verdict_on(progress), part_of(progress)
    if not case.leaver:
        return None if case.revisit else _never_reached(progress, verdict)
    known = replace(_first_error(progress), attempt=case.attempt.id, node_name=case.attempt.node_name)
    if verdict is Verdict.WAIT:
        cause = f"Teardown {case.attempt.id} is live. It is left to its own run."
        return replace(known, outcome=REFUSED if operation == TEARDOWN else SKIPPED, cause=cause)
    if verdict is Verdict.REMOVE:
        return _taken_apart(progress, replace(known, cause="", failed_task=""))
    if verdict is Verdict.IN_USE:
        return _in_use(known)
    has_tried = case.revisit or any(map(progress.has_tried, _FORWARD))
    if not has_tried or part.state == results.ABSENT:
        return replace(known, attempt="", node_name="")
    return _called_off(progress, known) if verdict is Verdict.ROLL_BACK else _undecided(progress, known)


def _taken_apart(progress: Progress, known: Outcome) -> Outcome:
    case, part = progress.case, part_of(progress)
    stopped, cleaned = progress.of(teardown.StopWorkloads), progress.of(teardown.CleanHost)
    if part.state == results.ABSENT:
        return known.for_audit(["all that it has of the cluster, since the teardown's journal is gone from it"])
    if part.state == results.ABANDONED or (stopped and stopped.superseded):
        aside = f"any keys and data that were moved to {Places(case.attempt.id).aside}"
        return known.for_audit([f"the host as it is, since {case.attempt.distribution} has set it up anew", aside])
    done = ["stopped the kubelet and its Pods"] * bool(progress.of(teardown.StopHost))
    if part.state != results.REVERTED and (not cleaned or cleaned.residue):
        left = [*_failures(progress), *(cleaned.residue if cleaned else ["the host is not cleaned"])]
        steps = [f"Boot it, or mend what stood in the way. Then run: {_RECOVER}"]
        summary = "the teardown has committed, and is not finished on it"
        return replace(known, outcome=RESIDUE, summary=summary, done=done, left=left, next_steps=steps)
    done.append(_wiping.done(case.attempt, bool(case.leaver and case.leaver.wipes), cleaned.wiped if cleaned else ()))
    return replace(
        known,
        outcome=COMMITTED,
        summary="it is torn down",
        done=done,
        left=plan_of(progress).left,
        never_undone=cleaned.never_undone if cleaned else [],
        next_steps=_wiping.about_what_is_held(cleaned.held if cleaned else ()),
    )


def _called_off(progress: Progress, known: Outcome) -> Outcome:
    if not (progress.of(teardown.CallOffTeardown) or part_of(progress).is_called_off):
        left = ["any journal of the teardown, which has not committed", *_failures(progress)]
        steps = [f"Boot it, or mend what stood in the way. Then run: {_RECOVER}"]
        return replace(known, outcome=RESIDUE, left=left, next_steps=steps)
    known = replace(known, undone=["closed the teardown's journal"])
    begun = (it for it in progress.together if part_of(it).has_stopped)
    if gone := [it.case.name for it in begun if verdict_on(it) is not Verdict.ROLL_BACK]:
        return known.for_audit([f"a cluster without {', '.join(gone)}, where the teardown had already begun"])
    if part_of(progress).has_stopped:
        once = ["that its Pods were ended once. If its kubelet does not run, start it"]
        return replace(known, outcome=REVERTED, summary="the teardown is called off", never_undone=once)
    return replace(known, outcome=REVERTED, summary="the teardown is called off, and nothing was stopped")


def _in_use(known: Outcome) -> Outcome:
    keep, take = (playbook_command("recover", cleanjoin_in_use=it) for it in (REVERT, COMMIT))
    return replace(
        known,
        outcome=NEEDS_OPERATOR,
        cause=f"Teardown {known.attempt} has committed over an hour ago, and has not stopped the host.",
        left=["the host as it is, since it may be in use"],
        next_steps=[f"To keep it, run: {keep}", f"To take it apart, with any wipe that was asked for, run: {take}"],
    )


def _undecided(progress: Progress, known: Outcome) -> Outcome:
    decider, name = teardown.decider_of(progress), plan_of(progress).decider["host"]
    why = [*filter(None, [decider.case.out_of_reach]), *_failures(decider)] if decider else []
    steps = [
        f"Boot {name}, or mend the connection to it. Then run: {_RECOVER}",
        f"If it is gone for good, call the teardown off: {playbook_command('recover', cleanjoin_in_use=REVERT)}",
    ]
    left = [f"the teardown, since only {name} knows whether it has committed", *why]
    cause = known.cause or f"Teardown {known.attempt} is unfinished."
    return replace(known, outcome=NEEDS_OPERATOR, cause=cause, left=left, next_steps=steps)


def _never_reached(progress: Progress, verdict: Verdict) -> Outcome:
    case = progress.case
    if verdict is not Verdict.REMOVE:
        return Outcome(REFUSED, case.out_of_reach)
    keys = "its kubelet's key and its Pods" if case.attempt.kind == WORKER else "the cluster's CA keys and data"
    return Outcome(
        RESIDUE,
        case.out_of_reach,
        summary="the cluster is torn down without it",
        left=[f"the host, which may still have {keys}"],
        next_steps=["Wipe it, or run teardown again once it is back and before you build a new cluster."],
    )


def _first_error(progress: Progress) -> Outcome:
    """On whichever host. It is why a teardown has not committed."""
    for step in _FORWARD:
        for other in (it for it in (progress, *progress.together) if it.has_failed(step)):
            where = "" if other.case.name == progress.case.name else f"On {other.case.name}: "
            return Outcome(REFUSED, where + other.taken[step].error, failed_task=other.taken[step].task)
    return Outcome(REFUSED, "" if progress.case.revisit else "Another run has called the teardown off.")


def _failures(progress: Progress) -> list[str]:
    return [f"{progress.taken[step].task}: {it}" for step, it in progress.errors.items() if step not in _FORWARD]
