"""The first step of a revert: stop what runs, save the logs, and find out whether the host is still ours to undo."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from .._errors import Failure
from .._etcd.connection import connect_local
from .._etcd.store import Store
from .._host import network, programs
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for
from . import revival
from .journal import OPEN, Journal, Places
from .model import BOOTSTRAP, Result

_NODE_KEYS = "/registry/minions/"
_WITH_ETCD = {"found", "start_etcd", "take_over"}


def stop_running_step(attempt_id: str) -> None:
    """Done before the host's lock is taken, since that step holds it."""
    with contextlib.suppress(FileNotFoundError):
        Places(attempt_id).fence.touch()
    programs.kill_owned(attempt_id)


def fence(journal: Journal) -> Result:
    """`overtaken` says why the host is no longer the attempt's to undo, and `doubt` why that cannot be known."""
    overtaken = doubt = ""
    if journal.state == OPEN:
        overtaken = _later_kubeadm_run(journal)
    if journal.state == OPEN and not overtaken:
        _save_logs(journal)
        try:
            overtaken = _who_has_joined(journal) if journal.attempt.kind == BOOTSTRAP else ""
        except Failure as failure:
            doubt = f"its etcd cannot say whether others have joined: {failure}"
    return {
        "changed": journal.state == OPEN,
        "state": journal.state,
        "intents": journal.intents,
        "peer_url": journal.peer_url,
        "has_moved": bool(journal.peer_url) and urlsplit(journal.peer_url).hostname not in network.addresses(),
        "logs": str(journal.places.logs),
        "overtaken": overtaken,
        "doubt": doubt,
    }


def _later_kubeadm_run(journal: Journal) -> str:
    flags = written.text_of(layout.KUBELET_FLAGS)
    # A file that a power cut has torn lacks the label too.
    is_rewritten = flags.rstrip().endswith('"') and layout.KUBELET_FLAGS.stat().st_mtime > journal.began
    has_other_etcd = layout.manifest("etcd").exists() and not _WITH_ETCD.intersection(journal.intents)
    if has_other_etcd or (is_rewritten and journal.attempt.label not in flags):
        return "kubeadm has set the host up anew since"
    return ""


def _who_has_joined(journal: Journal) -> str:
    """A cluster that others have joined is no longer the attempt's to destroy."""

    if layout.manifest("etcd").exists() and "stop" not in journal.intents:
        with contextlib.suppress(Failure, OSError):
            revival.start_kubelet(journal, "start")

    def names() -> set[str]:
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
