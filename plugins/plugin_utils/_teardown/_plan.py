"""Decide from the survey whether a teardown may begin, and give each host its part. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace

from ...module_utils._attempt.journal import Places
from ...module_utils._etcd.quorum import majority
from ...module_utils._redaction import shown
from ...module_utils._rules.attempt import CONTROL_PLANE, ETCD, TEARDOWN, WORKER, Attempt, Leaver, Teardown, new_id
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from .._outcome import NEEDS_OPERATOR, REFUSED, UNCHANGED, Outcome, playbook_command
from .._repairs import _wiping
from .._repairs._lineup import Line
from .._surveyed import Host, member_in_words
from .._table import names
from .._turns._outcomes import LOST
from . import _cluster
from ._cluster import Cluster

CONFIRMATION = "cleanjoin_confirm_teardown"


@dataclass(frozen=True)
class Plan:
    outcomes: dict[str, Outcome]
    cases: dict[str, Case] = field(default_factory=dict)


def plan(hosts: Sequence[Host], confirmation: str, check_mode: bool) -> Plan:
    """`hosts` are all of the inventory, also those that the run leaves out."""
    selected = [it for it in hosts if it.selected]
    problems = [f"{it.name}: {why}" for it in selected if (why := _against_host(it))]
    cluster = None if problems else _cluster.find(hosts)
    problems = problems or [*(_against(cluster, hosts) if cluster else _without_a_cluster(hosts))]
    if cluster and not problems and (confirmation or not check_mode):
        problems = [*filter(None, [against_confirmation(confirmation, cluster.names)])]

    leavers = cluster.hosts if cluster else []
    outcomes = {it.name: Outcome(UNCHANGED, warnings=_wiping.warnings(it, it in leavers)) for it in selected}
    if problems:
        refused = [it for it in selected if not it.is_blank or _against_host(it)] or selected
        return Plan(outcomes | {it.name: Outcome(REFUSED, "\n".join(problems)) for it in refused})
    if not cluster:
        return Plan(outcomes | {it.name: Outcome(REFUSED, it.problem) for it in selected if it.is_lost})

    cases = _cases(cluster, hosts)
    for name, case in cases.items():
        outcomes[name] = (_foreseen if check_mode else _if_lost)(case, outcomes[name])
    return Plan(outcomes, {} if check_mode else cases)


def _foreseen(case: Case, known: Outcome) -> Outcome:
    left = case.teardown.left if case.teardown and case.leaver else ["it as it is, since it cannot be reached"]
    warnings = [*known.warnings, *(f"The teardown would leave {it}." for it in left)]
    return replace(known, cause=case.out_of_reach, planned=case.planned, warnings=warnings)


def _if_lost(case: Case, known: Outcome) -> Outcome:
    steps = [f"When it is back, run: {playbook_command('recover')}"]
    return replace(known, outcome=NEEDS_OPERATOR, cause=LOST, attempt=case.attempt.id, next_steps=steps)


def against_confirmation(confirmation: str, cluster_names: Sequence[str]) -> str:
    if _cluster.as_name(confirmation) in cluster_names:
        return ""
    wrong = confirmation and f"{CONFIRMATION} is {shown(confirmation)}, which does not name the inventory's cluster. "
    return (
        f"{wrong}teardown takes the whole cluster apart, with all that runs on it."
        f" If {cluster_names[0]} is the one that you mean, set {CONFIRMATION} to that."
    )


def _against_host(host: Host) -> str:
    if host.facts and host.traits.against_teardown:
        return host.traits.against_teardown
    if host.problem:
        return "" if host.is_lost else host.problem
    if installer := host.facts["running_installer"]:
        return f"{installer} is running on it. Let that finish."
    if not (unfinished := host.facts["unfinished"]):
        return ""
    attempt = unfinished["attempt"]["id"]
    if unfinished["seems_live"]:
        return f"Attempt {attempt} of another run is live on it. Let that finish."
    recover = f"Attempt {attempt} is not finished on it. Run: {playbook_command('recover')}"
    by_hand = f". If the cluster is too broken for that, move {Places(attempt).folder} elsewhere."
    return recover if "teardown" in unfinished else recover + by_hand


def _without_a_cluster(hosts: Sequence[Host]) -> Iterator[str]:
    for host in (it for it in hosts if it.selected and it.facts.get("has_files")):
        yield _about_a_stranger(host)


def _against(cluster: Cluster, hosts: Sequence[Host]) -> Iterator[str]:
    for host in hosts:
        if host.selected and host.facts.get("has_files") and host not in cluster.hosts:
            yield _about_a_stranger(host)
        elif host in cluster.hosts and cluster.may_run_external_etcd(host):
            unless = "" if cluster.lineup.cluster else " If it is the cluster's own, first bring the API back."
            yield (
                f"{host.name}: Its kubelet runs an etcd, which may be a member of an external one."
                f" Move that first.{unless}"
            )
    if left_out := [it.name for it in cluster.hosts if not it.selected]:
        yield (
            f"The run leaves out {names(left_out)}, and teardown takes the whole cluster. Run it without --limit and"
            " cleanjoin_hosts. To take only some hosts out, use cleanjoin.k8s.remove."
        )
    records = cluster.lineup.records  # Without quorum no lease runs out, and no attempt goes on either.
    for attempt in (it["attempt"] for it in records["attempts"] if records["fresh"] and it["has_lease"]):
        yield f"Attempt {attempt['id']} of {attempt['host']} is live. Let that finish."
    if survivors := _survivors(cluster, hosts):
        yield (
            f"The cluster may go on without its other hosts, on {names(survivors)}. Put those into the inventory and"
            " make them reachable or, if they are gone for good, power them off and take them out of it."
        )


def _about_a_stranger(host: Host) -> str:
    whose = "It belongs to another cluster: it has another CA, etcd or endpoint"
    if not host.facts["authorities"]:
        whose = f"It has {', '.join(host.facts['traces'])}, and nothing shows of which cluster"
    return f"{host.name}: {whose}. To go on without it, leave it out: -e 'cleanjoin_hosts=all,!{host.name}'"


def _survivors(cluster: Cluster, hosts: Sequence[Host]) -> list[str]:
    """The control planes that the run cannot stop, if they are enough to serve."""
    if not any(it.is_control_plane for it in cluster.hosts):
        return [it.name for it in hosts if it.is_control_plane and not it.facts]
    staying = cluster.other_lines
    if cluster.datastore != ETCD:
        return [it.subject for it in staying if it.node and it.node["is_control_plane"] and it.node["is_live"]]
    alive = [it for it in staying if it.member and it.is_voter and it.member["reachable"]]
    voters = sum(not it["is_learner"] for it in cluster.lineup.members)
    found = [it.host.name if it.host else member_in_words(it.member or {}) for it in alive]
    return found if len(found) >= majority(voters) else []


def _left(cluster: Cluster, hosts: Sequence[Host]) -> Iterator[str]:
    strays = [it for it in cluster.other_lines if not it.host or (it.host.facts and _is_alive(it))]
    if nodes := [it.node["name"] for it in strays if it.node]:
        yield f"the Nodes {names(nodes)}, whose hosts are not in the inventory, with their keys and Pods"
    if members := [member_in_words(it.member) for it in strays if it.member]:
        yield f"the etcd members {', '.join(members)}, whose hosts are not in the inventory, with their data"
    if unseen := [it.name for it in hosts if not (it.selected or it.facts)]:
        yield f"{names(unseen)}, which the run leaves out and could not look at"
    if not cluster.lineup.cluster:
        yield "any Node that is not in the inventory, since no API server could list them"
    if cluster.datastore != ETCD and cluster.etcd_servers:
        yield (
            f"the external etcd at {', '.join(cluster.etcd_servers)}, with all the cluster's data, which a new cluster"
            " on it would take over"
        )


def _is_alive(line: Line) -> bool:
    return bool((line.node and line.node["is_live"]) or (line.member and line.member["reachable"]))


def _left_on(host: Host, cluster: Cluster) -> list[str]:
    ours = ("/member",) if cluster.has_data_on(host) else ()
    others = ", ".join(it for it in host.facts.get("in_etcd_folder", ()) if not it.endswith(ours))
    return [f"{others}, which is not shown to be this cluster's own data"] * bool(others)


def _cases(cluster: Cluster, hosts: Sequence[Host]) -> dict[str, Case]:
    """The deciding host is the first. One that cannot be reached has no leaver, and only gets its outcome."""
    attempt_id, leavers = new_id(), sorted(cluster.hosts, key=lambda it: not it.is_control_plane)
    first = _attempt(leavers[0], attempt_id, cluster)
    teardown, cases = Teardown(cluster.names, asdict(first)), {}
    for host in leavers:
        attempt, member = _attempt(host, attempt_id, cluster), cluster.line_of(host).member
        leaver = Leaver(
            peer_url=member["peer_urls"][0] if member else "",
            cleans_host=True,
            cleans_etcd_data=cluster.has_data_on(host),
            installation=host.facts["installation"],
            wipes=host.settings.get("wipe", False),
        )
        left = [*_left_on(host, cluster), *(_left(cluster, hosts) if host is leavers[0] else ())]
        planned = (
            f"stop the kubelet and every Pod; {_wiping.planned(attempt, leaver)}."
            f" That cannot be undone, and needs {CONFIRMATION}={cluster.names[0]}"
        )
        cases[host.name] = Case(
            attempt, host.name, planned=planned, leaver=leaver, teardown=replace(teardown, left=left)
        )
    for host in (it for it in hosts if it.selected and it.is_lost):
        cases[host.name] = Case(stand_in(first, host), host.name, out_of_reach=host.problem, teardown=teardown)
    return cases


def stand_in(attempt: Attempt, host: Host) -> Attempt:
    """The same attempt, for a host of which it has no journal at hand."""
    machine = Machine.of(host.facts) if host.facts else Machine("", "", [], "", [])
    kind = CONTROL_PLANE if host.is_control_plane else WORKER
    return replace(attempt, kind=kind, host=host.name, node_name="", **vars(machine))


def _attempt(host: Host, attempt_id: str, cluster: Cluster) -> Attempt:
    node, facts = cluster.line_of(host).node, host.facts
    return Attempt(
        id=attempt_id,
        kind=CONTROL_PLANE if host.is_control_plane or facts["runs_api_server"] or facts["etcd_data"] else WORKER,
        host=host.name,
        node_name=node["name"] if node else host.kubelet_name,
        cluster_uid=cluster.uid,
        token_id="",
        step_timeout=host.settings["step_timeout"],
        tasks_timeout=0,
        departure=TEARDOWN,
        distribution=facts["distribution"],
        datastore=cluster.datastore,
        **vars(Machine.of(facts)),
    )
