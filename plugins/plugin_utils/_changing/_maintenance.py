"""The plan of `maintain`. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...module_utils._rules.attempt import MAINTAIN, RENEW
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
        if why := _obstacles.why_no_cluster(lineup.hosts) if not lineup.cluster else _against_a_reboot(host, tasks):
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
    return changes


def _against_a_reboot(host: Host, tasks: str) -> str:
    """Connections outlive the certificates with which they were made, but not a reboot."""
    needed = (it for it in host.facts["certificates"] if it["name"] not in ("super-admin.conf", "kubelet-server"))
    problems = " ".join(it["problem"] for it in needed if not it["is_valid"])
    return f"{problems} It would not serve after a reboot. Run: {playbook_command(RENEW)}" * bool(
        problems and not tasks
    )


def _warnings(host: Host, line: Line, lineup: Lineup) -> Iterator[str]:
    if line.is_voter and sum(not it["is_learner"] for it in lineup.members) == 2:
        yield "etcd has only two voters, so it has no quorum while one is away, and the API pauses. Pods run on."
    else:
        yield from pause_of_the_api(host, line, lineup)
    if lineup.has_external_etcd and host.facts["runs_api_server"]:
        yield "etcd is external, so its quorum and its leader are not looked at, also if a member runs on this host."
