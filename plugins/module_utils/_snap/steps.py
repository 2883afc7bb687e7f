"""The steps forward on a host of the k8s snap. Its one command does all, the etcd membership included."""

from __future__ import annotations

import json

from .._attempt.journal import Journal
from .._attempt.model import WORKER, Result, Secrets
from .._host import programs
from .._host_steps import advance
from .._kube.local import connect_local
from .._waiting import Deadline, wait_for
from . import containerd

OPTIONS = "options.json"
# The command returns only when k8sd has reverted what it can, which begins at its timeout.
_REVERT_SECONDS = 120


def found(journal: Journal) -> Result:
    return _run(journal, "bootstrap", then_note="founded")


def hand_over(journal: Journal, voters: int) -> Result:
    """To the user's join tasks. The guard stays, since it does not hold etcd back."""
    with advance.handing_over(journal):
        return {"changed": True}


def join_snap(journal: Journal, secrets: Secrets) -> Result:
    return _run(journal, "join-cluster", secrets.token, then_note="joined")


def take_back(journal: Journal) -> Result:
    with advance.step(journal, "take_back", journal.attempt.tasks_timeout):
        _await_host(journal)
        journal.note("joined")
    return {"changed": False}


def _run(journal: Journal, *arguments: str, then_note: str) -> Result:
    attempt, places = journal.attempt, journal.places
    with advance.handing_over(journal):
        options = (*json.loads((places.volatile / OPTIONS).read_text()), f"--timeout={attempt.step_timeout}s")
        programs.run(
            ["k8s", *arguments, *options],
            attempt.step_timeout + _REVERT_SECONDS,
            owner=attempt.id,
            log=places.logs / "k8s.log",
            checkpoint=lambda: advance.require_unfenced(journal),
        )
        journal.note(then_note)
        _await_host(journal)
    return {"changed": True}


def _await_host(journal: Journal) -> None:
    def look() -> None:
        advance.require_unfenced(journal)
        connect_local().ready()

    containerd.locate(journal)
    if journal.attempt.kind != WORKER:
        wait_for("the host's API server to start", look, Deadline(journal.attempt.step_timeout))
    advance.await_registration(journal, lambda: advance.require_unfenced(journal))
