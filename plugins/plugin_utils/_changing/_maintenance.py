"""The plan of `maintain`. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...module_utils._rules.attempt import MAINTAIN, RENEW
from ...module_utils._survey import validity
from .._joining import _obstacles
from .._outcome import REFUSED, Outcome, playbook_command
from .._repairs._lineup import Line, Lineup
from .._surveyed import Host
from ._plan import Changes, candidates, case_of, pause_of_the_api

_REBOOT = str(Path(__file__).parents[3] / "roles/_change/tasks/reboot.yml")


def plan(lineup: Lineup) -> Changes:
    changes = Changes()
    for host, line in candidates(MAINTAIN, lineup, changes):
        tasks = host.settings["maintenance_tasks"]
        if why := _against(host, lineup):
            changes.outcomes[host.name] = Outcome(REFUSED, why)
            continue
        case = case_of(MAINTAIN, host, line, lineup)
        steps = (
            f"cordon and drain Node {case.attempt.node_name}",
            *["move etcd's leadership, if it has that"] * (line.is_voter and len(lineup.members) > 1),
            f"run {tasks}" if tasks else "reboot it",
            "wait until it serves",
            "uncordon it, unless it was cordoned before",
        )
        changes.cases[host.name] = replace(
            case, maintenance_tasks=tasks or _REBOOT, reboots=not tasks, planned="; ".join(steps)
        )
        changes.warnings[host.name] = [*_warnings(host, line, lineup)]
    selected = (line for line in lineup.lines if line.host and line.host.selected)
    if any(it["attempt"]["change"] == MAINTAIN for line in selected for it in lineup.attempts_of(line)):
        return changes.stopped()  # Or each run would lose one more host.
    return changes


def _against(host: Host, lineup: Lineup) -> str:
    """The user's tasks may be there to mend what a reboot would make worse."""
    if not lineup.cluster:
        return _obstacles.why_no_cluster(lineup.hosts)
    if host.settings["maintenance_tasks"]:
        return ""
    if not host.facts.get("kubelet_is_enabled"):
        return "Its kubelet would not start after a reboot. Run on it: systemctl enable kubelet"
    # Connections outlive the certificates with which they were made, but not a reboot.
    if ended := validity.invalid(host.facts, (*validity.TO_ASK_THE_CLUSTER, *validity.TO_BE_A_NODE)):
        return f"{validity.problems(ended)} It would not serve after a reboot. Run: {playbook_command(RENEW)}"
    return " ".join(host.manifest_faults)


def _warnings(host: Host, line: Line, lineup: Lineup) -> Iterator[str]:
    yield from pause_of_the_api(host, line, lineup, stops_etcd=True)
    if lineup.has_external_etcd and host.facts["runs_api_server"]:
        yield "etcd is external, so its quorum and its leader are not looked at, also if a member runs on this host."
