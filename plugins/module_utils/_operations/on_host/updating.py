"""The steps on a host that is reconfigured or upgraded."""

from __future__ import annotations

import time
from dataclasses import replace

from ..._attempt import node
from ..._attempt.advance import require_not_stopped, step
from ..._attempt.journal import Journal, Places
from ..._distributions import choice as distributions
from ..._distributions.base import UpdateSteps
from ..._errors import Failure
from ..._etcd import connection as etcd
from ..._etcd import stepping_down
from ..._host import disk, identity
from ..._rules.attempt import Attempt
from ..._rules.results import COMMITTED, REVERTED, Checked, Done, HostView, Restored, Serving
from ..._rules.update import (
    ETCD_HAS_MOVED_ON,
    KUBELET,
    PUT_BACK,
    UPDATE_CONTROL_PLANE,
    UPDATE_KUBELET,
    Configuration,
    Update,
)
from ..._waiting import Checkpoint, Deadline, wait_for
from . import changing, looking

_ELECTION = 10  # seconds


def begin(attempt: Attempt, update: Update) -> Done:
    changing.require_free(attempt)
    places = Places(attempt.id)
    places.make(places.volatile)
    try:
        folders, snapshot, update = _steps(attempt).snapshot(places, update)
    except (Failure, OSError):
        disk.delete_folder(places.folder)
        raise
    disk.flush_folders(places.folder)  # The journal must not survive a power cut without the copies.
    now = time.time()
    Journal(attempt, "", folders, snapshot, began=now, live_until=now + attempt.lease, update=update).save()
    return Done()


def look(journal: Journal, view: HostView, revisit: bool) -> HostView:
    """At an open journal."""
    steps, distribution = _steps(journal.attempt), distributions.named(journal.attempt.distribution)
    if steps.installation() != journal.its_update.installation:
        return replace(view, superseded=f"{distribution.name} has set the host up anew")
    looking.save_logs(journal, distribution.logged_units)
    if not journal.intents:
        return view
    use = steps.use(journal) if revisit and PUT_BACK not in journal.intents else ""
    return replace(view, use=use, is_past_return=steps.is_past_return(journal))


def install(journal: Journal, name: str) -> Done:
    with step(journal, name, journal.attempt.tasks_timeout if journal.its_update.by_tasks else 0):
        _steps(journal.attempt).install(journal, name)
    return Done()


def update_control_plane(journal: Journal, configuration: Configuration | None) -> Done:
    with step(journal, UPDATE_CONTROL_PLANE):
        return Done(changed=_steps(journal.attempt).update_control_plane(journal, configuration))


def update_kubelet(journal: Journal, configuration: Configuration | None) -> Done:
    with step(journal, UPDATE_KUBELET):
        if KUBELET in journal.its_update.components:  # One that is taken back may have its earlier file already.
            _steps(journal.attempt).update_kubelet(journal, configuration)
    return Done()


def await_updated(journal: Journal) -> Serving:
    with step(journal, "await_host", journal.attempt.step_timeout + journal.attempt.tasks_timeout):
        _await_shown(journal, lambda: require_not_stopped(journal))
    return Serving(changed=False, since=_steps(journal.attempt).kubelet_started(), boot_id=identity.here().boot_id)


def commit(journal: Journal) -> Done:
    require_not_stopped(journal)
    _finish(journal)
    return Done()


def keep(journal: Journal) -> Checked:
    steps = _steps(journal.attempt)
    steps.complete(journal)
    lacks = [*changing.lacks_of(lambda: _await_serving(journal)), *steps.not_installed(journal)]
    _finish(journal)
    return Checked(lacks=lacks)


def begin_put_back(journal: Journal) -> Done:
    steps = _steps(journal.attempt)
    if steps.is_past_return(journal):  # The next try keeps it.
        raise Failure(ETCD_HAS_MOVED_ON)
    if steps.put_back_restarts_etcd(journal):
        _await_spare(journal.attempt)
    journal.was_in_use |= PUT_BACK not in journal.intents and journal.is_overdue and bool(steps.use(journal))
    journal.note(PUT_BACK)
    return Done()


def put_back(journal: Journal) -> Restored:
    steps, ended = _steps(journal.attempt), Restored(changed=False)
    if journal.intents:
        begin_put_back(journal)
        cleared = steps.put_back(journal)
        if cleared.residue:
            raise Failure(f"The earlier files could not be put back: {'; '.join(cleared.residue)}.")
        lacks = changing.lacks_of(lambda: _await_serving(journal)) if journal.its_update.has_served else []
        ended = Restored(lacks=lacks, never_undone=cleared.never_undone)
    journal.finish(REVERTED)
    return ended


def _await_spare(attempt: Attempt) -> None:
    """Where quorum stays away for longer than an election, the revert takes nothing away, and may be the cure."""

    def look() -> None:
        try:
            cluster = etcd.connect_local()
            members = wait_for("etcd's quorum", cluster.members, Deadline(_ELECTION))
        except Failure:
            return
        for own in (it for it in members if not it.is_learner and node.is_at_the_host(attempt, it.as_result())):
            stepping_down.require_spare(cluster, members, own)

    wait_for("etcd to do without the host", look, Deadline(attempt.undo_timeout))


def _finish(journal: Journal) -> None:
    """A later host's failure takes a reconfigured one back."""
    journal.update = update = replace(journal.its_update, written=_steps(journal.attempt).written(journal))
    journal.finish(COMMITTED, keep_copies=bool(update.reconfiguration) and not update.takes_back)


def _await_shown(journal: Journal, checkpoint: Checkpoint) -> None:
    attempt = journal.attempt
    distribution = distributions.named(attempt.distribution)
    distribution.await_serving(attempt, lambda: _steps(attempt).require_shown(journal), checkpoint)


def _await_serving(journal: Journal) -> None:
    distributions.named(journal.attempt.distribution).await_serving(journal.attempt, lambda: None, lambda: None)


def _steps(attempt: Attempt) -> UpdateSteps:
    return distributions.named(attempt.distribution).update_steps()
