"""The steps forward on a host of the k8s snap. Its one command does all, the etcd membership included."""

from __future__ import annotations

import json

from ..._attempt import advance
from ..._attempt.journal import Journal
from ..._host import programs
from ..._kube.local import connect_local
from ..._rules.attempt import WORKER
from ..._waiting import Deadline, wait_for
from . import containerd

OPTIONS = "options.json"
# The command returns only when k8sd has reverted what it can, which begins at its timeout.
_REVERT_SECONDS = 120


def found(journal: Journal) -> None:
    _run(journal, "bootstrap", then_note="founded")


def hand_over(journal: Journal, voters: int) -> None:
    """To the user's join tasks. The guard stays, since it does not hold etcd back."""
    with advance.handing_over(journal):
        pass


def join(journal: Journal, token: str) -> None:
    _run(journal, "join-cluster", token, then_note="joined")


def take_back(journal: Journal) -> None:
    with advance.step(journal, "take_back", journal.attempt.tasks_timeout):
        _await_host(journal)
        journal.note("joined")


def _run(journal: Journal, *arguments: str, then_note: str) -> None:
    attempt, places = journal.attempt, journal.places
    with advance.handing_over(journal):
        options = (*json.loads((places.volatile / OPTIONS).read_text()), f"--timeout={attempt.step_timeout}s")
        programs.run(
            ["k8s", *arguments, *options],
            attempt.step_timeout + _REVERT_SECONDS,
            owner=attempt.id,
            log=places.logs / "k8s.log",
            checkpoint=lambda: advance.require_not_stopped(journal),
        )
        journal.note(then_note)
        _await_host(journal)


def _await_host(journal: Journal) -> None:
    def look() -> None:
        advance.require_not_stopped(journal)
        connect_local().ready()

    containerd.locate(journal)
    if journal.attempt.kind != WORKER:
        wait_for("the host's API server to start", look, Deadline(journal.attempt.step_timeout))
    advance.await_registration(journal, lambda: advance.require_not_stopped(journal))
