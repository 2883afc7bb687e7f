"""What is wrong with a cluster, and the command that mends each fault. No I/O."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from ...module_utils._etcd.quorum import majority
from ...module_utils._rules.attempt import CLEANUP, RECONCILE, RECONFIGURE, REMOVE, REPLACE, RESTORE, TEARDOWN
from ...module_utils._survey import validity
from .._outcome import playbook_command, recover_command
from .._surveyed import Host, member_in_words
from . import _outage, _successors
from ._finding import Finding, with_renewal
from ._lineup import Item, Line, Lineup

# The certificates for want of which each of these is found.
_NEEDED = {
    "dead_voter": validity.TO_BE_A_MEMBER,
    "dead_node": validity.TO_BE_A_NODE,
    "half_joined": validity.TO_ASK_THE_CLUSTER,
}


def failures_tolerated(lineup: Lineup) -> int | None:
    """How many more voters can fail before etcd loses quorum. None if that is unknown."""
    if not lineup.etcd:
        return None
    voters = [member for member in lineup.members if not member["is_learner"]]
    return max(0, sum(bool(voter["healthy"]) for voter in voters) - majority(len(voters)))


def of_cluster(lineup: Lineup) -> list[Finding]:
    """Those that belong to no line."""
    faults = [*_availability(lineup), *_outage.faults(lineup)]
    for alarm in lineup.etcd["alarms"] if lineup.etcd else ():
        mend = "etcdctl compact REVISION && etcdctl defrag --cluster && etcdctl alarm disarm"
        if alarm["type"] != "NOSPACE":
            mend = f"{playbook_command(REMOVE, cleanjoin_hosts='ITS_HOST')} && etcdctl alarm disarm"
        faults.append(Finding("alarm", alarm["member_id"], f"etcd has raised the alarm {alarm['type']}.", mend))
    for host in lineup.foreign:
        mend = f"{playbook_command(REMOVE, cleanjoin_hosts=host.name)} -i THAT_CLUSTERS_INVENTORY"
        faults.append(Finding("other_cluster", host.name, "It belongs to another cluster.", mend))
    placed = [record for line in lineup.lines for record in lineup.attempts_of(line)]
    for record in lineup.records["attempts"]:
        if record not in placed and not record["has_lease"]:
            faults.append(_interrupted(record["attempt"]["id"], record["attempt"], None))
    keys = lineup.records.get("reconfiguration", ())
    if keys and "live" not in keys and not any(it["has_lease"] for it in lineup.records["attempts"]):
        message = "A run of reconfigure is unfinished, so the hosts may differ."
        faults.append(Finding("interrupted_attempt", "cluster", message, playbook_command("recover")))
    for key, why in lineup.records["unreadable"].items():
        faults.append(Finding("unreadable_attempt", key, why, playbook_command("recover")))
    return faults


def activity(line: Line, lineup: Lineup) -> str:
    """What is under way for the line. While it is, a learner or a missing Node is no fault."""
    unfinished = line.host and line.host.facts.get("unfinished")
    live = [record["attempt"] for record in lineup.attempts_of(line) if record["has_lease"]]
    live += [unfinished["attempt"]] if unfinished and unfinished["seems_live"] else []
    if live:
        return f"attempt {live[0]['id']} is live"
    installer = line.host.facts.get("running_installer") if line.host else ""
    return f"{installer} is running" if installer else ""


def of_line(line: Line, lineup: Lineup) -> list[Finding]:
    host, subject = line.host, line.subject
    if host and host.is_misfit:
        return [Finding("other_distribution", subject, host.problem, f"then: {playbook_command('audit')}")]
    if host and host.has_unreadable_journal:
        return [Finding("unreadable_attempt", subject, host.problem, recover_command(subject))]
    if activity(line, lineup):
        return []
    unfinished = [host.facts["unfinished"]] if host and host.facts.get("unfinished") else lineup.attempts_of(line)
    if unfinished:
        return [_interrupted(subject, unfinished[0]["attempt"], host)]
    if line.doubt:
        return [Finding("ambiguous", subject, line.doubt, f"ansible-inventory --host {shlex.quote(subject)}")]
    faults = [Finding(kind, subject, message, _mend(line, lineup)) for kind, message in _findings(line, lineup)]
    if not (host and line.runs_node):
        return faults
    return [_by_renewal(fault, [host], _NEEDED.get(fault.kind, ())) for fault in faults]


def _by_renewal(fault: Finding, hosts: Sequence[Host], needed: Collection[str]) -> Finding:
    """Nobody is to remove a host, or force a new cluster, for what a new certificate would mend."""
    found = {host.name: its for host in hosts if (its := validity.invalid(host.facts, needed))}
    if not found:
        return fault
    causes = [
        f"{name}: {validity.problems(its)}" for name, its in found.items() if its[0]["problem"] not in fault.message
    ]
    steps = [f"on {name}: {validity.remedies(its)}" for name, its in found.items()]
    command = f"{'; '.join(steps)}; then: {playbook_command('audit')}"
    command = with_renewal(command, [it for its in found.values() for it in its])
    return replace(fault, message=" ".join([fault.message, *causes]), command=command)


def _findings(line: Line, lineup: Lineup) -> Iterator[tuple[str, str]]:
    member, node, facts = line.member, line.node, line.host.facts if line.host else {}
    if member:
        named = member_in_words(member)
        if member["is_learner"] and not member["name"]:
            yield "unstarted_learner", f"The learner {named} has never started, and keeps every other learner out."
        elif member["is_learner"]:
            yield "stalled_learner", f"Nobody is promoting the learner {named}, which keeps every other learner out."
        elif not member["reachable"]:
            yield "dead_voter", f"The voter {named} does not answer. Start it, or mend this if it is gone for good."
        elif not member["healthy"] and lineup.etcd and lineup.etcd["has_quorum"]:
            yield "dead_voter", f"The voter {named} is cut off: {member['problem']}."
        if lineup.cluster and line.is_voter and not node:
            yield "member_without_node", f"The voter {named} has no Node."
    if not lineup.cluster:
        return
    if node and node["is_control_plane"] and not member and lineup.etcd and not lineup.has_external_etcd:
        yield "node_without_member", f"The control-plane Node {node['name']} has no etcd member."
    elif node and not node["is_live"] and not (member and not member["reachable"]):
        yield (
            "dead_node",
            f"The kubelet of Node {node['name']} is silent. Start it, or mend this if it is gone for good.",
        )
    if entry := line.snap_member:
        if entry["is_pending"] or not (node or member):
            yield "stale_snap_member", f"The snap still has the member {entry['name']}, which keeps its name out."
    elif lineup.snap_members and (line.is_voter or (node and node["is_control_plane"])):
        yield "missing_snap_member", "It is a control plane, but `k8s status` does not list it."
    if facts.get("has_files") and not line.runs_node:
        yield "half_joined", f"It has no Node of its own, but has {', '.join(facts['traces'])}."
    elif line.runs_member and line.is_voter and member and member["reachable"] and "cluster" not in facts:
        yield "half_joined", f"Its API server cannot be used. {facts.get('cluster_problem', '')}".strip()


def _mend(line: Line, lineup: Lineup) -> str:
    host, member, node = line.host, line.member, line.node
    if not lineup.cluster:
        return f"once the cluster works again: {playbook_command('audit')}"
    if not host:
        if successor := _successors.successor(line, lineup):
            return playbook_command(REPLACE, cleanjoin_hosts=successor, cleanjoin_old_name=_successors.old_name(line))
        if member and member["name"] and not member["reachable"] and not node:
            return playbook_command(RECONCILE)
        if line.snap_member and not (member or node):
            module, options = "ansible.builtin.command", f"k8s remove-node {line.snap_member['name']} --force"
        elif member:
            module, options = "cleanjoin.k8s.etcd_member", f"id={member['id']} state=absent"
        else:
            module, options = "cleanjoin.k8s.k8s_node_cleanup", f"name={node and node['name']}"
        helper = next(it.name for it in lineup.hosts if it.facts.get("cluster") is lineup.cluster)
        return f"ansible {shlex.quote(helper)} --become -m {module} -a {shlex.quote(options)}"
    has_served = node and (line.is_voter or not node["is_control_plane"]) and not (member and member["is_learner"])
    if line.is_voter and member and member["reachable"]:
        playbook = REMOVE
    elif has_served:
        playbook = REPLACE if host.facts or lineup.endpoint_addresses(line) else REMOVE
    else:
        playbook = CLEANUP
    old_name = host.settings.get("old_name")  # It may have been given for this run only.
    return playbook_command(playbook, cleanjoin_hosts=host.name, **{"cleanjoin_old_name": old_name} if old_name else {})


def _availability(lineup: Lineup) -> Iterator[Finding]:
    control_planes = [host for host in lineup.hosts if host.is_control_plane]
    if lineup.etcd and not lineup.etcd["has_quorum"]:
        alive = (line.host for line in lineup.lines if line.runs_member and line.is_voter)
        survivor = next((host.name for host in alive if host), "SURVIVOR")
        fault = Finding(
            "no_quorum",
            "cluster",
            "etcd has no quorum. Start the voters that are down. Only if a majority is gone for good, run this.",
            playbook_command("restore_quorum", cleanjoin_confirm_survivor=survivor),
        )
        if any(validity.invalid(host.facts, validity.TO_BE_A_MEMBER) for host in lineup.control_planes):
            fault = replace(fault, message="etcd has no quorum.")
        yield _by_renewal(fault, lineup.control_planes, validity.TO_BE_A_MEMBER)
    elif not lineup.cluster and any(host.has_cluster or not host.facts for host in control_planes):
        reasons = " ".join(f"{host.name}: {_trouble(host)}" for host in control_planes if _trouble(host))
        mend = f"once a control plane works again: {playbook_command('audit')}"
        fault = Finding("unknown", "cluster", f"No control plane can be asked for the Nodes. {reasons}", mend)
        yield _by_renewal(fault, control_planes, validity.TO_ASK_THE_CLUSTER)
    elif lineup.cluster and not lineup.etcd and not lineup.has_external_etcd:
        reasons = " ".join(host.facts.get("etcd_problem", "") for host in control_planes).strip()
        yield Finding(
            "unknown", "cluster", f"etcd cannot be asked for its members. {reasons}", playbook_command("audit")
        )


def _trouble(host: Host) -> str:
    return str(host.facts.get("cluster_problem", "") if host.facts else host.problem)


def _interrupted(subject: str, attempt: Item, host: Host | None) -> Finding:
    is_of_one_host = attempt["departure"] not in (RECONCILE, TEARDOWN) and attempt.get("kind") != RESTORE
    is_of_one_host &= attempt.get("change") != RECONFIGURE
    mend = recover_command(host.name) if host and is_of_one_host else playbook_command("recover")
    return Finding("interrupted_attempt", subject, f"Attempt {attempt['id']} of {attempt['host']} is unfinished.", mend)
