"""Start the host's etcd again, because the cluster has no quorum without it."""

from __future__ import annotations

import contextlib

from .._errors import Failure
from .._etcd import data
from .._etcd.connection import connect_local
from .._host import disk, kubelet
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for
from .journal import Journal
from .model import Result


def revive(journal: Journal) -> Result:
    with contextlib.suppress(Failure):
        connect_local().members()
        return {"changed": False, "quorum": True}
    with contextlib.suppress(Failure):
        if not any(journal.peer_url in member.peer_urls for member in connect_local().last_known_members()):
            return {"changed": False, "quorum": False}  # It was removed, so quorum is lost for another reason.
    # A voter that has forgotten its log must not vote.
    if not data.logs(journal.layout.etcd_data):
        return {"changed": False, "quorum": False}
    if not layout.manifest("etcd").exists() and journal.places.etcd_manifest.exists():
        disk.write_atomically(layout.manifest("etcd"), written.text_of(journal.places.etcd_manifest))
    # A kubelet that runs may be backing off from etcd's container for minutes.
    start_kubelet(journal, "restart")
    deadline = Deadline(journal.attempt.undo_timeout)
    wait_for("the host's etcd to start, and quorum to return", lambda: connect_local().members(), deadline)
    return {"changed": True, "quorum": True}


def start_kubelet(journal: Journal, command: str) -> None:
    """Also after a reboot, when the guard holds it back. The revert deletes any Node that it registers."""
    journal.places.volatile.mkdir(mode=0o700, exist_ok=True)
    journal.places.fence.touch()
    kubelet.systemctl(command)
