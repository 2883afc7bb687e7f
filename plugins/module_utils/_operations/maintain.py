"""The steps that only `maintain` has. It changes nothing on the host that could be undone, and so has no journal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional

from .._rules.results import Done, Drained
from .step import ClusterStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster


@dataclass(frozen=True)
class DrainHost(ClusterStep[Drained]):
    """An upgrade has it too."""

    name = "drain_host"

    @classmethod
    def due(cls, progress: Progress) -> Optional[DrainHost]:
        return cls() if not progress.case.update or progress.case.update.drains else None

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
