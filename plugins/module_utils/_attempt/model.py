"""An attempt: one try of one host to found or join a cluster."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

from .._errors import Refusal

BOOTSTRAP, CONTROL_PLANE, WORKER = "bootstrap", "control_plane", "worker"

# The kubelet registers with both. The label proves whose Node it is, even if we never saw it appear.
LABEL = "cleanjoin.k8s/attempt"
TAINT_KEY = "cleanjoin.k8s/joining"
TAINT = f"{TAINT_KEY}:NoSchedule"

FORMAT = 1

Result = dict[str, Any]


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
    tasks_timeout: int

    @property
    def label(self) -> str:
        return f"{LABEL}={self.id}"

    @property
    def undo_timeout(self) -> int:
        """However little the steps are given, an undo must outlast etcd's own delays of 5 to 7 s."""
        return max(self.step_timeout, 30)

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


def parse_stored(text: str, what: str) -> dict[str, Any]:
    """The content of a journal or a record. Nothing is undone on the word of one that we cannot read."""
    try:
        data: dict[str, Any] = json.loads(text)
        found = data.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(f"{what} is damaged, or is not ours.") from error
    if found != FORMAT:
        raise Refusal(f"{what} has format {found}, and this release reads format {FORMAT}. Upgrade cleanjoin.k8s.")
    return data


def to_stored(data: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **data}, sort_keys=True)
