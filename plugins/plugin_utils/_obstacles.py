"""What speaks against founding or joining, in words for the operator. An empty text means nothing does. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from ..module_utils._attempt.model import CLEANUP, REPLACE
from ..module_utils._kubeadm import config
from . import _settings
from ._outcome import playbook_command, recover_command
from ._surveyed import Cluster, Host

EXTERNAL_ETCD = "The cluster's etcd is external. Only stacked etcd is supported."


def against_founding(host: Host, hosts: Sequence[Host]) -> str:
    if host.is_control_plane:
        if host.has_cluster:
            return f"It runs a control plane that does not answer: {host.facts['cluster_problem']}"
        return against_attempt(host, hosts)
    if host.facts.get("authorities"):
        return "It belongs to a cluster, though no control plane of the inventory has one."
    return ""


def against_settings(founder: Host, hosts: Sequence[Host]) -> str:
    endpoint = founder.wishes["endpoint"]
    if founder.wishes["external_etcd"]:
        return "The ClusterConfiguration has etcd.external. Only stacked etcd is supported."
    if not endpoint and sum(host.is_control_plane for host in hosts) > 1:
        return "The inventory has several control planes, so the ClusterConfiguration needs a controlPlaneEndpoint."
    if founder.facts["endpoint_answers"]:
        return f"The controlPlaneEndpoint {endpoint} already answers as Kubernetes, so there is a cluster."
    return ""


def against_attempt(host: Host, hosts: Sequence[Host]) -> str:
    """What keeps a host from any attempt, whatever the cluster."""
    if host.problem:
        return host.problem
    if host.facts["unfinished"]:
        attempt = host.facts["unfinished"]["attempt"]["id"]
        return f"Attempt {attempt} is not finished on it. To finish it, run: {recover_command(host.name)}"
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


def against_vacancy(host: Host, cluster: Cluster) -> str:
    """What in the cluster keeps a blank host out. It is not ours, so it is named and never removed."""
    configuration = cluster["configuration"]
    if config.lookup(configuration, "etcd", "external") or not cluster["members"]:
        return EXTERNAL_ETCD
    if host.is_control_plane and not configuration.get("controlPlaneEndpoint"):
        return "The cluster has no controlPlaneEndpoint, so kubeadm cannot give it another control plane."
    found = [
        f"etcd member {member['id']} ({member['name'] or 'unnamed'}, {', '.join(member['peer_urls'])}) has the"
        " host's address or name."
        for member in cluster["members"]
        if _is_at(member, host) or member["name"] == host.node_name
    ]
    if any(node["name"] == host.node_name for node in cluster["nodes"]):
        found.append(f"The cluster already has a Node {host.node_name}.")
    advice = (
        f"If the host takes the place of an earlier one, run: {playbook_command(REPLACE, cleanjoin_hosts=host.name)}"
    )
    return " ".join([*found, advice]) if found else ""


def against_membership(host: Host, hosts: Sequence[Host], cluster: Cluster) -> str:
    """Why a host that is not blank does not count as joined."""
    ours = {ca for it in hosts if it.is_control_plane and it.has_cluster for ca in it.facts["authorities"]}
    theirs = host.facts["authorities"]
    if theirs and not ours.intersection(theirs):
        return "It belongs to another cluster: its kubelet.conf trusts another CA."
    if not theirs or not has_node(host, cluster):
        return (
            f"It has no Node, but has leftovers of an earlier join: {', '.join(host.facts['traces'])}."
            f" To undo that, run: {playbook_command(CLEANUP, cleanjoin_hosts=host.name)}"
        )
    if host.is_control_plane and not host.facts["runs_api_server"]:
        return "It has joined as a worker, and the inventory makes it a control plane."
    is_voter = any(_is_at(member, host) and not member["is_learner"] for member in cluster["members"])
    if host.is_control_plane and cluster["members"] and not is_voter:
        return "It is half joined: it has a Node, but is no voting member of etcd."
    return ""


def two_clusters(hosts: Sequence[Host]) -> str:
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


def why_no_cluster(hosts: Sequence[Host]) -> str:
    reasons = [
        f" {host.name}: {host.problem or host.facts['cluster_problem']}"
        for host in hosts
        if host.is_control_plane and (not host.facts or host.has_cluster)
    ]
    return "No control plane of the inventory has a working cluster." + "".join(reasons)


def has_node(host: Host, cluster: Cluster) -> bool:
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
