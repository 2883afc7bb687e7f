"""Run one step on the attempt's own host: on the right machine, alone, and from the journal.

Ansible compiles whatever a module imports anew in every task, so each step imports only its own.
"""

from __future__ import annotations

from typing import Any, Callable

from .._attempt.journal import Journal, host_lock
from .._attempt.model import SNAP, Attempt, Result, Target
from .._errors import Failure, Refusal
from .._host import identity

# A step that is told to stop does so within one call to the runtime or to systemd.
_LOCK_PATIENCE = 150


def run_on_host(step: str, attempt: Attempt, given: dict[str, Any]) -> Result:
    if step == "require_no_rival":  # It only looks, and at the other control planes.
        from . import rivals

        return rivals.require_none(attempt)
    if not attempt.machine.is_same_as(identity.here()):
        raise Refusal(f"The connection to {attempt.host} leads to another machine than the attempt's.")
    if step in ("watch", "fence"):
        from .._attempt import liveness
        from . import fence

        if step == "watch":
            return liveness.watch_journal(attempt)
        unless_live, lease_unknown = given.pop("unless_live"), given.pop("lease_unknown")
        if unless_live and (liveness.seems_live(attempt) or (lease_unknown and liveness.may_be_waiting(attempt))):
            return {"changed": False, "live": True}
        fence.stop_running_step(attempt.id)
    with host_lock(_LOCK_PATIENCE):
        return {"attempt_id": attempt.id, "reached": step, **_run_alone(step, attempt, given)}


def _run_alone(step: str, attempt: Attempt, given: dict[str, Any]) -> Result:
    if step == "begin":
        from . import begin

        return begin.begin(attempt, given["secrets"], given["address"], given["target"] and Target(**given["target"]))
    if step == "take_over":
        from . import takeover

        return takeover.take_over(attempt, given["leaver"])
    journal = Journal.load(attempt.id)
    if step in ("close", "spare", "abandon"):
        from . import staying

        result: Result = getattr(staying, step)(attempt, journal, **given)
        return result
    if not journal:
        if step == "fence":
            from . import fence

            return fence.without_journal(attempt)
        raise Failure(f"The journal of attempt {attempt.id} is gone from the host.")
    if journal.finished and step != "fence":
        # The host may have joined anew since, and this journal's snapshot would undo that.
        raise Refusal(f"Attempt {attempt.id} is already {journal.state}.")
    return _on_journal(step, journal.attempt.distribution)(journal, **given)


def _on_journal(step: str, distribution: str) -> Callable[..., Result]:
    steps: Any
    if step == "fence":
        from . import fence as steps
    elif step == "revive":
        from . import revival as steps
    elif step in ("withdraw", "stop", "restore"):
        from . import retreat as steps
    elif step == "seal":
        from . import advance as steps
    elif distribution == SNAP:
        from .._snap import steps
    else:
        from .._kubeadm import steps
    function: Callable[..., Result] = getattr(steps, step)
    return function
