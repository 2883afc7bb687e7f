"""Decide from the survey, before anything changes, what each host is to do. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from ..module_utils._attempt.model import BOOTSTRAP, CONTROL_PLANE, WORKER
from ..module_utils._kubeadm import config
from . import _settings
from ._outcome import REFUSED, SKIPPED, UNCHANGED, revert_command

Cluster = Mapping[str, Any]


@dataclass(frozen=True)
class Host:
    name: str
    is_control_plane: bool
    selected: bool
    facts: Mapping[str, Any]  # empty if the host could not be looked at
    wishes: Mapping[str, Any] = field(default_factory=dict)  # from its variables
    problem: str = ""

    @property
    def node_name(self) -> str:
        return str(self.wishes.get("node_name") or self.facts["hostname"].lower())

    @property
    def address(self) -> str:
        return str(self.wishes.get("address", ""))

    def as_founder(self) -> Host:
        """With the name and address of the InitConfiguration, which are meant for one host."""
        return replace(self, wishes={**self.wishes, **self.wishes.get("as_founder", {})})

    @property
    def is_blank(self) -> bool:
        return bool(self.facts) and not self.facts["traces"] and not self.facts["unfinished"]

    @property
    def has_cluster(self) -> bool:
        return bool(self.facts) and self.facts["runs_api_server"] and not self.facts["unfinished"]


@dataclass(frozen=True)
class Decision:
    """Either the kind of attempt to make, or the outcome of making none."""

    kind: str = ""
    outcome: str = ""
    cause: str = ""


def cluster_of(hosts: Sequence[Host]) -> Cluster | None:
    return next((host.facts["cluster"] for host in hosts if host.is_control_plane and "cluster" in host.facts), None)


def bootstrap(hosts: Sequence[Host]) -> dict[str, Decision]:
    selected = [host for host in hosts if host.selected]
    conflict = _two_clusters(hosts)
    if conflict:
        return {host.name: _refuse(conflict) for host in selected}
    cluster = cluster_of(hosts)
    if cluster:
        exists = Decision(outcome=SKIPPED, cause="The inventory already has a cluster.")
        return {host.name: Decision(outcome=UNCHANGED) if _has_node(host, cluster) else exists for host in selected}

    candidates = [host for host in selected if host.is_control_plane]
    if not candidates:
        why = _why_no_cluster(hosts)
        return {host.name: _refuse(f"{why} No control plane is among the hosts to act on.") for host in selected}
    founder = max(candidates, key=_claim_to_found).as_founder()
    hosts = [founder if host.name == founder.name else host for host in hosts]
    obstacles = {host.name: why for host in hosts if (why := _against_founding(host, hosts))}
    decisions = {host.name: Decision(outcome=SKIPPED, cause=f"{founder.name} founds the cluster.") for host in selected}
    if obstacles:
        # Nothing is founded while a host may already have a cluster, or could not join the new one.
        summary = " ".join(f"{name}: {why}" for name, why in obstacles.items())
        decisions.update({name: _refuse(why) for name, why in obstacles.items() if name in decisions})
        decisions[founder.name] = _refuse(obstacles.get(founder.name) or f"No cluster is founded. {summary}")
    else:
        why = _against_settings(founder, hosts)
        decisions[founder.name] = _refuse(why) if why else Decision(kind=BOOTSTRAP)
    return decisions


def join(hosts: Sequence[Host], failed_before: Sequence[str], would_found: str) -> dict[str, Decision]:
    """`failed_before` are control planes that this run has dropped. `would_found` is check mode's founder."""
    selected = [host for host in hosts if host.selected]
    cluster = cluster_of(hosts)
    conflict = _two_clusters(hosts)
    if conflict:
        return {host.name: _refuse(conflict) for host in selected}
    if not cluster and failed_before:
        return {host.name: _wait_for(failed_before[0]) for host in selected}
    if not cluster and not would_found:
        return {host.name: _refuse(host.problem or _why_no_cluster(hosts)) for host in selected}

    decisions = {host.name: _decide_join(host, hosts, cluster) for host in selected}
    if would_found in decisions:
        decisions[would_found] = Decision(outcome=UNCHANGED)
    refused = (host.name for host in selected if host.is_control_plane and decisions[host.name].outcome == REFUSED)
    stopper = next(iter((*failed_before, *refused)), None)
    if stopper:
        decisions.update({name: _wait_for(stopper) for name, it in decisions.items() if it.kind == CONTROL_PLANE})
    return decisions


def revert(hosts: Sequence[Host]) -> dict[str, Decision]:
    return {host.name: _decide_revert(host) for host in hosts if host.selected}


def _claim_to_found(host: Host) -> tuple[bool, bool, bool]:
    """The InitConfiguration's address, its name or the endpoint may point at a host. Otherwise the first founds."""
    if not host.facts:
        return False, False, False
    founder = host.as_founder()
    return (
        founder.address != host.address and founder.address in host.facts["addresses"],
        founder.node_name == host.node_name,
        host.facts.get("is_endpoint", False),
    )


def _decide_revert(host: Host) -> Decision:
    if not host.facts:
        return _refuse(host.problem)
    unfinished = host.facts["unfinished"]
    if not unfinished:
        return Decision(outcome=UNCHANGED)
    if unfinished["live_for"]:
        return _refuse(
            f"Attempt {unfinished['attempt']['id']} may still be running."
            f" If its run is dead, it can be reverted in {unfinished['live_for']} s."
        )
    return Decision(kind=unfinished["attempt"]["kind"])


def _decide_join(host: Host, hosts: Sequence[Host], cluster: Cluster | None) -> Decision:
    if cluster and host.facts and not host.problem and host.facts["traces"] and not host.facts["unfinished"]:
        why = _against_membership(host, hosts, cluster)
        return _refuse(why) if why else Decision(outcome=UNCHANGED)
    why = _against_attempt(host, hosts) or (_against_vacancy(host, cluster) if cluster else "")
    return _refuse(why) if why else Decision(kind=CONTROL_PLANE if host.is_control_plane else WORKER)


def _against_founding(host: Host, hosts: Sequence[Host]) -> str:
    if host.is_control_plane:
        if host.has_cluster:
            return f"It runs a control plane that does not answer: {host.facts['cluster_problem']}"
        return _against_attempt(host, hosts)
    if host.facts.get("authorities"):
        return "It belongs to a cluster, though no control plane of the inventory has one."
    return ""


def _against_settings(founder: Host, hosts: Sequence[Host]) -> str:
    endpoint = founder.wishes["endpoint"]
    if founder.wishes["external_etcd"]:
        return "The ClusterConfiguration has etcd.external. Only stacked etcd is supported."
    if not endpoint and sum(host.is_control_plane for host in hosts) > 1:
        return "The inventory has several control planes, so the ClusterConfiguration needs a controlPlaneEndpoint."
    if founder.facts["endpoint_answers"]:
        return f"The controlPlaneEndpoint {endpoint} already answers as Kubernetes, so there is a cluster."
    return ""


def _against_attempt(host: Host, hosts: Sequence[Host]) -> str:
    """What keeps a host from any attempt, whatever the cluster."""
    if host.problem:
        return host.problem
    if host.facts["unfinished"]:
        attempt = host.facts["unfinished"]["attempt"]["id"]
        return f"Attempt {attempt} is not finished on it. To finish it, run: {revert_command(host.name)}"
    if host.facts["traces"]:
        return f"It has leftovers of a cluster: {', '.join(host.facts['traces'])}."
    if not host.selected:
        return ""
    if host.address and host.address not in host.facts["addresses"]:
        return f"{host.address} is not an address of this host, which has {', '.join(host.facts['addresses'])}."
    if host.facts["problems"]:
        return " ".join(host.facts["problems"])
    try:
        _settings.node_name(host.node_name)
    except ValueError as error:
        return f"A Node's name {error}. Set cleanjoin_node_name."
    twins = [
        it.name for it in hosts if it.selected and it.is_blank and it is not host and it.node_name == host.node_name
    ]
    return (
        f"{', '.join(twins)} would have the same Node name, {host.node_name}. Set cleanjoin_node_name." if twins else ""
    )


def _against_vacancy(host: Host, cluster: Cluster) -> str:
    """What in the cluster keeps a blank host out. It is not ours, so it is named and never removed."""
    configuration = cluster["configuration"]
    if config.lookup(configuration, "etcd", "external") or not cluster["members"]:
        return "The cluster's etcd is external. Only stacked etcd is supported."
    if host.is_control_plane and not configuration.get("controlPlaneEndpoint"):
        return "The cluster has no controlPlaneEndpoint, so kubeadm cannot give it another control plane."
    found = [
        f"etcd member {member['id']} ({member['name'] or 'unnamed'}, {', '.join(member['peer_urls'])}) has the"
        " host's address or name. If it is left from an earlier join, remove it with cleanjoin.k8s.etcd_member."
        for member in cluster["members"]
        if _is_at(member, host) or member["name"] == host.node_name
    ]
    if any(node["name"] == host.node_name for node in cluster["nodes"]):
        found.append(
            f"The cluster already has a Node {host.node_name}."
            " If it is left from an earlier join, delete it with cleanjoin.k8s.k8s_node_cleanup."
        )
    return " ".join(found)


def _against_membership(host: Host, hosts: Sequence[Host], cluster: Cluster) -> str:
    """Why a host that is not blank does not count as joined."""
    ours = {ca for it in hosts if it.is_control_plane and it.has_cluster for ca in it.facts["authorities"]}
    theirs = host.facts["authorities"]
    if theirs and not ours.intersection(theirs):
        return "It belongs to another cluster: its kubelet.conf trusts another CA."
    if not theirs or not _has_node(host, cluster):
        return f"It has no Node, but has leftovers of an earlier join: {', '.join(host.facts['traces'])}."
    if host.is_control_plane and not host.facts["runs_api_server"]:
        return "It has joined as a worker, and the inventory makes it a control plane."
    is_voter = any(_is_at(member, host) and not member["is_learner"] for member in cluster["members"])
    if host.is_control_plane and cluster["members"] and not is_voter:
        return "It is half joined: it has a Node, but is no voting member of etcd."
    return ""


def _two_clusters(hosts: Sequence[Host]) -> str:
    founded = [host for host in hosts if host.is_control_plane and host.has_cluster]
    for other in founded[1:]:
        if not _share_cluster(founded[0], other):
            return (
                f"{other.name} belongs to another cluster than {founded[0].name}. An inventory must have one cluster."
            )
    return ""


def _share_cluster(one: Host, other: Host) -> bool:
    if "cluster" in one.facts and "cluster" in other.facts:
        return bool(one.facts["cluster"]["uid"] == other.facts["cluster"]["uid"])
    first, second = set(one.facts["authorities"]), set(other.facts["authorities"])
    return not (first and second) or bool(first & second)


def _why_no_cluster(hosts: Sequence[Host]) -> str:
    reasons = [
        f" {host.name}: {host.problem or host.facts['cluster_problem']}"
        for host in hosts
        if host.is_control_plane and (not host.facts or host.has_cluster)
    ]
    return "No control plane of the inventory has a working cluster." + "".join(reasons)


def _has_node(host: Host, cluster: Cluster) -> bool:
    if not host.facts or host.facts["unfinished"] or not host.facts["authorities"]:
        return False
    names = (host.facts["registered_name"], host.node_name)
    for node in cluster["nodes"]:
        is_here = node["name"] in names or set(node["addresses"]) & set(host.facts["addresses"])
        if is_here and node["machine_id"] == host.facts["machine_id"]:
            return True
    return False


def _is_at(member: Mapping[str, Any], host: Host) -> bool:
    return any(urlsplit(url).hostname in host.facts["addresses"] for url in member["peer_urls"])


def _refuse(cause: str) -> Decision:
    return Decision(outcome=REFUSED, cause=cause)


def _wait_for(control_plane: str) -> Decision:
    return Decision(outcome=SKIPPED, cause=f"The control plane {control_plane} has failed.")
