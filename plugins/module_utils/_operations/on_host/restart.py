"""Start the host's etcd again, because the cluster has no quorum without it."""

from __future__ import annotations

import contextlib

from ..._attempt.journal import Journal
from ..._distributions import choice as distributions
from ..._errors import Failure
from ..._etcd import data
from ..._etcd.connection import connect_local
from ..._rules.results import Restarted
from ..._waiting import Deadline, wait_for


def for_quorum(journal: Journal) -> Restarted:
    with contextlib.suppress(Failure):
        connect_local().members()
        return Restarted(changed=False, has_quorum=True)
    # A voter that has forgotten its log must not vote.
    if not data.logs(journal.layout.etcd_data):
        return Restarted(changed=False)
    with contextlib.suppress(Failure):
        owner, members = data.owner_of(journal.layout.etcd_data), connect_local().last_known_members()
        if not any(journal.peer_url in it.peer_urls or (owner and owner.member_id == it.id) for it in members):
            return Restarted(changed=False)  # It was removed, so quorum is lost for another reason.
    distributions.named(journal.attempt.distribution).start_etcd_again(journal)
    deadline = Deadline(journal.attempt.undo_timeout)
    wait_for("the host's etcd to start, and quorum to return", lambda: connect_local().members(), deadline)
    return Restarted(has_quorum=True)
