"""Checkpoints by which the etcd modules change the membership only while the roles' attempt may."""

from __future__ import annotations

from typing import Any

from .._etcd.cluster import Cluster
from .._etcd.store import Store
from .._waiting import Checkpoint
from .model import Attempt
from .record import Aborted, Ledger


def to_add(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))
    return lambda: ledger.keep_alive("add_learner")


def to_promote(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))
    return lambda: ledger.keep_alive("promote")


def to_remove(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))

    def require_claim() -> None:
        if not ledger.holds_claim():
            raise Aborted(f"Another run has settled attempt {attempt['id']}, so the member at its URL is not its own.")

    return require_claim
