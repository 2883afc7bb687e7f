"""A departure's steps up to its commit. Revoke and Release undo them, and after it a join's undos remove the host."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional

from .._rules.attempt import Leaver
from .._rules.results import Done, Drained
from .join import Probe
from .step import ClusterStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster


@dataclass(frozen=True)
class Examine(ClusterStep[Drained]):
    """For check mode: it refuses what the claim would, and names the Pods."""

    name, chooses_helper = "examine", True
    leaver: Leaver

    @classmethod
    def due(cls, progress: Progress) -> Optional[Examine]:
        return cls(progress.case.leaver) if progress.case.leaver else None

    def run(self, cluster: Cluster) -> Drained:
        cluster.departure.require_usable(patient=False)
        return cluster.departure.examine(self.leaver)


@dataclass(frozen=True)
class ClaimLeaver(ClusterStep[Done]):
    name, begins = "claim_leaver", True
    leaver: Leaver

    @classmethod
    def due(cls, progress: Progress) -> Optional[ClaimLeaver]:
        return cls(progress.case.leaver) if progress.case.leaver and progress.of(Probe) else None

    def run(self, cluster: Cluster) -> Done:
        return cluster.departure.claim(self.leaver)


@dataclass(frozen=True)
class Drain(ClusterStep[Drained]):
    name = "drain"
    leaver: Leaver

    @classmethod
    def due(cls, progress: Progress) -> Optional[Drain]:
        leaver = progress.case.leaver
        return cls(leaver) if leaver and leaver.drains and progress.of(ClaimLeaver) else None

    def run(self, cluster: Cluster) -> Drained:
        return cluster.departure.drain(self.leaver)


@dataclass(frozen=True)
class CommitDeparture(ClusterStep[Done]):
    name, departs = "commit_departure", True
    leaver: Leaver

    @classmethod
    def due(cls, progress: Progress) -> Optional[CommitDeparture]:
        leaver = progress.case.leaver
        return (
            cls(leaver) if leaver and progress.of(ClaimLeaver) and (progress.of(Drain) or not leaver.drains) else None
        )

    def run(self, cluster: Cluster) -> Done:
        return cluster.departure.commit(self.leaver)
