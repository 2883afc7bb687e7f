"""What all changes share: which hosts may take one, in which order, and who is told of a pause. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils._rules.attempt import CONTROL_PLANE, MAINTAIN, RENEW, UPDATES, WORKER, Attempt, new_id
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from .. import _surveyed
from .._joining import _obstacles
from .._outcome import REFUSED, SKIPPED, UNCHANGED, Outcome, playbook_command, recover_command
from .._repairs._lineup import Line, Lineup
from .._surveyed import Host
from .._turns._plan import Turn, batches

STOPPED = Outcome(SKIPPED, "A host before it has failed.")


@dataclass
class Changes:
    """By host."""

    cases: dict[str, Case] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)  # of the others, and of what has no host
    warnings: dict[str, list[str]] = field(default_factory=dict)

    def stopped(self) -> Changes:
        return Changes(outcomes=self.outcomes | dict.fromkeys(self.cases, STOPPED))

    def in_batches(self, size: int) -> list[dict[str, Case]]:
        """Each control plane is alone in its."""
        workers = {name: it for name, it in self.cases.items() if it.attempt.kind == WORKER}
        return [*({name: it} for name, it in self.cases.items() if name not in workers), *batches(workers, size)]

    def turns(self, tasks: str, hosts: Sequence[Host], size: int = 1, *, stops_at_a_failure: bool = True) -> list[Turn]:
        """Those that have no cluster to work through go together."""
        if any(not case.attempt.has_record for case in self.cases.values()):
            return [Turn("_change", tasks, self.cases)]
        helpers = _surveyed.helpers(hosts)
        return [
            Turn(
                "_change",
                tasks,
                cases,
                helpers=sorted(helpers, key=cases.__contains__),
                in_order=True,
                needs_the_last=stops_at_a_failure,
            )
            for cases in self.in_batches(size)
        ]


def candidates(operation: str, lineup: Lineup, changes: Changes) -> Iterator[tuple[Host, Line]]:
    """The control planes first. Those that may not take the change get their outcomes."""
    lines = {line.host.name: line for line in lineup.lines if line.host}
    for host in sorted((it for it in lineup.hosts if it.selected), key=lambda it: not it.is_control_plane):
        line = lines.get(host.name) or Line(host)
        if why := _against(operation, host, line, lineup):
            changes.outcomes[host.name] = Outcome(REFUSED, why)
        elif host.is_blank and not line.node:
            changes.outcomes[host.name] = Outcome(UNCHANGED, summary="it is not in the cluster")
        elif lineup.cluster and not line.runs_node:
            why = f"It runs no Node of the cluster. To see how to mend that, run: {playbook_command('audit')}"
            changes.outcomes[host.name] = Outcome(REFUSED, why)
        else:
            yield host, line


def case_of(operation: str, host: Host, line: Line, lineup: Lineup) -> Case:
    settings = host.settings
    has_tasks = settings["verify_tasks"] or settings.get("install_tasks") or operation == MAINTAIN
    attempt = Attempt(
        id=new_id(),
        kind=CONTROL_PLANE if host.facts["runs_api_server"] else WORKER,
        host=host.name,
        node_name=line.node["name"] if line.node else host.kubelet_name,
        cluster_uid=lineup.cluster["uid"] if lineup.cluster else "",
        token_id="",
        step_timeout=settings["step_timeout"],
        tasks_timeout=settings["tasks_timeout"] if has_tasks else 0,
        change=operation,
        distribution=host.facts["distribution"],
        datastore=lineup.datastore,
        **vars(Machine.of(host.facts)),
    )
    return Case(attempt, host.name, verify_tasks=settings["verify_tasks"], keep=settings["keep"])


def pause_of_the_api(host: Host, line: Line, lineup: Lineup, *, stops_etcd: bool = False) -> list[str]:
    if stops_etcd and line.is_voter and sum(not it["is_learner"] for it in lineup.members) == 2:
        return ["etcd has only two voters, so it has no quorum while one is away, and the API pauses. Pods run on."]
    if not (host.facts["runs_api_server"] and "cluster" in host.facts):
        return []
    if not set(_surveyed.working(lineup.hosts)) - {host.name}:
        return ["No other API server of the inventory works, so the API pauses meanwhile. Pods run on."]
    if addresses := ", ".join(sorted(lineup.endpoint_addresses(line))):
        return [f"The controlPlaneEndpoint leads only to it ({addresses}), so the API pauses meanwhile. Pods run on."]
    return []


def outcomes_until_then(changes: Changes, before: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """What an earlier stage has come to for a host stands, unless there is more to say."""
    found = {name: replace(STOPPED, warnings=changes.warnings.get(name, [])) for name in changes.cases}
    for name, outcome in changes.outcomes.items():
        earlier = before.get(name)
        says_more = earlier and earlier.attempt and (earlier.planned or earlier.fails or not outcome.fails)
        found[name] = earlier if earlier and says_more else outcome.after(earlier)
    return found


def _against(operation: str, host: Host, line: Line, lineup: Lineup) -> str:
    if host.facts and operation == MAINTAIN and host.traits.against_maintenance:
        return host.traits.against_maintenance
    if host.facts and operation in UPDATES and host.traits.against_updates:
        return host.traits.against_updates
    if host.facts and operation == RENEW and host.traits.renew_certificates:
        return f"It has the k8s snap, which has a command of its own for that: {host.traits.renew_certificates}"
    if why := host.problem or _obstacles.against_inventory(lineup.hosts):
        return why
    if host in lineup.foreign:
        return "It belongs to another cluster."
    for unfinished in filter(None, (host.facts["unfinished"], *lineup.attempts_against(operation, line))):
        attempt = unfinished["attempt"]
        recover = recover_command(host.name) if attempt["host"] == host.name else playbook_command("recover")
        return f"Attempt {attempt['id']} of {attempt['host']} is not finished. Run: {recover}"
    return line.doubt
