"""An attempt: one try of one host to found or join a cluster."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, fields
from typing import Any, Callable, TypeVar

from .._errors import Refusal

BOOTSTRAP, CONTROL_PLANE, WORKER = "bootstrap", "control_plane", "worker"

# The kubelet registers with both. The label proves whose Node it is, even if we never saw it appear.
LABEL = "cleanjoin.k8s/attempt"
TAINT_KEY = "cleanjoin.k8s/joining"
TAINT = f"{TAINT_KEY}:NoSchedule"

FORMAT = 1

Result = dict[str, Any]
# Says what a step is about to wait for.
Announce = Callable[[str], None]

T = TypeVar("T")


class Unreadable(Refusal):
    """A journal or a record on whose word nothing may be undone."""


@dataclass(frozen=True)
class Attempt:
    id: str
    kind: str
    host: str  # in the inventory
    node_name: str
    hostname: str
    machine_id: str
    cluster_uid: str  # of its kube-system namespace; empty for a bootstrap
    token_id: str  # the public half of its bootstrap token
    step_timeout: int
    tasks_timeout: int  # 0 if the user has no tasks

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Attempt:
        attempt = cls(**data)
        well_typed = all(type(data[field.name]).__name__ == field.type for field in fields(cls))
        if not well_typed or attempt.kind not in (BOOTSTRAP, CONTROL_PLANE, WORKER):
            raise ValueError("not an attempt")
        return attempt

    @property
    def label(self) -> str:
        return f"{LABEL}={self.id}"

    @property
    def undo_timeout(self) -> int:
        """However little the steps are given, an undo must outlast etcd's own delays of 5 to 7 s."""
        return max(self.step_timeout, 30)

    @property
    def lease(self) -> int:
        """For how long after a sign of life its run is taken to be alive: a step, and the way to the next."""
        return self.step_timeout + min(60, max(10, self.step_timeout // 2))

    @property
    def token_description(self) -> str:
        return f"cleanjoin.k8s attempt {self.id}"


@dataclass(frozen=True, repr=False)
class Secrets:
    """Travels as one no_log string. The user's documents are here because they may hold tokens."""

    token: str
    certificate_key: str
    documents: list[dict[str, Any]]

    @classmethod
    def parse(cls, text: str) -> Secrets:
        return cls(**json.loads(text))

    def to_text(self) -> str:
        return json.dumps(asdict(self))


def parse_stored(text: str, what: str, build: Callable[[dict[str, Any]], T]) -> T:
    """Read a journal or a record."""
    try:
        data = json.loads(text)
        found = data.pop("format")
        if found == FORMAT:
            return build(data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreadable(f"{what} is damaged, or is not ours.") from error
    raise Unreadable(f"{what} has format {found}, and this release reads format {FORMAT}. Upgrade cleanjoin.k8s.")


def to_stored(data: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **data}, sort_keys=True)
