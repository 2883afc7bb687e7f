"""The hosts and their cluster, as the survey found them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Cluster = Mapping[str, Any]


@dataclass(frozen=True)
class Host:
    name: str
    is_control_plane: bool
    selected: bool
    facts: Mapping[str, Any]  # empty if the host could not be looked at
    wishes: Mapping[str, Any] = field(default_factory=dict)  # from its variables
    problem: str = ""

    @property
    def node_name(self) -> str:
        return str(self.wishes.get("node_name") or self.facts["hostname"].lower())

    @property
    def address(self) -> str:
        return str(self.wishes.get("address", ""))

    def as_founder(self) -> Host:
        """With the name and address of the InitConfiguration, which are meant for one host."""
        return replace(self, wishes={**self.wishes, **self.wishes.get("as_founder", {})})

    @property
    def is_blank(self) -> bool:
        return bool(self.facts) and not self.facts["traces"] and not self.facts["unfinished"]

    @property
    def has_cluster(self) -> bool:
        return bool(self.facts) and self.facts["runs_api_server"] and not self.facts["unfinished"]


def cluster_of(hosts: Sequence[Host]) -> Cluster | None:
    return next((host.facts["cluster"] for host in hosts if host.is_control_plane and "cluster" in host.facts), None)
