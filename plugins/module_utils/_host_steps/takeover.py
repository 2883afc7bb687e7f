"""Give a host that we did not join a journal, whose snapshot is of the host as it would be without its join."""

from __future__ import annotations

import time
from typing import Any

from .._attempt import distribution as distributions
from .._attempt import journal as journals
from .._attempt.journal import Journal, Places
from .._attempt.model import ETCD, Attempt, Leaver, Result
from .._host import disk


def take_over(attempt: Attempt, leaver: dict[str, Any]) -> Result:
    """Only once the departure has committed: whoever finds this journal open cleans the host."""
    if Journal.load(attempt.id):
        return {"changed": False}
    journals.require_none_unfinished()
    who, places = Leaver(**leaver), Places(attempt.id)
    distribution = distributions.named(attempt.distribution)
    if distribution.has_files() and distribution.fingerprint() != who.installation:
        return {"changed": False, "overtaken": f"{distribution.name} has set the host up anew since"}
    folders = distribution.installed_layout(with_etcd=who.cleans_etcd_data)
    snapshot = distribution.snapshot_without(folders, with_etcd_keys=attempt.datastore == ETCD)
    places.make()
    disk.flush_folders(places.folder)
    Journal(attempt, who.peer_url, folders, snapshot, began=time.time(), intents=["take_over"]).save()
    return {"changed": True}
