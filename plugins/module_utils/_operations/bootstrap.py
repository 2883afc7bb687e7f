"""What a bootstrap has beside a join's Begin, LiftGuard and Close. Stop and Restore undo it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._rules.results import Done
from .step import HostStep

if TYPE_CHECKING:
    from .on_host.host import Host


@dataclass(frozen=True)
class RequireNoRival(HostStep[Done]):
    """It only looks, and runs on each of the other control planes."""

    name = "require_no_rival"

    def take(self, host: Host) -> Done:
        from .on_host import rivals

        rivals.require_none(host.attempt)
        return Done(changed=False)


@dataclass(frozen=True)
class Found(HostStep[Done]):
    name = "found"

    def run(self, host: Host) -> Done:
        host.distribution.steps().found(host.journal())
        return Done()
