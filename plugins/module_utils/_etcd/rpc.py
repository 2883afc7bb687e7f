"""The part of etcd's API that we use, and what its errors mean.

Above the transports, a message is a dict in protobuf's JSON mapping, which is what the gateway speaks.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from .._errors import Failure, Pending

Json = dict[str, Any]

# Field name: (number, kind). A kind is int, bool, str, bytes, a Schema, or a list of one kind for a repeated field.
Schema = dict[str, tuple[int, Any]]


@dataclass(frozen=True)
class Method:
    grpc_name: str
    gateway_path: str
    request: Schema
    reply: Schema
    # Asks a member that has no leader to say so at once, not after its 7 s request timeout.
    needs_leader: bool = True


class Transport(Protocol):
    def call(self, url: str, method: Method, request: Json, timeout: float) -> Json:
        """Send the request at most once. Raises Rejected, Unusable, or Pending if the result is unknown."""

    def snapshot(self, url: str, silence: float) -> Iterator[bytes]:
        """Its blocks, as they arrive. Raises as `call` does, also after so many seconds with none."""


class Rejected(Failure):
    """etcd answered, and did not do it."""

    def __init__(self, url: str, reason: str) -> None:
        super().__init__(f"etcd at {url} refused the request: {reason}")
        self.reason = reason


class Unusable(Failure):
    """Waiting will not help with this endpoint, though another may do."""


class TlsFailed(Unusable):
    """As a transport reports it, which is too vague for the operator."""


class Expired(Unusable):
    """Our client certificate is out of date, so no other endpoint will do either."""


class HungUp(Pending):
    """A lost reply, a port that serves gRPC alone, the wrong scheme or a refused certificate: they look alike."""


class Interrupted(Pending):
    """A voter that had just proved its quorum did not finish its answer."""


# etcd's versions disagree on status codes, so errors are told apart by their whole text.
ID_EXISTS = "member ID already exist"
LEARNER_BEHIND = "can only promote a learner member which is in sync with leader"
LEASE_NOT_FOUND = "requested lease not found"
MEMBER_NOT_FOUND = "member not found"
NO_SPACE = "mvcc: database space exceeded"
NOT_A_LEARNER = "can only promote a learner member"
NOT_ENOUGH_STARTED = "re-configuration failed due to not enough started members"
NOT_LEADER = "not leader"
PEER_URL_EXISTS = "Peer URLs already exists"
TOO_MANY_LEARNERS = "too many learner members in cluster"
UNHEALTHY = "unhealthy cluster"

# CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, INTERNAL and UNAVAILABLE
_INCONCLUSIVE_CODES = (1, 2, 4, 13, 14)
# Since 3.6, the last two come as FAILED_PRECONDITION.
_INCONCLUSIVE_REASONS = ("too many requests", "not capable", "rpc not supported for learner")


def error_for(url: str, code: int, text: str) -> Failure:
    """The exception for a gRPC status."""
    reason = text.removeprefix("etcdserver: ")
    if reason in (UNHEALTHY, NOT_ENOUGH_STARTED):
        return Rejected(url, reason)
    if code in _INCONCLUSIVE_CODES or reason in _INCONCLUSIVE_REASONS:
        return Pending(f"{url}: {reason}")
    return Rejected(url, reason)


_HEADER: Schema = {"cluster_id": (1, int), "member_id": (2, int), "revision": (3, int)}
_MEMBER: Schema = {
    "ID": (1, int),
    "name": (2, str),
    "peerURLs": (3, [str]),
    "clientURLs": (4, [str]),
    "isLearner": (5, bool),
}
_KEY: Schema = {"key": (1, bytes)}
_COMPARE: Schema = {"target": (2, int), "key": (3, bytes), "create_revision": (5, int), "value": (7, bytes)}
_PUT: Schema = {**_KEY, "value": (2, bytes), "lease": (3, int)}
_OPERATION: Schema = {"request_put": (2, _PUT), "request_delete_range": (3, _KEY)}

STATUS = Method(
    "Maintenance/Status",
    "maintenance/status",
    request={},
    reply={
        "header": (1, _HEADER),
        "version": (2, str),
        "dbSize": (3, int),
        "leader": (4, int),
        "raftIndex": (5, int),
        "raftAppliedIndex": (7, int),
        "errors": (8, [str]),
        "isLearner": (10, bool),
    },
    needs_leader=False,
)
SNAPSHOT = Method("Maintenance/Snapshot", "maintenance/snapshot", request={}, reply={"blob": (3, bytes)})
ALARM_LIST = Method("Maintenance/Alarm", "maintenance/alarm", request={}, reply={})
MOVE_LEADER = Method(
    "Maintenance/MoveLeader", "maintenance/transfer-leadership", request={"targetID": (1, int)}, reply={}
)
MEMBER_LIST = Method(
    "Cluster/MemberList", "cluster/member/list", request={}, reply={"members": (2, [_MEMBER])}, needs_leader=False
)
MEMBER_ADD = Method(
    "Cluster/MemberAdd", "cluster/member/add", request={"peerURLs": (1, [str]), "isLearner": (2, bool)}, reply={}
)
MEMBER_PROMOTE = Method("Cluster/MemberPromote", "cluster/member/promote", request={"ID": (1, int)}, reply={})
MEMBER_REMOVE = Method("Cluster/MemberRemove", "cluster/member/remove", request={"ID": (1, int)}, reply={})
RANGE = Method(
    "KV/Range",
    "kv/range",
    request={**_KEY, "range_end": (2, bytes), "limit": (3, int), "serializable": (7, bool), "keys_only": (8, bool)},
    reply={"header": (1, _HEADER), "kvs": (2, [{**_KEY, "value": (5, bytes)}])},
)
LOCAL_RANGE = replace(RANGE, needs_leader=False)
LEASE_GRANT = Method("Lease/LeaseGrant", "lease/grant", request={"TTL": (1, int)}, reply={"ID": (2, int)})
TXN = Method(
    "KV/Txn",
    "kv/txn",
    request={"compare": (1, [_COMPARE]), "success": (2, [_OPERATION])},
    reply={"succeeded": (2, bool)},
)
