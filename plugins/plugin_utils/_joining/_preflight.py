"""The preflight checks that compare a host with the others and with the cluster. No I/O.

Those that a host makes of itself arrive in its facts. Each finding says what was found, and what to do.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._attempt.node import signs_of
from ...module_utils._distributions.kubeadm.named_files import ENCRYPTION
from ...module_utils._etcd import quorum
from ...module_utils._host import layout
from ...module_utils._preflight.dialing import closed_kubelet_port
from ...module_utils._rules.attempt import ABOUT_A_DEAD_VOTER, ETCD, REPLACE, WORKER
from ...module_utils._rules.machine import Machine
from .._input import _settings
from .._outcome import playbook_command
from .._surveyed import Cluster, Host, cluster_of, etcd_of, listing_of, member_in_words, stores_configuration
from . import _cgroups, _control_planes, _origins, _releases

# What API servers allow for when they check each other's tokens. Certificates are valid from 5 minutes ago.
MOST_SKEW = 60


def problems(host: Host, hosts: Sequence[Host]) -> list[str]:
    """Whatever the cluster."""
    checks = (_identity, _twins, _clock, _inbound, _encryption, _cgroup_v1)
    own = [*host.facts["problems"], *host.facts.get("endpoint_problems", ()), *host.manifest_faults]
    return [*own, *(problem for check in checks for problem in check(host, hosts))]


def problems_of_a_successor(host: Host, hosts: Sequence[Host]) -> list[str]:
    """Those that would still be there once its old identity has left."""
    checks = (_identity, _clock, _encryption, _cgroup_v1, _releases.problems)
    own = [*host.facts["problems"], *(_twins(host, hosts) if host.is_blank else ())]
    own += host.manifest_faults if host.is_blank else []
    return [*own, *(problem for check in checks for problem in check(host, hosts))]


def problems_in(cluster: Cluster, host: Host, hosts: Sequence[Host]) -> list[str]:
    if cluster["datastore"] == ETCD and not cluster["members"]:
        return ["The cluster's control planes run no etcd, and its ClusterConfiguration has no etcd.external."]
    found = [*_vacancy(host, cluster), *_alarms(hosts), *_control_planes.problems(cluster, host, hosts)]
    needs_endpoint = host.is_control_plane and stores_configuration(cluster)
    if needs_endpoint and not cluster["configuration"].get("controlPlaneEndpoint"):
        found.append(
            "The cluster has no controlPlaneEndpoint, so kubeadm cannot give it another control plane."
            " Give it one, in the ConfigMap kubeadm-config and in its API server's certificate."
        )
    # What another attempt is doing to the membership may pass, so the claim waits for that and then asks again.
    if host.is_control_plane and all(it["attempt"]["kind"] == WORKER for it in listing_of(hosts)["attempts"]):
        found += [*_learner_slot(host, cluster), *_voters(hosts)]
    return found


def cautions(host: Host, hosts: Sequence[Host]) -> list[str]:
    """What does not keep it from joining."""
    found = list(host.facts.get("cautions", ()))
    if host.is_blank and not _origins.has_example_address(host):
        found += _origins.placeholders(host)
    if _cgroups.is_left_to_the_tasks(host) and (lacking := _cgroups.lacking(host, hosts)):
        found.append(lacking)
    if any(call["port"] != host.facts.get("api_port") for call in host.blocked) and not host.was_listening:
        found.append("Its ports could not be tested, since its listener had ended. Run preflight for it alone.")
        return found
    if who := _callers_of(host, layout.KUBELET_PORT):
        found.append(closed_kubelet_port(who, layout.KUBELET_PORT, host.facts["address"]))
    # Nothing listens there, so a refusal is as it should be.
    if who := _callers_of(host, host.facts.get("api_port", 0), but="connection refused"):
        found.append(
            f"{who} cannot reach the API server's port {host.facts['api_port']} on {host.facts['address']}."
            " Open it, or a share of the calls to the Service `kubernetes` will fail."
        )
    return found


def is_at(member: Mapping[str, Any], host: Host) -> bool:
    return not signs_of(member).isdisjoint(host.facts["addresses"])


def _identity(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    if host.address and host.address not in host.facts["addresses"]:
        own = ", ".join(host.facts["addresses"])
        yield f"{host.address} is not an address of this host, which has {own}. {_origins.about_address(host)}"
        if _origins.has_example_address(host):  # The file has not been gone through.
            yield from _origins.placeholders(host)
    try:
        _settings.node_name(host.node_name)
    except ValueError as error:
        yield f"A Node's name {error}. {_origins.about_name(host)}"


def _cgroup_v1(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    if not _cgroups.is_left_to_the_tasks(host) and (lacking := _cgroups.lacking(host, hosts)):
        yield lacking


def _twins(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    machine, address = Machine.of(host.facts), host.facts.get("address")
    others = [it for it in hosts if it.selected and it.is_blank and it.name != host.name]
    if twins := ", ".join(it.name for it in others if machine.is_same_as(Machine.of(it.facts))):
        yield (
            f"{host.name} and {twins} lead to the same machine, {machine.in_words()}. Correct the inventory or,"
            " if they are clones, give each its own MAC address and hostname."
        )
        return
    if twins := ", ".join(it.name for it in others if it.node_name == host.node_name):
        yield f"{twins} would have the same Node name, {host.node_name}. {_origins.about_name(host)}"
    if twins := ", ".join(it.name for it in others if address and it.facts.get("address") == address):
        yield f"{twins} would have the same address, {address}. {_origins.about_address(host)}"


def _clock(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    """Each clock is known only to within its survey's round trip, so only a skew that is certain counts."""

    def least_skew(other: Host) -> float:
        return max(0.0, host.clock[0] - other.clock[1]) or min(0.0, host.clock[1] - other.clock[0])

    skews = {other.name: least_skew(other) for other in _references(host, hosts) if host.clock and other.clock}
    if skews and all(abs(skew) > MOST_SKEW for skew in skews.values()):
        name, skew = next(iter(skews.items()))
        yield (
            f"The clock of {host.name} is at least {abs(skew):.0f} s {'ahead of' if skew > 0 else 'behind'} that of"
            f" {name}, so certificates and tokens would not be valid on both. Synchronise the clocks."
        )


def _inbound(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    needed = dict(host.facts["listener"]["needed"]) if host.was_listening else {}
    blocked = {port: who for port in needed if (who := _callers_of(host, port))}
    address = host.facts.get("address")
    if blocked and len({_callers_of(host, port) for port in host.facts["listener"]["ports"]}) == 1:
        yield (
            f"{next(iter(blocked.values()))} cannot reach {address} on any port. If that is the right address, open"
            f" the ports {' and '.join(map(str, blocked))} towards {host.name}. {_origins.about_address(host)}"
        )
        return
    for port, who in blocked.items():
        yield f"{who} cannot reach {needed[port]} {port} on {address}. Open that port towards {host.name}."


def _callers_of(host: Host, port: int, but: str = "") -> str:
    calls = (call for call in host.blocked if call["port"] == port and call["error"] != but)
    return ", ".join(f"{call['caller']} ({call['error']})" for call in calls)


def _encryption(host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    """An API server with other keys cannot read the cluster's Secrets, and the others cannot read what it writes."""
    files = ((it.name, it.facts.get("named_files", {}).get(ENCRYPTION)) for it in _references(host, hosts))
    theirs = {name: file for name, file in files if file and file["digest"]}
    if not (theirs and host.is_control_plane and "named_files" in host.facts):
        return
    own, (name, file) = host.facts["named_files"].get(ENCRYPTION), next(iter(theirs.items()))
    if not own:
        where = "the ConfigMap kubeadm-config" if cluster_of(hosts) else _origins.source(host)
        yield (
            f"The API server of {name} has --{ENCRYPTION}, and this one would not, so it could not read Secrets."
            f" Add the flag and its volume to {where}."
        )
    elif own["digest"] and all(own["digest"] != it["digest"] for it in theirs.values()):
        yield (
            f"{own['path']} differs from the encryption configuration of {name}, so Secrets would become unreadable."
            f" Copy {file['path']} from there."
        )


def _references(host: Host, hosts: Sequence[Host]) -> list[Host]:
    """The control planes that work or, before there are any, the first."""
    control_planes = [it for it in hosts if it.is_control_plane and it.facts]
    chosen = [it for it in control_planes if "cluster" in it.facts] or control_planes[:1]
    return [it for it in chosen if it.name != host.name]


def _vacancy(host: Host, cluster: Cluster) -> Iterator[str]:
    """What is in its place is not ours, so it is named and never removed."""
    replace = playbook_command(REPLACE, cleanjoin_hosts=host.name)
    found = [
        f"etcd member {member_in_words(member)} has the host's address or name."
        for member in cluster["members"]
        if is_at(member, host) or member["name"] == host.node_name
    ]
    found += [
        f"The snap's own member {entry['name']} ({entry['address']}) has the host's address or name."
        for entry in cluster["snap_members"]
        if entry["address"] in host.facts["addresses"] or entry["name"] == host.node_name
    ]
    address = host.facts.get("address")
    is_name_taken = any(it["name"] == host.node_name for it in (*cluster["members"], *cluster["snap_members"]))
    for node in cluster["nodes"]:
        if node["name"] == host.node_name:
            found.append(f"The cluster already has a Node {host.node_name}.")
            is_name_taken = True
        elif address in node["addresses"]:
            found.append(f"Node {node['name']} has the host's address, {address}. {_origins.about_address(host)}")
    found += [_origins.about_name(host)] if is_name_taken else []
    if found:
        yield " ".join([*found, f"If the host takes the place of an earlier one, run: {replace}"])


def _alarms(hosts: Sequence[Host]) -> Iterator[str]:
    for alarm in etcd_of(hosts).get("alarms", ()):
        yield (
            f"etcd member {alarm['member_id']} has raised the alarm {alarm['type']}, so the cluster takes no writes."
            f" For the remedy, run: {playbook_command('audit')}"
        )


def _learner_slot(host: Host, cluster: Cluster) -> Iterator[str]:
    for learner in (it for it in cluster["members"] if it["is_learner"] and not is_at(it, host)):
        yield (
            f"The learner {member_in_words(learner)} has etcd's one place for a learner. Let its join finish or, if"
            f" that was abandoned, see how to remove it: {playbook_command('audit')}"
        )


def _voters(hosts: Sequence[Host]) -> Iterator[str]:
    voters = [member for member in etcd_of(hosts).get("members", ()) if not member["is_learner"]]
    unwell = [voter for voter in voters if not voter["healthy"]]
    if not quorum.may_grow(len(voters), len(voters) - len(unwell)):
        yield from (
            f"The voter {member_in_words(it)} is unwell: {it['problem']}. {ABOUT_A_DEAD_VOTER}" for it in unwell
        )
