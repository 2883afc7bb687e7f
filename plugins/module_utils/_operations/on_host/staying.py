"""The steps for a host that stays: it commits, is in use, or has been set up anew."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._attempt import credentials, node
from ..._attempt.advance import require_not_stopped, step
from ..._attempt.journal import Journal, Places, start_kubelet
from ..._distributions import choice as distributions
from ..._errors import Failure
from ..._host import disk, kubelet, layout, services, written
from ..._kube.local import connect_local
from ..._rules.attempt import BOOTSTRAP, TAINT, WORKER, Attempt
from ..._rules.results import ABANDONED, COMMITTED, COMMITTING, GUARD_LIFTED, OPEN, Checked, Done, Unguarded
from ..._waiting import Deadline, wait_for


def lift_guard(journal: Journal) -> Unguarded:
    """The last step before the commit: from here on the host survives a reboot."""
    with step(journal, GUARD_LIFTED):
        _label_a_founder(journal.attempt, in_use=False)
        # Our flag hid the taints of the kubelet's configuration file, as only the user's own flag should.
        if written.flag(written.text_of(layout.KUBELET_FLAGS), "register-with-taints") == TAINT:
            journal.taints = written.configured_taints(written.text_of(layout.KUBELET_CONFIG))
        journal.save()
        journal.snapshot.lift_guard()
    return Unguarded(taints=journal.taints)


def close(attempt: Attempt, journal: Journal | None, in_use: bool) -> Checked:
    if journal and journal.state == COMMITTED:
        return Checked(changed=False, lacks=_lacks(attempt))
    if journal:
        if journal.state not in (OPEN, COMMITTING):
            raise Failure(f"Attempt {attempt.id} is {journal.state}, and cannot be committed.")
        if in_use:
            journal.taints = []  # One could evict the workloads.
            _label_a_founder(attempt, in_use=True)
        elif journal.state == OPEN and attempt.kind == BOOTSTRAP:
            require_not_stopped(journal)
        journal.state = COMMITTING
        journal.save()
    _lift_guard(attempt, journal)
    _remove_marks(attempt, journal.taints if journal else [], may_evict=bool(journal and not journal.was_in_use))
    if journal:
        journal.finish(COMMITTED if layout.KUBELET_CONF.exists() else ABANDONED)
    return Checked(lacks=_lacks(attempt))


def spare(attempt: Attempt, journal: Journal | None) -> Checked:
    _lift_guard(attempt, journal)
    if journal and not journal.finished:
        journal.was_in_use = True
        journal.save()
    return Checked(lacks=_lacks(attempt))


def abandon(attempt: Attempt, journal: Journal | None) -> Done:
    """End an attempt that did not commit, on a host that is no longer its own and has been spared."""
    _remove_marks(attempt, [], may_evict=False)
    if journal and not journal.finished:
        journal.finish(ABANDONED)
    return Done()


def _lacks(attempt: Attempt) -> list[str]:
    """What a fresh look misses of a host that has joined."""
    if not layout.KUBELET_CONF.exists():
        return ["it has been reset"]
    distribution = distributions.named(attempt.distribution)
    found = [] if services.state(distribution.kubelet_unit).started else ["its kubelet is stopped"]
    return found + ([] if attempt.kind == WORKER or distribution.runs("kube-apiserver") else ["it has no API server"])


def _lift_guard(attempt: Attempt, journal: Journal | None) -> None:
    unit, places = distributions.named(attempt.distribution).kubelet_unit, Places(attempt.id)
    if kubelet.is_guarded(unit, places.volatile):
        if layout.KUBELET_CONF.exists():  # First, since nothing would show afterwards that it was held back.
            start_kubelet(places, "start", unit)
    elif kubelet.guard(unit).exists():
        return  # It is a later attempt's.
    kubelet.lift_guard(unit, with_folder=not (journal and journal.snapshot.had_guard_folder))


def _label_a_founder(attempt: Attempt, *, in_use: bool) -> None:
    """A joiner's helper does that."""
    if attempt.kind == BOOTSTRAP and attempt.labels_and_taints:
        label = partial(node.set_labels_and_taints, connect_local(), attempt, in_use=in_use)
        wait_for(node.LABELS_AND_TAINTS, label, Deadline(attempt.step_timeout))


def _remove_marks(attempt: Attempt, owed_taints: Sequence[dict[str, str]], *, may_evict: bool) -> None:
    flags = written.text_of(layout.KUBELET_FLAGS)
    if attempt.label not in flags:
        return
    if attempt.kind == BOOTSTRAP:
        api, deadline = connect_local(), Deadline(attempt.undo_timeout)
        unmark = partial(node.unmark, api, attempt, owed_taints, may_evict=may_evict)
        wait_for("the Node to lose its joining taint", unmark, deadline)
        wait_for("the token to be revoked", lambda: credentials.revoke_token(api, attempt), deadline)
    flags = written.without_item(
        written.without_item(flags, "node-labels", attempt.label), "register-with-taints", TAINT
    )
    disk.write_atomically(layout.KUBELET_FLAGS, flags, layout.KUBELET_FLAGS.stat().st_mode & 0o777)
