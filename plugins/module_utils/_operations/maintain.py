"""The steps that only `maintain` has. It changes nothing on the host that could be undone, and so has no journal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._rules.results import Done, Drained
from .step import ClusterStep

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster


@dataclass(frozen=True)
class DrainHost(ClusterStep[Drained]):
    name = "drain_host"

    def run(self, cluster: Cluster) -> Drained:
        return cluster.change.drain()


@dataclass(frozen=True)
class BeginMaintenance(ClusterStep[Done]):
    """From here on the Node stays cordoned until its host is seen to serve."""

    name = "begin_maintenance"

    def run(self, cluster: Cluster) -> Done:
        return cluster.change.begin_maintenance()


@dataclass(frozen=True)
class CommitMaintenance(ClusterStep[Done]):
    name = "commit_maintenance"

    def run(self, cluster: Cluster) -> Done:
        return cluster.change.commit()
