"""A learner serves nothing until it has its first copy of the database, so this asks the leader how that is going."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from typing import Callable

from .._errors import Failure
from .._waiting import Deadline
from .cluster import Cluster

LOOK_INTERVAL = 1.0
# Heartbeats come to about 500 bytes a second.
BULK_BYTES = 64 * 1024
# etcd gives up on a snapshot that stalls for 5 s, and sends another, which may stall in the same way.
DOUBT_SECONDS = 15.0


@dataclass(frozen=True)
class Reading:
    """What one leader says about one learner."""

    leader_url: str
    committed: int
    acknowledged: int
    replicating: bool
    sent_bytes: float
    received_bytes: float
    sending_snapshot: bool
    failed_snapshots: float


class Transfer:
    """Notes progress on the deadline while a learner that is behind is being brought up to date."""

    def __init__(self, cluster: Cluster, deadline: Deadline) -> None:
        self._cluster = cluster
        self._deadline = deadline
        self._last: dict[str, Reading] = {}  # by the learner's ID
        self._next_look = self._doubted_until = -math.inf

    def watch(self, learner_id: str, leader_url: Callable[[], str]) -> None:
        """Never fails: a leader that cannot be read shows no progress."""
        if self._deadline.elapsed < self._next_look:
            return
        try:
            now = self._read(leader_url(), learner_id)
        except (Failure, LookupError, TypeError, ValueError):
            return
        finally:
            self._next_look = self._deadline.elapsed + LOOK_INTERVAL
        before, self._last = self._last.get(learner_id), {learner_id: now}
        if before and before.leader_url == now.leader_url:
            if now.failed_snapshots > before.failed_snapshots:
                self._doubted_until = self._deadline.elapsed + DOUBT_SECONDS
            if self._advanced(before, now):
                self._deadline.note_progress()

    def how_far(self) -> str:
        """In words, or empty if the leader has not said that the learner is behind."""
        now = next(iter(self._last.values()), None)
        if not now or now.acknowledged >= now.committed:
            return ""
        if now.sending_snapshot:
            return "it is receiving a snapshot of the database."
        if not (now.replicating and now.received_bytes):
            return ""
        megabytes = now.sent_bytes / 1e6
        return f"it has {now.acknowledged} of {now.committed} raft entries, and was sent {megabytes:.0f} MB."

    def _advanced(self, before: Reading, now: Reading) -> bool:
        if now.acknowledged >= before.committed:
            return False  # It only keeps up with new writes, so the transfer is not why it is silent.
        if now.acknowledged > before.acknowledged:
            return True
        if now.received_bytes <= before.received_bytes:
            return False  # It does not even answer heartbeats.
        if now.sending_snapshot:  # which is acknowledged, and counted as sent, only at its end
            return self._deadline.elapsed >= self._doubted_until
        # The leader repeats its first entries at each heartbeat until they arrive, and on a slow link the rest then
        # queue behind those copies. Until they do arrive, what is sent proves nothing.
        return now.replicating and now.sent_bytes - before.sent_bytes > BULK_BYTES

    def _read(self, url: str, learner_id: str) -> Reading:
        raft = json.loads(self._cluster.page(url, "/debug/vars"))["raft.status"]
        progress = raft["progress"][learner_id]
        metrics = self._cluster.page(url, "/metrics")

        def metric(name: str) -> float:
            # A series appears only once it has counted something.
            found = re.search(rf'^etcd_network_{name}{{.*"{learner_id}".*}} (\S+)', metrics, re.MULTILINE)
            return float(found[1]) if found else 0.0

        return Reading(
            leader_url=url,
            committed=int(raft["commit"]),
            acknowledged=int(progress["match"]),
            replicating=progress["state"] == "StateReplicate",
            sent_bytes=metric("peer_sent_bytes_total"),
            received_bytes=metric("peer_received_bytes_total"),
            sending_snapshot=metric("snapshot_send_inflights_total") > 0,
            failed_snapshots=metric("snapshot_send_failures"),
        )
