"""Wait on the joiner for its learner to catch up, since only there can a crash be told from a long transfer."""

from __future__ import annotations

from dataclasses import asdict

from ..._attempt import permit
from ..._attempt.journal import Journal
from ..._errors import Pending
from ..._etcd import connection, data
from ..._etcd.matching import Selector
from ..._etcd.promotion import Promotion
from ..._rules.attempt import Target
from ..._waiting import Checkpoint, Deadline, wait_for


def wait(journal: Journal, target: Target, checkpoint: Checkpoint) -> None:
    """Probing the voters is left to the helper, which does so just before it sends the promotion."""
    cluster, deadline = connection.connect(target.client_urls), Deadline(journal.attempt.step_timeout)
    promotion = Promotion(cluster, Selector(peer_urls=(journal.peer_url,)), deadline, check_mode=True)
    keep_alive = permit.to_add(cluster, asdict(journal.attempt))

    def look() -> None:
        checkpoint()
        keep_alive()
        members = cluster.members()
        try:
            if not promotion.is_done(members):
                promotion.require_caught_up(members)
        except Pending as pending:
            received, size = data.database_size(journal.layout.etcd_data) >> 20, target.database_size >> 20
            if 0 < received < size:
                raise Pending(
                    f"{received} of about {size} MiB are on its disk; {pending.state}", pending.advice
                ) from pending
            raise

    wait_for("the etcd learner to catch up", look, deadline, promotion.poll_interval)
    permit.note_caught_up(cluster, journal.attempt)
