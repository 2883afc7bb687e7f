"""What the plans of `reconfigure` and `upgrade` share. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...module_utils._rules.attempt import KUBEADM_CONFIG
from ...module_utils._rules.decision import Case
from ...module_utils._rules.update import API_SERVER, Examined, Update
from .. import _surveyed
from .._joining import _obstacles
from .._outcome import REFUSED, SKIPPED, Outcome, playbook_command
from .._repairs._lineup import Line, Lineup
from .._surveyed import Host
from ._plan import Changes, candidates, case_of, pause_of_the_api

CLUSTER = "the cluster"  # in the report, for what is no host's


@dataclass(frozen=True)
class Looked:
    """What `_examine_update` has registered for a host."""

    examined: Examined = field(default_factory=Examined)
    problem: str = ""  # why it could not be examined or prepared
    configuration: str = ""  # a stand-in
    digest: str = ""  # of what the configuration says for all hosts
    is_stored: bool = True
    etcd_tag: str = ""  # that the configuration has
    upgrades_etcd: bool = True
    warnings: list[str] = field(default_factory=list)  # the same for all hosts


@dataclass
class Updates:
    """Each stage follows the one before it, and a host may be in several."""

    stages: dict[str, dict[str, Case]] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # of the hosts that are in none
    warnings: dict[str, list[str]] = field(default_factory=dict)
    shared: str = ""  # a stand-in for the configuration, if what the hosts share is to change
    sharing: str = ""  # that, in words

    def planned(self) -> dict[str, Case]:
        """One case for each host, which tells of all of its."""
        found: dict[str, Case] = {}
        for name, case in (pair for cases in self.stages.values() for pair in cases.items()):
            found[name] = replace(case, planned=f"{found[name].planned}; {case.planned}") if name in found else case
        return found


def fit(
    operation: str, lineup: Lineup, looked: Mapping[str, Looked], against_all: list[str]
) -> tuple[list[tuple[Host, Line]], dict[str, Outcome]]:
    """The hosts that may take it, and the outcomes of the others. If one is refused, none takes it."""
    changes = Changes()
    found = [*candidates(operation, lineup, changes)]
    its = [looked[host.name] for host, _ in found]
    if len({it.digest for it in its if it.digest}) > 1:
        against_all = [*against_all, f"{KUBEADM_CONFIG} gives the hosts different configurations for the cluster."]
    against_all = [*_against_the_cluster(lineup), *against_all]
    for host, _ in found:
        own = looked[host.name]
        problems = [*(against_all or [own.problem]), *host.manifest_faults]  # Those may be why the cluster is down.
        if why := " ".join(filter(None, (*problems, *own.examined.problems))):
            changes.outcomes[host.name] = Outcome(REFUSED, why)
    if refused := [name for name, it in changes.outcomes.items() if it.fails]:
        stopped = Outcome(SKIPPED, f"{refused[0]} is refused, so no host has changed.")
        return [], {**{host.name: stopped for host, _ in found}, **changes.outcomes}
    return found, changes.outcomes


def case_for(operation: str, host: Host, line: Line, lineup: Lineup, looked: Looked, update: Update) -> Case:
    names = (*update.components, *update.certificates)
    seen = {path: it for name in names for path, it in looked.examined.seen[name].items()}
    is_control_plane = host.facts["runs_api_server"]
    update = replace(
        update,
        seen=seen,
        has_served="cluster" in host.facts if is_control_plane else host.facts["kubelet_runs"],
        is_only_api_server=is_control_plane and not set(_surveyed.working(lineup.hosts)) - {host.name},
    )
    return replace(case_of(operation, host, line, lineup), update=update, configuration=looked.configuration)


def restarted(update: Update) -> list[str]:
    return [*dict.fromkeys([*update.components, *[API_SERVER] * update.pauses_api_server])]


def pauses(host: Host, line: Line, lineup: Lineup, update: Update) -> list[str]:
    is_away = update.may_restart_etcd or API_SERVER in update.components
    return pause_of_the_api(host, line, lineup, stops_etcd=update.may_restart_etcd) if is_away else []


def _against_the_cluster(lineup: Lineup) -> Iterator[str]:
    if not lineup.cluster:
        yield _obstacles.why_no_cluster(lineup.hosts)
    if lineup.records.get("reconfiguration"):
        yield f"A run of reconfigure is unfinished. If it is over, run: {playbook_command('recover')}"
    others = (line for line in lineup.lines if line.node and line.node["is_control_plane"])
    if names := ", ".join(it.subject for it in others if not (it.host and it.host.is_control_plane)):
        yield f"The control plane {names} is not among the inventory's, and would be left behind."
