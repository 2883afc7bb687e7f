"""The first step of a revert: stop what runs, save the logs, and find out whether the host is still ours to undo."""

from __future__ import annotations

import contextlib
import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from .._attempt import distribution as distributions
from .._attempt.distribution import Distribution
from .._attempt.journal import ABSENT, OPEN, REVERTED, Journal, Places
from .._attempt.model import BOOTSTRAP, Attempt, Result
from .._errors import Failure
from .._host import network, programs
from .._kubeadm import layout, written


def stop_running_step(attempt_id: str) -> None:
    """Done before the host's lock is taken, since that step holds it."""
    with contextlib.suppress(FileNotFoundError):
        Places(attempt_id).fence.touch()
    programs.kill_owned(attempt_id)


def fence(journal: Journal, revisit: bool, spare_use: bool) -> Result:
    """`overtaken` says why the host is no longer the attempt's to undo, and `doubt` why that cannot be known.

    Whether it is in `use` is said here of a bootstrap. Of a join, the cluster says it.
    """
    distribution = distributions.named(journal.attempt.distribution)
    overtaken = doubt = use = ""
    is_open, is_handed_over = journal.state == OPEN, "hand_over" in journal.intents
    is_unattended, is_finished_by_hand = revisit or journal.is_overdue, False
    # A join that was handed over leaves no mark, so only its time tells it from a later one.
    end = (journal.taken_back or journal.live_until) if revisit else math.inf
    since = end if is_handed_over else journal.began
    if is_open and distribution.is_set_up_anew(journal, since):
        overtaken = _set_up_anew(distribution)
    elif is_open:
        if is_unattended and spare_use and not journal.attempt.departure:
            is_finished_by_hand = distribution.is_finished_by_hand(journal)
        if journal.attempt.kind == BOOTSTRAP:
            from . import founded  # Only a bootstrap needs its clients compiled.

            try:
                overtaken = founded.who_has_joined(journal, distribution)
                if is_unattended and spare_use and not overtaken:
                    use = founded.use_of(journal, distribution, is_finished_by_hand)
            except Failure as failure:
                doubt = f"its cluster cannot say whether others have joined it or use it: {failure}"
        if not (overtaken or doubt or use):
            distribution.await_rest(journal)
        if is_handed_over:
            _note_end(journal)
        _save_logs(journal, distribution.logged_units)
    return {
        "changed": is_open,
        "state": journal.state,
        "intents": journal.intents,
        "peer_url": journal.peer_url,
        "has_moved": bool(journal.peer_url) and urlsplit(journal.peer_url).hostname not in network.addresses(),
        "used_token": written.setting(written.text_of(layout.BOOTSTRAP_CONF), "token").rpartition(".")[0],
        # Nothing of ours can stop the user's tasks from going on after another run's revert.
        "late": distribution.traces(journal.layout) if is_handed_over and journal.state == REVERTED else [],
        "logs": str(journal.places.logs),
        "overtaken": overtaken,
        "doubt": doubt,
        "use": use,
        "is_unattended": is_unattended,
        "is_finished_by_hand": is_finished_by_hand,
    }


def without_journal(attempt: Attempt) -> Result:
    """It is not written yet, or someone has deleted it. The kubelet's flags still tell whose the host is."""
    Places(attempt.id).early_fence.touch()
    has_mark = attempt.label in written.text_of(layout.KUBELET_FLAGS)
    is_anothers = layout.KUBELET_CONF.exists() and not (has_mark or attempt.is_handed_over or attempt.departure)
    overtaken = _set_up_anew(distributions.named(attempt.distribution)) if is_anothers else ""
    return {"changed": False, "state": ABSENT, "has_mark": has_mark, "overtaken": overtaken}


def _set_up_anew(distribution: Distribution) -> str:
    return f"{distribution.name} has set the host up anew since"


def _note_end(journal: Journal) -> None:
    """Whatever sets the host up from now on is not the attempt."""
    journal.expect_back(0)
    with contextlib.suppress(OSError):
        journal.save()


def _save_logs(journal: Journal, logged_units: Sequence[str]) -> None:
    """As far as it goes: a full disk must not stop the revert."""
    logs = journal.places.logs
    units = (f"--unit={unit}" for unit in logged_units)
    with contextlib.suppress(Failure):
        since = f"--since=@{int(journal.began)}"
        programs.run(["journalctl", "--no-pager", "--lines=10000", since, *units], 10, log=logs / "services.log")
    for source in Path("/var/log/pods").glob("*/*/*.log"):
        with contextlib.suppress(OSError):
            if source.stat().st_mtime >= journal.began:
                copy = logs / source.relative_to("/var/log")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
