"""What speaks against founding or joining, in words for the operator. An empty text means nothing does. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._rules.attempt import CLEANUP
from ...module_utils._rules.machine import Machine
from .._outcome import playbook_command, recover_command
from .._surveyed import Cluster, Host
from . import _origins, _preflight


def against_founding(host: Host, hosts: Sequence[Host]) -> str:
    if host.is_control_plane:
        if host.has_cluster:
            return f"It runs a control plane that does not answer: {host.facts['cluster_problem']}"
        return against_attempt(host, hosts)
    if host.facts.get("authorities"):
        return "It belongs to a cluster, though no control plane of the inventory has one."
    return ""


def against_settings(founder: Host, hosts: Sequence[Host]) -> str:
    if founder.problem:
        return ""
    endpoint, source = founder.settings["endpoint"], _origins.source(founder)
    if founder.settings["external_etcd"]:
        origin = founder.traits.external_etcd_setting.format(source=source)
        return (
            "No cluster is founded on an external etcd, since a revert could not take its data out again."
            f" Found it yourself, and then join the other hosts. It is asked for by {origin}."
        )
    needs_endpoint = founder.traits.stores_configuration and sum(host.is_control_plane for host in hosts) > 1
    if needs_endpoint and not endpoint:
        return (
            "The inventory has several control planes, so the ClusterConfiguration needs a controlPlaneEndpoint."
            f" Give it one in {source}."
        )
    if founder.facts.get("endpoint_answers"):
        return (
            f"The controlPlaneEndpoint {endpoint} already answers as Kubernetes, so there is a cluster."
            f" Add one of its control planes to the inventory, or correct the endpoint in {source}."
        )
    return ""


def against_attempt(host: Host, hosts: Sequence[Host], cluster: Cluster | None = None) -> str:
    """All that keeps a host from an attempt, a line for each."""
    if host.problem:
        return host.problem
    if host.facts["unfinished"]:
        attempt = host.facts["unfinished"]["attempt"]["id"]
        return f"Attempt {attempt} is not finished on it. To finish it, run: {_to_finish(host)}"
    found = [_about_leftovers(host)] if host.facts["traces"] else []
    if host.selected:
        found += _preflight.problems(host, hosts)
        # A join that got as far as a kubelet.conf explains what is in the host's place.
        found += _preflight.problems_in(cluster, host, hosts) if cluster and not host.facts["authorities"] else []
    return "\n".join(found)


def _to_finish(host: Host) -> str:
    """A restore or a teardown is finished on all its hosts together."""
    is_its_alone = {"restoring", "teardown"}.isdisjoint(host.facts["unfinished"])
    return recover_command(host.name) if is_its_alone else playbook_command("recover")


def _about_leftovers(host: Host) -> str:
    return (
        f"It has no Node, but has leftovers of an earlier join: {', '.join(host.facts['traces'])}."
        f" To undo that, run: {playbook_command(CLEANUP, cleanjoin_hosts=host.name)}"
    )


def against_membership(host: Host, hosts: Sequence[Host], cluster: Cluster) -> str:
    """Why a host that is not blank does not count as joined."""
    ours = {ca for it in hosts if it.is_control_plane and it.has_cluster for ca in it.facts["authorities"]}
    theirs = host.facts["authorities"]
    if theirs and not ours.intersection(theirs):
        return "It belongs to another cluster: its kubelet.conf trusts another CA."
    if not theirs or not has_node(host, cluster):
        return against_attempt(host, hosts, cluster)
    if host.is_control_plane and not host.facts["runs_api_server"]:
        return "It has joined as a worker, and the inventory makes it a control plane."
    is_voter = any(_preflight.is_at(member, host) and not member["is_learner"] for member in cluster["members"])
    if host.is_control_plane and cluster["members"] and not is_voter:
        return "It is half joined: it has a Node, but is no voting member of etcd."
    is_listed = any(entry["address"] in host.facts["addresses"] for entry in cluster["snap_members"])
    if host.is_control_plane and cluster["snap_members"] and not is_listed:
        return "It is half joined: it has a Node, but `k8s status` does not list it."
    return ""


def against_inventory(hosts: Sequence[Host]) -> str:
    """It must have one cluster, of the distribution that the run is for."""
    for host in (it for it in hosts if it.is_control_plane and it.is_misfit):
        return f"{host.name}: {host.problem}"
    founded = [host for host in hosts if host.is_control_plane and host.has_cluster]
    for other in founded[1:]:
        if not founded[0].may_share_cluster_with(other):
            return (
                f"{other.name} belongs to another cluster than {founded[0].name}. An inventory must have one cluster."
            )
    return ""


def why_no_cluster(hosts: Sequence[Host]) -> str:
    reasons = [
        f" {host.name}: {host.problem or host.facts['cluster_problem']}"
        for host in hosts
        if host.is_control_plane and (not host.facts or host.has_cluster)
    ]
    reasons += [
        f" {host.name} has an unfinished attempt. To finish it, run: {_to_finish(host)}"
        for host in hosts
        if host.is_control_plane and host.facts.get("unfinished")
    ]
    return "No control plane of the inventory has a working cluster." + "".join(reasons)


def has_node(host: Host, cluster: Cluster) -> bool:
    return any(nodes_of(host, cluster))


def nodes_of(host: Host, cluster: Cluster) -> Iterator[Mapping[str, Any]]:
    if not host.facts or host.facts["unfinished"] or not host.facts["authorities"]:
        return
    machine, names = Machine.of(host.facts), (host.kubelet_name, host.node_name)
    yield from (node for node in cluster["nodes"] if machine.has_registered(node, names))
