"""The first step of a revert: stop what runs, save the logs, and find out whether the host is still ours to undo."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from .._errors import Failure
from .._etcd.connection import connect_local
from .._etcd.store import Store
from .._host import kubelet, programs
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for
from .journal import OPEN, Journal, Places
from .model import BOOTSTRAP, Result

_NODE_KEYS = "/registry/minions/"


def stop_running_step(attempt_id: str) -> None:
    """Done before the host's lock is taken, since that step holds it."""
    with contextlib.suppress(FileNotFoundError):
        Places(attempt_id).fence.touch()
    programs.kill_owned(attempt_id)


def fence(journal: Journal) -> Result:
    overtaken = journal.state == OPEN and _is_overtaken(journal)
    ours = journal.state == OPEN and not overtaken
    objection = ""
    if ours:
        _save_logs(journal)
    if ours and layout.manifest("etcd").exists() and "stop" not in journal.intents:
        _revive_etcd(journal)
        objection = _who_has_joined(journal) if journal.attempt.kind == BOOTSTRAP else ""
    return {
        "changed": ours,
        "state": journal.state,
        "intents": journal.intents,
        "peer_url": journal.peer_url,
        "logs": str(journal.places.logs),
        "overtaken": overtaken,
        "objection": objection,
    }


def _is_overtaken(journal: Journal) -> bool:
    """Whether someone has run kubeadm here since, so that what is new on the host is no longer the attempt's."""
    flags = layout.KUBELET_FLAGS
    is_rewritten = flags.exists() and flags.stat().st_mtime > journal.began
    if is_rewritten and journal.attempt.label not in written.text_of(flags):
        return True
    return layout.manifest("etcd").exists() and not {"found", "start_etcd"}.intersection(journal.intents)


def _revive_etcd(journal: Journal) -> None:
    """It may be a voter that quorum needs, or the only one who knows who has joined."""
    with contextlib.suppress(Failure, OSError):
        if journal.attempt.kind == BOOTSTRAP:
            # After a reboot the guard holds the kubelet back, but a founder has no Node elsewhere to bring back.
            journal.places.volatile.mkdir(mode=0o700, exist_ok=True)
            journal.places.fence.touch()
        kubelet.systemctl("start")


def _who_has_joined(journal: Journal) -> str:
    """A cluster that others have joined is no longer the attempt's to destroy."""

    def names() -> set[str]:
        etcd = connect_local()
        members = etcd.members()
        nodes = {key.removeprefix(_NODE_KEYS) for key in Store(etcd).keys(_NODE_KEYS, limit=10)}
        return nodes | {member.name or member.id for member in members if len(members) > 1}

    came_up = "founded" in journal.intents
    try:
        found = wait_for("etcd", names, Deadline(journal.attempt.undo_timeout if came_up else 0))
    except Failure as failure:
        # Nobody can have joined a cluster that never came up.
        return f"Its etcd cannot say whether others have joined: {failure}" if came_up else ""
    others = sorted(found - {journal.attempt.node_name})
    return f"Others have joined its cluster: {', '.join(others)}." if others else ""


def _save_logs(journal: Journal) -> None:
    """As far as it goes: a full disk must not stop the revert."""
    logs = journal.places.logs
    units = (f"--unit={unit}" for unit in ("kubelet", "containerd", "crio", "cri-docker"))
    with contextlib.suppress(Failure):
        since = f"--since=@{int(journal.began)}"
        programs.run(["journalctl", "--no-pager", "--lines=10000", since, *units], 10, log=logs / "services.log")
    for source in Path("/var/log/pods").glob("*/*/*.log"):
        with contextlib.suppress(OSError):
            if source.stat().st_mtime >= journal.began:
                copy = logs / source.relative_to("/var/log")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)
