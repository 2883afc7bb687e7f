"""Checkpoints by which the etcd modules change the membership only while the roles' claim allows it."""

from __future__ import annotations

import os
from typing import Any, cast

from .._errors import Pending
from .._etcd.change import Outcome
from .._etcd.cluster import Cluster
from .._etcd.store import Store
from .._rules.attempt import Attempt
from .._waiting import Checkpoint, Deadline, wait_for
from .record import Aborted, Ledger, live_claimant

# The attempt whose join or verify tasks this process belongs to. See users_tasks.yml.
OWN_ATTEMPT = "CLEANJOIN_WITHIN_ATTEMPT"
_ADD, _PROMOTE = "add_learner", "promote"


def unless_claimed(cluster: Cluster) -> Checkpoint:
    """For a call that is not the roles'. A dead attempt does not stop it, so that the operator can mend by hand."""

    def give_way() -> None:
        holder, attempt_id = live_claimant(Store(cluster)) or ("", "")
        if holder and attempt_id != os.environ.get(OWN_ATTEMPT):
            raise Pending(
                f"the claim on the cluster's membership is held by {holder}. Let it finish. If its run is over, "
                f"run cleanjoin.k8s.recover, or give this task the environment variable {OWN_ATTEMPT}={attempt_id}."
            )

    return give_way


def to_add(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))
    return lambda: ledger.keep_alive(_ADD)


def note_member(cluster: Cluster, attempt: dict[str, Any], added: Outcome) -> None:
    """Its ID is what tells it from a later member at its address."""
    own, member = Attempt(**attempt), cast("dict[str, str]", added.details["member"])
    ledger = Ledger(Store(cluster), own)
    wait_for("the record to be written", lambda: ledger.amend(member_id=member["id"]), Deadline(own.step_timeout))
    ledger.note_done(_ADD)


def to_promote(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))
    return lambda: ledger.keep_alive(_PROMOTE)


def note_promotion(cluster: Cluster, attempt: dict[str, Any], promoted: Outcome) -> None:
    Ledger(Store(cluster), Attempt(**attempt)).note_done(_PROMOTE)


def note_caught_up(cluster: Cluster, attempt: Attempt) -> None:
    Ledger(Store(cluster), attempt).note_done(_ADD)


def to_remove(cluster: Cluster, attempt: dict[str, Any]) -> Checkpoint:
    ledger = Ledger(Store(cluster), Attempt(**attempt))

    def require_claim() -> None:
        if not ledger.holds_claim():
            raise Aborted(f"Another run has settled attempt {attempt['id']}, so the member at its URL is not its own.")

    return require_claim
