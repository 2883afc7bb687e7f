"""Give a host that we did not join a journal, whose snapshot is of the host as it would be without its join."""

from __future__ import annotations

import time

from ..._attempt import journal as journals
from ..._attempt.journal import Journal, Places
from ..._distributions import choice as distributions
from ..._host import disk
from ..._rules.attempt import ETCD, Attempt, Leaver
from ..._rules.results import TakenOver


def take_over(attempt: Attempt, who: Leaver) -> TakenOver:
    """Only once the departure has committed: whoever finds this journal open cleans the host."""
    if Journal.load(attempt.id):
        return TakenOver(changed=False)
    journals.require_none_unfinished()
    places = Places(attempt.id)
    distribution = distributions.named(attempt.distribution)
    if distribution.has_files() and distribution.fingerprint() != who.installation:
        return TakenOver(changed=False, superseded=f"{distribution.name} has set the host up anew since")
    folders = distribution.installed_layout(with_etcd=who.cleans_etcd_data)
    snapshot = distribution.snapshot_without(folders, with_etcd_keys=attempt.datastore == ETCD)
    places.make()
    disk.flush_folders(places.folder)
    Journal(attempt, who.peer_url, folders, snapshot, began=time.time(), intents=["take_over"], leaver=who).save()
    return TakenOver()
