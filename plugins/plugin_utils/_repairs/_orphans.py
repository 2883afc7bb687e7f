"""Which etcd members nothing accounts for, under Cluster API's rule (cluster-api#3919). No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._attempt.node import accounts_for
from ...module_utils._kube.machines import Machine
from ...module_utils._rules.attempt import CLEANUP, Leaver
from .._outcome import REFUSED, SKIPPED, Outcome, playbook_command
from ._leavers import Departure, Plan, against_any_departure, in_the_snap
from ._lineup import Item, Line, Lineup


def plan(lineup: Lineup, machines: Sequence[Machine]) -> Plan:
    no_members = lineup.has_external_etcd and f"The datastore is {lineup.datastore}, so no Node accounts for a member."
    if why := against_any_departure(lineup) or no_members or _against_trust(lineup):
        return Plan([], {host.name: Outcome(REFUSED, why) for host in lineup.hosts if host.selected})

    owners = [*lineup.nodes, *({"name": it.node_name, "addresses": it.addresses} for it in machines if it.node_name)]
    orphans = [member for member in lineup.members if not any(accounts_for(owner, member) for owner in owners)]
    pause = _reason_to_wait(lineup, machines)
    departures, outcomes = [], {}
    for member in orphans:
        name = f"etcd member {member['id']} ({member['name'] or 'unnamed'})"
        if why := _reason_to_spare(member, lineup) or pause:
            outcomes[name] = Outcome(SKIPPED, why)
        else:
            line = next((it for it in lineup.lines if it.member is member and not it.doubt), Line())
            leaver = Leaver(member_id=member["id"], peer_url=member["peer_urls"][0], **in_the_snap(line))
            departures.append(Departure(name, Line(member=member), leaver))
    return Plan(departures, outcomes)


def _against_trust(lineup: Lineup) -> str:
    if not lineup.nodes:
        return "The cluster lists no Node at all, so no member can be judged by having none."
    if not lineup.records["fresh"] or lineup.records["unreadable"]:
        return "The cluster's records of attempts cannot be read, so one may be live."
    unreadable = (host for host in lineup.hosts if host.is_control_plane and host.problem and not host.is_lost)
    return next((f"{host.name}: {host.problem}" for host in unreadable), "")


def _reason_to_spare(member: Item, lineup: Lineup) -> str:
    if not member["name"]:
        host = next((line.host.name for line in lineup.lines if line.host and line.member is member), "ITS_HOST")
        cleanup = playbook_command(CLEANUP, cleanjoin_hosts=host)
        return f"It has no name yet, so it may be starting. If its join has failed, run: {cleanup}"
    return "It has no Node, but it answers." if member["reachable"] else ""


def _reason_to_wait(lineup: Lineup, machines: Sequence[Machine]) -> str:
    unfinished = [host.facts["unfinished"] for host in lineup.hosts if host.facts.get("unfinished")]
    for record in (*lineup.records["attempts"], *unfinished):
        attempt = record["attempt"]
        return f"Attempt {attempt['id']} of {attempt['host']} is not finished. If its run is over, run recover."
    for line in lineup.lines:
        if line.host and line.host.is_control_plane and line.host.facts and not line.runs_node:
            return f"The control plane {line.host.name} has no Node, so it may still be provisioning."
    for machine in machines:
        if not machine.node_name:
            return f"The Machine {machine.name} has no node reference, so it may still be provisioning."
    return ""
