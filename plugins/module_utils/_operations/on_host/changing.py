"""The steps on a host that takes a change and stays."""

from __future__ import annotations

import time
from dataclasses import replace

from ..._attempt import journal as journals
from ..._attempt.advance import require_not_stopped, step
from ..._attempt.journal import Journal, Places
from ..._distributions import choice as distributions
from ..._distributions.base import RenewalSteps
from ..._errors import Failure, Refusal
from ..._host import disk, identity
from ..._rules.attempt import CONTROL_PLANE, Attempt, Renewal
from ..._rules.results import ABANDONED, ABSENT, COMMITTED, OPEN, REVERTED, Checked, Done, HostView, Serving
from ..._waiting import Checkpoint
from . import looking

_RENEW, _RESTART, _PUT_BACK = "renew", "restart_renewed", "put_back"


def require_free(attempt: Attempt) -> None:
    if Places(attempt.id).early_stop_mark.exists():
        raise Refusal(f"Attempt {attempt.id} has been given up.")
    journals.require_none_unfinished()
    if installer := distributions.named(attempt.distribution).running_installer():
        raise Refusal(f"{installer} is running on it. Let that finish.")


def begin(attempt: Attempt, renewal: Renewal | None) -> Done:
    places, distribution = Places(attempt.id), distributions.named(attempt.distribution)
    require_free(attempt)
    if not renewal:
        return Done(changed=False)
    places.make(places.volatile)
    folders, snapshot = distribution.renewal_steps().snapshot(places, renewal)
    disk.flush_folders(places.folder)  # The journal must not survive a power cut without the copies.
    now = time.time()
    Journal(attempt, "", folders, snapshot, began=now, live_until=now + attempt.lease, renewal=renewal).save()
    return Done()


def look(attempt: Attempt, journal: Journal | None, revisit: bool) -> HostView:
    if not journal:
        Places(attempt.id).early_stop_mark.touch()
        return HostView(changed=False, state=ABSENT)
    distribution = distributions.named(attempt.distribution)
    view = HostView(changed=False, state=journal.state, intents=journal.intents, logs=str(journal.places.logs))
    if journal.state != OPEN or not journal.renewal:
        return view
    if distribution.fingerprint() != _renewal(journal).installation:
        return replace(view, superseded=f"{distribution.name} has set the host up anew, or upgraded it")
    looking.save_logs(journal, distribution.logged_units)
    # A control plane may have served on connections that were older than its certificates' end.
    is_past_return = attempt.kind == CONTROL_PLANE and _RESTART in journal.intents
    may_be_in_use = (revisit or is_past_return) and _RENEW in journal.intents and _PUT_BACK not in journal.intents
    return replace(view, use=_steps(journal).use(journal) if may_be_in_use else "")


def await_back(attempt: Attempt, has_rebooted: bool) -> Serving:
    serving = _now()
    if has_rebooted and serving.boot_id == attempt.boot_id:
        raise Failure("The host has not rebooted.")
    distributions.named(attempt.distribution).await_serving(attempt, _nothing, _nothing)
    return serving


def renew(journal: Journal, token: str) -> Done:
    with step(journal, _RENEW):
        _steps(journal).renew(journal, token)
        journal.renewal = replace(_renewal(journal), written=time.time())
    return Done()


def restart(journal: Journal) -> Done:
    with step(journal, _RESTART):
        _steps(journal).restart(journal)
    return Done()


def await_renewed(journal: Journal) -> Serving:
    serving = _now()
    with step(journal, "await_host", journal.attempt.step_timeout + journal.attempt.tasks_timeout):
        _await_shown(journal, lambda: require_not_stopped(journal))
    return serving


def commit(journal: Journal) -> Done:
    require_not_stopped(journal)
    _steps(journal).drop_token(journal)
    journal.finish(COMMITTED)
    return Done()


def keep(journal: Journal) -> Checked:
    lacks = lacks_of(lambda: _steps(journal).restart(journal)) or lacks_of(lambda: _await_shown(journal, _nothing))
    _steps(journal).drop_token(journal)
    journal.finish(COMMITTED)
    return Checked(lacks=lacks)


def abandon(journal: Journal) -> Checked:
    """The copies may be the only ones of keys that work."""
    if journal.renewal:
        _steps(journal).drop_token(journal)
    if journal.places.copies.exists():
        disk.move_aside(str(journal.places.copies), journal.places.aside)
    journal.was_in_use = True
    journal.finish(ABANDONED)
    return Checked()


def put_back(journal: Journal) -> Checked:
    attempt, steps, lacks = journal.attempt, _steps(journal), list[str]()
    if has_renewed := _RENEW in journal.intents:
        journal.was_in_use |= _PUT_BACK not in journal.intents and bool(steps.use(journal)) and journal.is_overdue
        journal.note(_PUT_BACK)
        if residue := steps.put_back(journal):
            raise Failure(f"The earlier certificates could not be put back: {'; '.join(residue)}.")
    if _RESTART in journal.intents or (has_renewed and identity.here().boot_id != attempt.boot_id):
        lacks = lacks_of(lambda: steps.restart(journal))
    if has_renewed and not lacks and _renewal(journal).has_served:
        lacks = lacks_of(lambda: distributions.named(attempt.distribution).await_serving(attempt, _nothing, _nothing))
    journal.finish(REVERTED)
    return Checked(changed=has_renewed, lacks=lacks if _renewal(journal).has_served else [])


def _await_shown(journal: Journal, checkpoint: Checkpoint) -> None:
    distribution = distributions.named(journal.attempt.distribution)
    distribution.await_serving(journal.attempt, lambda: _steps(journal).require_shown(journal), checkpoint)


def lacks_of(wait: Checkpoint) -> list[str]:
    try:
        wait()
    except Failure as failure:
        return [str(failure)]
    return []


def _now() -> Serving:
    return Serving(changed=False, since=time.time(), boot_id=identity.here().boot_id)


def _nothing() -> None:
    pass


def _steps(journal: Journal) -> RenewalSteps:
    return distributions.named(journal.attempt.distribution).renewal_steps()


def _renewal(journal: Journal) -> Renewal:
    assert journal.renewal
    return journal.renewal
