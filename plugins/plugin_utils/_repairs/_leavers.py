"""Decide from the lineup, before anything changes, what `cleanup`, `remove` and `replace` take away. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._errors import Refusal
from ...module_utils._etcd.model import Member
from ...module_utils._etcd.quorum import keeps_quorum
from ...module_utils._rules.attempt import CLEANUP, REMOVE, REPLACE, TEARDOWN, Leaver
from ...module_utils._survey import validity
from .._joining import _obstacles, _preflight
from .._outcome import REFUSED, SKIPPED, UNCHANGED, Outcome, playbook_command, recover_command
from .._surveyed import Host, invalid_certificates
from . import _dependents, _wiping
from ._lineup import Item, Line, Lineup, line_up


@dataclass(frozen=True)
class Departure:
    name: str  # in the report
    line: Line
    leaver: Leaver
    is_awaited: bool = False  # It depends on a host that leaves after it.

    @property
    def is_control_plane(self) -> bool:
        return self.line.is_control_plane


@dataclass(frozen=True)
class Plan:
    departures: list[Departure]  # in their order
    outcomes: dict[str, Outcome]  # of the others
    warnings: dict[str, list[str]] = field(default_factory=dict)


def plan(operation: str, lineup: Lineup, left_out: Sequence[Host] = ()) -> Plan:
    """`left_out` are the workers outside the run's limit, which may depend on a host that leaves."""
    selected = [host for host in lineup.hosts if host.selected]
    if why := against_any_departure(lineup):
        return Plan([], {host.name: Outcome(REFUSED, why) for host in selected})

    lines = {line.host.name: line for line in lineup.lines if line.host}
    departures, outcomes = [], {}
    for host in selected:
        try:
            if host.name not in lines:
                raise Refusal("It belongs to another cluster: it trusts another CA, or its API server is another's.")
            leaver = _leaver(operation, host, lines[host.name], lineup)
        except Refusal as refusal:
            outcomes[host.name] = Outcome(REFUSED, str(refusal))
            continue
        if leaver:
            departures.append(Departure(host.name, lines[host.name], leaver))
        else:
            unwiped = _wiping.warnings(host, is_cleaned=False) if operation == REMOVE else []
            outcomes[host.name] = Outcome(UNCHANGED, "" if host.facts else _nothing_found(host), warnings=unwiped)

    departures.sort(key=_turn)
    outcomes.update(_against_quorum(departures, lineup))
    leavers = {it.name: it.line for it in departures if it.name not in outcomes and operation != CLEANUP}
    found = _dependents.find(operation, leavers, line_up([*lineup.hosts, *left_out])) if leavers else {}
    outcomes.update({name: Outcome(REFUSED, it.refusal) for name, it in found.items() if it.refusal})
    awaited = {name for it in found.values() for name in it.awaits}
    departures = sorted((replace(it, is_awaited=it.name in awaited) for it in departures), key=_turn)
    refused = (it.name for it in selected if it.is_control_plane and it.name in outcomes and outcomes[it.name].fails)
    if stopper := next(refused, None):
        held_up = (it.name for it in departures if it.is_control_plane and it.name not in outcomes)
        outcomes.update(dict.fromkeys(held_up, skipped(f"The control plane {stopper} was refused.")))
    warnings = {name: it.warnings for name, it in found.items() if it.warnings}
    return Plan([it for it in departures if it.name not in outcomes], outcomes, warnings)


def left_out(survey: Mapping[str, Any]) -> Host:
    """A worker outside the run's limit, from the look that another host has had at it."""
    seen = {"facts": survey["facts"], "problem": survey["problem"], "reached_at": survey.get("reached_at", ())}
    return Host(survey["item"], is_control_plane=False, selected=False, **seen)


def skipped(cause: str) -> Outcome:
    return Outcome(SKIPPED, cause, summary="nothing of it was taken away")


def against_any_departure(lineup: Lineup) -> str:
    if conflict := _obstacles.against_inventory(lineup.hosts):
        return conflict
    if lineup.etcd and not lineup.etcd["has_quorum"]:
        if causes := invalid_certificates(lineup.control_planes, validity.TO_BE_A_MEMBER):
            return " ".join(["etcd has no quorum, so no member can be removed.", *causes])
        silent = ", ".join(it["name"] or it["id"] for it in lineup.members if not (it["reachable"] or it["is_learner"]))
        return (
            f"etcd has no quorum, so no member can be removed. Start the voters that are down ({silent}), and do not"
            " reset them. If they are gone for good, run cleanjoin.k8s.restore_quorum."
        )
    is_known = lineup.cluster and (lineup.etcd or lineup.has_external_etcd)
    return "" if is_known else _obstacles.why_no_cluster(lineup.hosts)


def in_the_snap(line: Line) -> dict[str, Any]:
    """The leaver's fields for its place among the snap's own members."""
    entry = line.snap_member
    return {"snap_member": entry["name"], "snap_address": entry["address"]} if entry else {}


def _leaver(operation: str, host: Host, line: Line, lineup: Lineup) -> Leaver | None:
    _require_certainty(host, line, lineup)
    facts, member = host.facts, line.member
    voter_answers = bool(member and line.is_voter and member["reachable"])
    is_worker = not (member or facts.get("runs_api_server") or facts.get("runs_etcd"))
    kubelet_works = bool(line.node and line.runs_node and line.node["is_live"] and facts["kubelet_runs"])
    is_joined = kubelet_works and (is_worker or voter_answers or (lineup.has_external_etcd and "cluster" in facts))
    remove = playbook_command(REMOVE, cleanjoin_hosts=host.name)

    if operation == REPLACE:
        if is_joined:
            return None
        _require_successor(host, line, lineup)
    elif operation == CLEANUP and is_joined:
        raise Refusal(f"It has joined, and works. To take it out of the cluster, run: {remove}")
    elif operation == REMOVE and line.serves and lineup.endpoint_addresses(line):
        _require_another_voter(line, lineup)
        raise Refusal(
            "Its address is the controlPlaneEndpoint, which every kubelet and admin.conf relies on. Move the endpoint"
            " first: its DNS name, or else the ConfigMaps cluster-info, kubeadm-config and kube-proxy, and each host's"
            " /etc/kubernetes/*.conf."
        )
    if member and member["reachable"] and not line.runs_member:
        raise Refusal(
            f"etcd member {member['id']} answers, but {host.name} cannot be shown to run it."
            f" Make that host reachable, or power it off. {host.problem}".strip()
        )
    if voter_answers and operation != REMOVE:
        raise Refusal(f"Its etcd is a voter that answers, and only remove takes such a one out: {remove}")

    cleans_data = bool(facts.get("runs_etcd")) or lineup.has_data(host)
    cleans_host = bool(facts.get("has_files")) or cleans_data
    if not (member or line.node or line.snap_member or cleans_host):
        _require_no_lookalike(host, lineup)
        _require_vacant_data_folder(host, lineup)
        return None
    return Leaver(
        member_id=member["id"] if member else "",
        peer_url=member["peer_urls"][0] if member else "",
        node_uid=line.node["uid"] if line.node else "",
        **in_the_snap(line),
        host_is_unseen=not facts,
        cleans_host=cleans_host,
        cleans_etcd_data=cleans_data,
        installation=facts.get("installation", ""),
        drains=line.runs_node and operation != CLEANUP,
        voter_may_answer=line.runs_member and operation == REMOVE,
        learner_may_answer=line.runs_member,
        node_must_be_silent=not line.runs_node or (operation != REMOVE and is_worker),
        must_be_idle=operation == CLEANUP,
        wipes=operation == REMOVE and host.settings.get("wipe", False),
    )


def _require_certainty(host: Host, line: Line, lineup: Lineup) -> None:
    if host.problem and (host.facts or not host.is_lost):
        raise Refusal(host.problem)
    if installer := host.facts.get("running_installer"):
        learner = f", and etcd member {line.member['id']} may be its learner" if line.member else ""
        raise Refusal(f"{installer} is running on it{learner}. Let that finish.")
    unfinished = [host.facts["unfinished"]] if host.facts.get("unfinished") else []
    # The record of a join that has committed only waits for its host.
    unfinished += [
        it for it in lineup.attempts_against(REMOVE, line) if not it["committed"] or it["attempt"]["departure"]
    ]
    if unfinished:
        attempt = unfinished[0]["attempt"]
        is_its_alone = attempt["host"] == host.name and attempt["departure"] != TEARDOWN
        recover = recover_command(host.name) if is_its_alone else playbook_command("recover")
        raise Refusal(f"Attempt {attempt['id']} of {attempt['host']} is not finished. Run: {recover}")
    if line.doubt:
        raise Refusal(line.doubt)
    if lineup.has_external_etcd and host.facts.get("runs_etcd"):
        raise Refusal("Its kubelet runs an etcd, which may be a member of the cluster's external one. Move that first.")
    # One of ours that has lost its data may have started over under a new cluster ID.
    is_ours = line.runs_node or (line.member and host.facts.get("authorities"))
    if host.facts.get("runs_etcd") and host.facts["etcd_data"] and not (lineup.has_data(host) or is_ours):
        raise Refusal(f"It runs the etcd of another cluster, {host.facts['etcd_data']['cluster_id']}.")


def _require_successor(host: Host, line: Line, lineup: Lineup) -> None:
    """The old identity stays unless the host stands a chance of joining."""
    if not host.facts:
        remove = playbook_command(REMOVE, cleanjoin_hosts=host.name)
        raise Refusal(f"{host.problem} Boot its successor first or, to only take it out, run: {remove}")
    if problems := _preflight.problems_of_a_successor(host, lineup.hosts):
        raise Refusal("\n".join(problems))
    _require_vacant_data_folder(host, lineup)
    endpoint = lineup.endpoint_addresses(line)
    if endpoint and endpoint.isdisjoint([host.address] if host.address else host.facts["addresses"]):
        raise Refusal(f"It replaces the controlPlaneEndpoint's host, so it must have the address {min(endpoint)}.")


def _require_vacant_data_folder(host: Host, lineup: Lineup) -> None:
    """What else lies in etcd's folder keeps a control plane from joining, and is not ours to move."""
    is_ours = host.facts.get("runs_etcd") or lineup.has_data(host)
    others = [path for path in host.facts.get("in_etcd_folder", ()) if not (is_ours and path.endswith("/member"))]
    if host.is_control_plane and others and not lineup.has_external_etcd:
        raise Refusal(f"etcd's folder has {', '.join(others)}, which is not this cluster's data. Move that away.")


def _require_no_lookalike(host: Host, lineup: Lineup) -> None:
    """Rather than say that all is done, when the operator may well mean this one."""
    names = {host.name.lower(), host.name.lower().partition(".")[0]}
    for line in (line for line in lineup.lines if not line.host):
        name = next((item["name"] for item in (line.node, line.member, line.snap_member) if item and item["name"]), "")
        is_dead = not line.member["reachable"] if line.member else line.node and not line.node["is_live"]
        if name in names or (is_dead and not host.facts):
            hint = f"cleanjoin_old_name={name}" if name else f"cleanjoin_address={min(line.addresses, default='')}"
            raise Refusal(
                "No Node or etcd member has its address or its hostname, but one that belongs to no host may be meant."
                f" If so, set {hint}."
            )


def _require_another_voter(line: Line, lineup: Lineup) -> None:
    if line.is_voter and sum(not member["is_learner"] for member in lineup.members) == 1:
        raise Refusal(_LAST)


_LAST = "That would take away the cluster's last working control plane."


def _nothing_found(host: Host) -> str:
    known = ", ".join(filter(None, (*host.reached_at, host.address, host.settings.get("node_name")))) or "unknown"
    return f"It cannot be reached, and no Node or etcd member has its address or Node name ({known})."


def _turn(departure: Departure) -> tuple[bool, bool, bool]:
    """The dead go first, which only ever helps quorum. Then those that need another leaver for their drain."""
    line = departure.line
    is_dead = line.is_control_plane and not (line.has_working_member if line.member else line.serves)
    is_first = is_dead or bool(line.member and not line.is_voter)
    return not is_first, not departure.is_awaited, not line.is_control_plane


def _against_quorum(departures: Sequence[Departure], lineup: Lineup) -> dict[str, Outcome]:
    """The same rule is applied again to each removal, on fresh answers."""
    leaving = {it.name for it in departures}
    causes = invalid_certificates([host for host in lineup.control_planes if host.name not in leaving])
    if not any("cluster" in host.facts and host.name not in leaving for host in lineup.hosts if host.is_control_plane):
        return {it.name: Outcome(REFUSED, " ".join([_LAST, *causes])) for it in departures if it.is_control_plane}
    members = {member["id"]: _as_member(member) for member in lineup.members}
    working = {member["id"] for member in lineup.members if member["healthy"]}
    for departure in (it for it in departures if it.line.is_voter):
        if not keeps_quorum(list(members.values()), members[departure.leaver.member_id], working):
            down = ", ".join(str(it) for it in members.values() if it.id not in working and not it.is_learner)
            why = f"Removing its member would cost etcd its quorum. First start or remove {down}."
            return {departure.name: Outcome(REFUSED, " ".join([why, *causes]))}
        del members[departure.leaver.member_id]
    return {}


def _as_member(row: Item) -> Member:
    return Member(row["id"], row["name"], tuple(row["peer_urls"]), (), row["is_learner"])
