"""Run one step on the attempt's own host: on the right machine, alone, and from the journal."""

from __future__ import annotations

from typing import Any, Callable

from .._errors import Failure, Refusal
from .._host import identity
from . import advance, begin, fence, liveness, retreat, revival, rivals, takeover
from .journal import ABSENT, Journal, host_lock
from .model import Announce, Attempt, Result

_ON_JOURNAL: dict[str, Callable[..., Result]] = {
    step.__name__: step
    for step in (
        advance.found,
        advance.join_worker,
        advance.write_certificates,
        advance.start_etcd,
        advance.start_control_plane,
        advance.seal,
        advance.close,
        advance.abandon,
        fence.fence,
        revival.revive,
        retreat.withdraw,
        retreat.stop,
        retreat.restore,
    )
}
HOST_STEPS = ["begin", "take_over", "require_no_rival", "watch", *_ON_JOURNAL]

# A step that is told to stop does so within one call to the runtime or to systemd.
_LOCK_PATIENCE = 150


def run_on_host(step: str, attempt: Attempt, given: dict[str, Any], announce: Announce) -> Result:
    if step == "require_no_rival":  # It only looks, and at the other control planes.
        return rivals.require_none(attempt, announce)
    if identity.machine_id() != attempt.machine_id:
        raise Refusal(f"The connection to {attempt.host} leads to another machine than the attempt's.")
    if step == "watch":
        return liveness.watch_journal(attempt, announce)
    if step == "fence":
        unless_live, lease_unknown = given.pop("unless_live"), given.pop("lease_unknown")
        if unless_live and (liveness.seems_live(attempt) or (lease_unknown and liveness.may_be_waiting(attempt))):
            return {"changed": False, "live": True}
        fence.stop_running_step(attempt.id)
    with host_lock(_LOCK_PATIENCE):
        if step == "begin":
            target = given["target"] and begin.Target(**given["target"])
            return begin.begin(attempt, given["secrets"], given["address"], target)
        if step == "take_over":
            return takeover.take_over(attempt, given["leaver"])
        return _run_on_journal(step, attempt, given)


def _run_on_journal(step: str, attempt: Attempt, given: dict[str, Any]) -> Result:
    journal = Journal.load(attempt.id)
    if not journal:
        if step == "fence":
            return {"changed": False, "state": ABSENT}
        raise Failure(f"The journal of attempt {attempt.id} is gone from the host.")
    if journal.finished and step not in ("fence", "close"):
        # The host may have joined anew since, and this journal's snapshot would undo that.
        raise Refusal(f"Attempt {attempt.id} is already {journal.state}.")
    return _ON_JOURNAL[step](journal, **given)
