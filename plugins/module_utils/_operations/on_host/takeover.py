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
    if superseded := why_not(attempt, who):
        return TakenOver(changed=False, superseded=superseded)
    journal_for(attempt, who).save()
    return TakenOver()


def why_not(attempt: Attempt, who: Leaver) -> str:
    """Empty if the host is as it was when the departure was planned."""
    journals.require_none_unfinished()
    distribution = distributions.named(attempt.distribution)
    is_anew = distribution.has_files() and distribution.fingerprint() != who.installation
    return f"{distribution.name} has set the host up anew since" if is_anew else ""


def journal_for(attempt: Attempt, who: Leaver) -> Journal:
    """It is yet to be saved."""
    places, distribution = Places(attempt.id), distributions.named(attempt.distribution)
    folders = distribution.installed_layout(with_etcd=who.cleans_etcd_data)
    snapshot = distribution.snapshot_without(folders, with_etcd_keys=attempt.datastore == ETCD)
    places.make()
    disk.flush_folders(places.folder)
    return Journal(attempt, who.peer_url, folders, snapshot, began=time.time(), intents=["take_over"], leaver=who)
