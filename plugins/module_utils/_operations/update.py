"""The steps that `reconfigure` and `upgrade` have beside those of any change, and their undo."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Optional

from .._rules.attempt import UPDATES
from .._rules.decision import Verdict
from .._rules.results import BackedUp, Checked, Done, Restored
from .._rules.update import (
    ETCD,
    INSTALL_KUBEADM,
    INSTALL_KUBELET,
    KUBELET,
    UPDATE_CONTROL_PLANE,
    UPDATE_KUBELET,
    Configuration,
    Update,
)
from .._rules.wire import parse
from .change import verdict_if_open
from .look import Situation
from .step import ClusterStep, HostStep, Progress

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host


@dataclass(frozen=True)
class BackUpFirst(HostStep[BackedUp]):
    name = "back_up_first"
    before: str

    @classmethod
    def due(cls, progress: Progress) -> Optional[BackUpFirst]:
        update = _update(progress)
        what = "etcd-of-" * (ETCD in update.components) + update.version.rpartition(".")[0]
        return cls(what) if update.point_of_no_return else None

    def run(self, host: Host) -> BackedUp:
        from .._backup import taking
        from .._survey.look import Look, look

        request = taking.Request(host.attempt.step_timeout, before=self.before)
        taken = taking.Backup(request, look(Look())["facts"]).take()
        return BackedUp(path=taken.path, first=taken.first)


@dataclass(frozen=True)
class InstallKubeadm(HostStep[Done]):
    """If the user's tasks install it, this writes down that they are about to."""

    name = INSTALL_KUBEADM

    @classmethod
    def due(cls, progress: Progress) -> Optional[InstallKubeadm]:
        return cls() if _update(progress).installed_by(cls.name) else None

    def run(self, host: Host) -> Done:
        from .on_host import updating

        return updating.install(host.journal(), self.name)


@dataclass(frozen=True)
class StepDown(ClusterStep[Done]):
    """Just before its etcd restarts: a drain or an installation may have taken long since the claim's checks."""

    name = "step_down"

    @classmethod
    def due(cls, progress: Progress) -> Optional[StepDown]:
        attempt = progress.case.attempt
        return cls() if attempt.has_record and attempt.has_member and cls.is_needed_by(_update(progress)) else None

    @staticmethod
    def is_needed_by(update: Update) -> bool:
        return ETCD in update.components

    def run(self, cluster: Cluster) -> Done:
        return cluster.change.step_down()


@dataclass(frozen=True)
class UpdateControlPlane(HostStep[Done]):
    name = UPDATE_CONTROL_PLANE
    configuration: Any = field(repr=False)  # On the controller it is a stand-in.

    @classmethod
    def due(cls, progress: Progress) -> Optional[UpdateControlPlane]:
        update = _update(progress)
        return cls(progress.case.configuration) if update.certificates or {*update.components} - {KUBELET} else None

    def run(self, host: Host) -> Done:
        from .on_host import updating

        return updating.update_control_plane(host.journal(), _parsed(self.configuration))


@dataclass(frozen=True)
class StepDownForInstall(StepDown):
    """A package, or the user's tasks, may restart the kubelet."""

    name = "step_down_for_install"

    @staticmethod
    def is_needed_by(update: Update) -> bool:
        return KUBELET in update.programs


@dataclass(frozen=True)
class InstallKubelet(InstallKubeadm):
    """And kubectl."""

    name = INSTALL_KUBELET


@dataclass(frozen=True)
class StepDownForKubelet(StepDown):
    name = "step_down_for_kubelet"

    @staticmethod
    def is_needed_by(update: Update) -> bool:
        return update.drains


@dataclass(frozen=True)
class UpdateKubelet(HostStep[Done]):
    name = UPDATE_KUBELET
    configuration: Any = field(repr=False)

    @classmethod
    def due(cls, progress: Progress) -> Optional[UpdateKubelet]:
        return cls(progress.case.configuration) if KUBELET in _update(progress).components else None

    def run(self, host: Host) -> Done:
        from .on_host import updating

        return updating.update_kubelet(host.journal(), _parsed(self.configuration))


@dataclass(frozen=True)
class CommitUpdate(HostStep[Done]):
    name = "commit_update"

    def run(self, host: Host) -> Done:
        from .on_host import updating

        return updating.commit(host.journal())


@dataclass(frozen=True)
class BeginPutBack(HostStep[Done]):
    """Before the user's tasks install the earlier programs, which would otherwise look like someone's use."""

    name = "begin_put_back"

    @classmethod
    def due(cls, progress: Progress) -> Optional[BeginPutBack]:
        return cls() if _earlier_programs(progress) else None

    def run(self, host: Host) -> Done:
        from .on_host import updating

        return updating.begin_put_back(host.journal())


@dataclass(frozen=True)
class PutBackUpdate(HostStep[Restored]):
    name, closes = "put_back_update", True

    @classmethod
    def due(cls, progress: Progress) -> Optional[PutBackUpdate]:
        return cls() if verdict_if_open(progress, UPDATES) is Verdict.ROLL_BACK else None

    def run(self, host: Host) -> Restored:
        from .on_host import updating

        return updating.put_back(host.journal())


@dataclass(frozen=True)
class KeepUpdate(HostStep[Checked]):
    """What the host runs now: as cleanjoin_in_use asks, as there is no way back, or as it has been set up anew."""

    name, closes = "keep_update", True
    commits: bool

    @classmethod
    def due(cls, progress: Progress) -> Optional[KeepUpdate]:
        verdict = verdict_if_open(progress, UPDATES)
        return cls(verdict is Verdict.ROLL_FORWARD) if verdict in (Verdict.ROLL_FORWARD, Verdict.SUPERSEDED) else None

    def run(self, host: Host) -> Checked:
        from .on_host import changing, updating

        return updating.keep(host.journal()) if self.commits else changing.abandon(host.journal())


def installs(progress: Progress) -> dict[str, list[dict[str, Any]]]:
    """By step, the calls of the user's install tasks. Those of a revert have each program's earlier version."""
    case, update = progress.case, progress.case.update
    if not (update and case.install_tasks):
        return {name: [] for name in (INSTALL_KUBEADM, INSTALL_KUBELET, PutBackUpdate.name)}
    names = {step: update.installed_by(step) for step in (INSTALL_KUBEADM, INSTALL_KUBELET)}
    found = {step: [{"packages": its, "version": update.version}] * bool(its) for step, its in names.items()}
    earlier = _earlier_programs(progress) if progress.of(BeginPutBack) else {}
    back = [
        {"packages": [name for name in earlier if earlier[name] == version], "version": version}
        for version in dict.fromkeys(earlier.values())
    ]
    return {**found, PutBackUpdate.name: back}


def _earlier_programs(progress: Progress) -> dict[str, str]:
    """Those that the user's tasks are to put back, each with its version."""
    update = progress.case.update
    if not (update and progress.case.install_tasks and PutBackUpdate.due(progress)):
        return {}
    begun = (it for it in (INSTALL_KUBEADM, INSTALL_KUBELET) if it in Situation(progress).host.intents)
    return {name: update.programs[name] for step in begun for name in update.installed_by(step)}


def _update(progress: Progress) -> Update:
    assert progress.case.update
    return progress.case.update


def _parsed(configuration: Any) -> Optional[Configuration]:
    """A host that is taken back has none."""
    return parse(Configuration, configuration) if configuration else None
