"""The steps that only `renew_certificates` has, and their undo."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Optional

from .._rules.attempt import RENEW
from .._rules.decision import Verdict
from .._rules.results import Checked, Done
from .change import verdict_if_open
from .step import HostStep, Progress

if TYPE_CHECKING:
    from .on_host.host import Host


@dataclass(frozen=True)
class Renew(HostStep[Done]):
    name = "renew"
    token: str = field(repr=False)

    @classmethod
    def due(cls, progress: Progress) -> Renew:
        return cls(progress.secrets().token if progress.case.attempt.token_id else "")

    def run(self, host: Host) -> Done:
        from .on_host import changing

        return changing.renew(host.journal(), self.token)


@dataclass(frozen=True)
class RestartRenewed(HostStep[Done]):
    name = "restart_renewed"

    def run(self, host: Host) -> Done:
        from .on_host import changing

        return changing.restart(host.journal())


@dataclass(frozen=True)
class CommitRenewal(HostStep[Done]):
    name = "commit_renewal"

    def run(self, host: Host) -> Done:
        from .on_host import changing

        return changing.commit(host.journal())


@dataclass(frozen=True)
class PutBackCertificates(HostStep[Checked]):
    name, closes = "put_back_certificates", True

    @classmethod
    def due(cls, progress: Progress) -> Optional[PutBackCertificates]:
        return cls() if verdict_if_open(progress, [RENEW]) is Verdict.ROLL_BACK else None

    def run(self, host: Host) -> Checked:
        from .on_host import changing

        return changing.put_back(host.journal())


@dataclass(frozen=True)
class KeepCertificates(HostStep[Checked]):
    """Those that the host has now: as cleanjoin_in_use asks, or as it has been set up anew."""

    name, closes = "keep_certificates", True
    commits: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[KeepCertificates]:
        verdict = verdict_if_open(progress, [RENEW])
        return cls(verdict is Verdict.ROLL_FORWARD) if verdict in (Verdict.ROLL_FORWARD, Verdict.SUPERSEDED) else None

    def run(self, host: Host) -> Checked:
        from .on_host import changing

        return changing.keep(host.journal()) if self.commits else changing.abandon(host.journal())
