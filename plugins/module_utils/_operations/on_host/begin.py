"""The first step on a host: the last checks, the snapshot, the journal and the distribution's input."""

from __future__ import annotations

import time

from ..._attempt import journal as journals
from ..._attempt.advance import advertised_address
from ..._attempt.journal import Journal, Places
from ..._distributions import choice as distributions
from ..._errors import Refusal
from ..._etcd.urls import url_for
from ..._host import disk, kubelet, listener
from ..._rules.attempt import BOOTSTRAP, Attempt, Secrets, Target
from ..._rules.results import Begun


def begin(attempt: Attempt, secrets: Secrets, address: str, target: Target | None) -> Begun:
    places, distribution = Places(attempt.id), distributions.named(attempt.distribution)
    if places.early_stop_mark.exists():
        raise Refusal(f"Attempt {attempt.id} has been given up.")
    folders = distribution.layout(attempt.kind, secrets, target)
    journals.require_none_unfinished()
    if traces := distribution.traces(folders):
        raise Refusal(f"The host is not blank: it has {', '.join(traces)}.")
    listener.end_all()  # Another run's preflight must not hold our ports.
    advertised = advertised_address(attempt.kind, address, target)
    peer_url = url_for(advertised, distribution.peer_port(target)) if attempt.has_member else ""

    places.make(places.volatile)
    snapshot = distribution.snapshot(folders, attempt.kind, secrets, places.copies)
    # The journal must not survive a power cut without the copies that it speaks of.
    disk.flush_folders(places.folder)
    now = time.time()
    journal = Journal(attempt, peer_url, folders, snapshot, began=now, live_until=now + attempt.lease)
    journal.save()

    if attempt.kind != BOOTSTRAP:  # Nothing of a bootstrap is reverted while its host is away.
        kubelet.set_guard(distribution.kubelet_unit, marker=places.volatile)
    distribution.prepare(journal, secrets, address, target)
    return Begun(peer_url=peer_url)
