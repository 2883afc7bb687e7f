"""Decide from the survey, before anything changes, what each host is to do. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ...module_utils._rules.attempt import BOOTSTRAP, CONTROL_PLANE, WORKER
from .._outcome import REFUSED, SKIPPED, UNCHANGED
from .._surveyed import Cluster, Host, cluster_of
from . import _obstacles


@dataclass(frozen=True)
class Decision:
    """Either the kind of attempt to make, or the outcome of making none."""

    kind: str = ""
    outcome: str = ""
    cause: str = ""


def bootstrap(hosts: Sequence[Host], later: Collection[str] = ()) -> dict[str, Decision]:
    """`later` are the hosts of the play's batches to come."""
    selected = [host for host in hosts if host.selected]
    conflict = _obstacles.against_inventory(hosts)
    if conflict:
        return {host.name: _refuse(conflict) for host in selected}
    cluster = cluster_of(hosts)
    if cluster:
        exists = Decision(outcome=SKIPPED, cause="The inventory already has a cluster.")
        return {
            host.name: Decision(outcome=UNCHANGED) if _obstacles.has_node(host, cluster) else exists
            for host in selected
        }

    founder = founder_among(hosts)
    if not founder:
        why = f"{_obstacles.why_no_cluster(hosts)} No control plane is among the hosts to act on."
        if waiting := ", ".join(host.name for host in hosts if host.is_control_plane and host.name in later):
            why += (
                f" The play's `serial` puts {waiting} into a later batch."
                " Leave that out, or list the control planes first in the play's `hosts`."
            )
        return {host.name: _refuse(why) for host in selected}
    hosts = [founder if host.name == founder.name else host for host in hosts]
    obstacles = {host.name: why for host in hosts if (why := _obstacles.against_founding(host, hosts))}
    decisions = {host.name: Decision(outcome=SKIPPED, cause=f"{founder.name} founds the cluster.") for host in selected}
    own = [obstacles.get(founder.name, ""), _obstacles.against_settings(founder, hosts)]
    if obstacles and founder.name not in obstacles:
        # Nothing is founded while a host may already have a cluster, or could not join the new one.
        own += ["No cluster is founded. " + "\n".join(f"{name}: {why}" for name, why in obstacles.items())]
    decisions.update({name: _refuse(why) for name, why in obstacles.items() if name in decisions})
    decisions[founder.name] = _refuse("\n".join(filter(None, own))) if any(own) else Decision(kind=BOOTSTRAP)
    return decisions


def founder_among(hosts: Sequence[Host]) -> Host | None:
    """With the name and address that it would have."""
    candidates = [host for host in hosts if host.selected and host.is_control_plane]
    return max(candidates, key=_claim_to_found).as_founder() if candidates and not cluster_of(hosts) else None


def join(hosts: Sequence[Host], failed_before: Sequence[str], would_found: str) -> dict[str, Decision]:
    """`failed_before` are control planes that this run has dropped. `would_found` is check mode's founder."""
    selected = [host for host in hosts if host.selected]
    cluster = cluster_of(hosts)
    conflict = _obstacles.against_inventory(hosts)
    if conflict:
        return {host.name: _refuse(conflict) for host in selected}
    if not cluster and failed_before:
        obstacles = {host.name: _obstacles.against_attempt(host, hosts) for host in selected if host.is_blank}
        return {
            it.name: _refuse(why) if (why := obstacles.get(it.name)) else _wait_for(failed_before[0]) for it in selected
        }
    if not cluster and not would_found:
        return {host.name: _refuse(host.problem or _obstacles.why_no_cluster(hosts)) for host in selected}

    # Where the endpoint's own host joins, that goes first, and nothing answers there until then.
    if endpoints := [host.name for host in selected if cluster and host.facts.get("is_endpoint")]:
        hopeful = [
            replace(it, facts={**it.facts, "endpoint_problems": []}) if it.facts and it.name not in endpoints else it
            for it in hosts
        ]
        decisions = _decide_joins(hopeful, cluster, failed_before, would_found)
        if any(decisions[name].kind for name in endpoints):
            return decisions
    return _decide_joins(hosts, cluster, failed_before, would_found)


def _decide_joins(
    hosts: Sequence[Host], cluster: Cluster | None, failed_before: Sequence[str], would_found: str
) -> dict[str, Decision]:
    selected = [host for host in hosts if host.selected]
    decisions = {host.name: _decide_join(host, hosts, cluster) for host in selected}
    if would_found in decisions:
        decisions[would_found] = Decision(outcome=UNCHANGED)
    refused = (host.name for host in selected if host.is_control_plane and decisions[host.name].outcome == REFUSED)
    stopper = next(iter((*failed_before, *refused)), None)
    if stopper:
        decisions.update({name: _wait_for(stopper) for name, it in decisions.items() if it.kind == CONTROL_PLANE})
    return decisions


def in_turn(hosts: Sequence[Host], cluster: Cluster | None) -> list[Host]:
    """The endpoint's host goes first, since the others join through it."""
    endpoint = urlsplit(cluster["server"]).hostname or "" if cluster else ""
    signs = {endpoint, endpoint.partition(".")[0]}
    return sorted(hosts, key=lambda it: not it.facts or signs.isdisjoint((it.node_name, *it.facts["addresses"])))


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


def _decide_join(host: Host, hosts: Sequence[Host], cluster: Cluster | None) -> Decision:
    if cluster and host.facts and not host.problem and host.facts["traces"] and not host.facts["unfinished"]:
        why = _obstacles.against_membership(host, hosts, cluster)
        return _refuse(why) if why else Decision(outcome=UNCHANGED)
    why = _obstacles.against_attempt(host, hosts, cluster)
    return _refuse(why) if why else Decision(kind=CONTROL_PLANE if host.is_control_plane else WORKER)


def _refuse(cause: str) -> Decision:
    return Decision(outcome=REFUSED, cause=cause)


def _wait_for(control_plane: str) -> Decision:
    return Decision(outcome=SKIPPED, cause=f"The control plane {control_plane} has failed.")
