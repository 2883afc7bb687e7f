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
from .._attempt.journal import OPEN, REVERTED, Journal, Places, start_kubelet
from .._attempt.model import BOOTSTRAP, Result
from .._errors import Failure
from .._etcd.connection import connect_local
from .._etcd.store import Store
from .._host import network, programs
from .._kube import local as kube
from .._kube.resources import NODES
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for

_NODE_KEYS = "/registry/minions/"


def stop_running_step(attempt_id: str) -> None:
    """Done before the host's lock is taken, since that step holds it."""
    with contextlib.suppress(FileNotFoundError):
        Places(attempt_id).fence.touch()
    programs.kill_owned(attempt_id)


def fence(journal: Journal, revisit: bool) -> Result:
    """`overtaken` says why the host is no longer the attempt's to undo, and `doubt` why that cannot be known."""
    distribution = distributions.named(journal.attempt.distribution)
    overtaken = doubt = ""
    is_open, is_handed_over = journal.state == OPEN, "hand_over" in journal.intents
    # A join that was handed over leaves no mark, so only its time tells it from a later one.
    since = (journal.live_until if revisit else math.inf) if is_handed_over else journal.began
    if is_open and distribution.is_set_up_anew(journal, since):
        overtaken = f"{distribution.name} has set the host up anew since"
    elif is_open:
        try:
            overtaken = _who_has_joined(journal, distribution) if journal.attempt.kind == BOOTSTRAP else ""
        except Failure as failure:
            doubt = f"its etcd cannot say whether others have joined: {failure}"
        if not (overtaken or doubt):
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
    }


def _note_end(journal: Journal) -> None:
    """Whatever sets the host up from now on is not the attempt."""
    journal.expect_back(0)
    with contextlib.suppress(OSError):
        journal.save()


def _who_has_joined(journal: Journal, distribution: Distribution) -> str:
    """A cluster that others have joined is no longer the attempt's to destroy."""

    if layout.manifest("etcd").exists() and "stop" not in journal.intents:
        with contextlib.suppress(Failure, OSError):
            start_kubelet(journal, "start")

    def names() -> set[str]:
        if distribution.runs("kube-apiserver") and not distribution.runs("etcd"):
            return {node["metadata"]["name"] for node in kube.connect_local().each(NODES)}
        etcd = connect_local()
        members = etcd.members()
        nodes = {key.removeprefix(_NODE_KEYS) for key in Store(etcd).keys(_NODE_KEYS, limit=10)}
        return nodes | {member.name or member.id for member in members if len(members) > 1}

    # One of kubeadm's last phases points kubelet.conf at this file. An operator may have run it by hand.
    came_up = "founded" in journal.intents or "kubelet-client-current.pem" in written.text_of(layout.KUBELET_CONF)
    must_answer = came_up and "stop" not in journal.intents
    try:
        found = wait_for("etcd", names, Deadline(journal.attempt.undo_timeout if must_answer else 0))
    except Failure:
        if must_answer:
            raise
        return ""  # Nobody can have joined a cluster that never came up.
    others = sorted(found - {journal.attempt.node_name})
    return f"others have joined its cluster ({', '.join(others)})" if others else ""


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
