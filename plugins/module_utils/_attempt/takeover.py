"""Give a host that we did not join a journal, whose snapshot is of the host as it would be without kubeadm's work."""

from __future__ import annotations

import time
from typing import Any

from .._host import disk
from .._host.snapshot import Snapshot
from .._kubeadm import installed
from . import journal as journals
from .journal import Journal, Places
from .model import Attempt, Leaver, Result


def take_over(attempt: Attempt, leaver: dict[str, Any]) -> Result:
    """Only once the departure has committed: whoever finds this journal open cleans the host."""
    if Journal.load(attempt.id):
        return {"changed": False}
    journals.require_none_unfinished()
    who, places = Leaver(**leaver), Places(attempt.id)
    if installed.has_files() and installed.fingerprint() != who.installation:
        return {"changed": False, "overtaken": "kubeadm has set the host up anew since"}
    folders = installed.find_layout(with_etcd=who.cleans_etcd_data)
    snapshot = Snapshot.without(folders.made_by_kubeadm(), folders.kubelet_root, installed.runtime_socket())
    for folder in (journals.STORE, places.folder, places.logs):
        folder.mkdir(mode=0o700, exist_ok=True)
    disk.flush_folders(places.folder)
    Journal(attempt, who.peer_url, folders, snapshot, began=time.time(), intents=["take_over"]).save()
    return {"changed": True}
