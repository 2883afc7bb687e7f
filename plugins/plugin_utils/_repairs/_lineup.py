"""Line up the inventory's hosts with the cluster's Nodes and etcd members, from a close survey. No I/O.

A host's name in the inventory proves nothing, and is never matched.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from ...module_utils._attempt.node import accounts_for, signs_of
from ...module_utils._rules.attempt import ETCD, may_pass
from ...module_utils._rules.machine import Machine
from .._surveyed import Cluster, Host, listing_of

Item = Mapping[str, Any]


@dataclass
class Line:
    """A host with the Node and the members that are its, or used to be. Any of them may be missing."""

    host: Host | None = None
    node: Item | None = None
    member: Item | None = None
    snap_member: Item | None = None
    runs_node: bool = False  # The host is the Node's very machine, and has a join's files.
    runs_member: bool = False
    doubt: str = ""  # why the match is ambiguous
    shared: frozenset[str] = frozenset()  # addresses that several hosts have, as with anycast or a bridge

    @property
    def is_voter(self) -> bool:
        return bool(self.member and not self.member["is_learner"])

    @property
    def subject(self) -> str:
        """What the audit calls it."""
        name = next((item["name"] for item in (self.node, self.snap_member) if item), "")
        return self.host.name if self.host else str(self.member["id"] if self.member else name)

    @property
    def addresses(self) -> set[str]:
        """As the cluster knows them."""
        return {*(self.node["addresses"] if self.node else ()), *(signs_of(self.member) if self.member else ())}

    @property
    def own_addresses(self) -> set[str]:
        """And names. They go with the host, unlike a virtual address, which even its Node may list."""
        facts = self.host.facts if self.host and (self.runs_node or self.runs_member) else {}
        is_fixed = facts.get("reliance", {}).get("is_fixed", {})
        seen = {it for it in (*self.addresses, *is_fixed.keys() - self.shared) if is_fixed.get(it, True)}
        return seen | (signs_of(self.member) if self.member else set())

    @property
    def is_control_plane(self) -> bool:
        host, node, is_member = self.host, self.node, self.member or self.snap_member
        return bool(is_member or (host and host.is_control_plane) or (node and node["is_control_plane"]))

    @property
    def has_working_member(self) -> bool:
        return bool(self.member and self.member["healthy"])

    @property
    def serves(self) -> bool:
        """Whether its host was seen at work, so that an API server or a load balancer may answer there."""
        facts = self.host.facts if self.host else {}
        kubelet_works = bool(self.node and self.runs_node and self.node["is_live"] and facts["kubelet_runs"])
        if not self.is_control_plane:
            return kubelet_works
        return "cluster" in facts or (bool(facts.get("runs_api_server")) and (kubelet_works or self.has_working_member))


@dataclass
class Lineup:
    """`cluster` is None if no API server could be read, and `etcd` if no member could."""

    hosts: Sequence[Host]
    foreign: list[Host]
    cluster: Cluster | None
    etcd: Item | None
    records: Item
    lines: list[Line] = field(default_factory=list)

    @property
    def control_planes(self) -> list[Host]:
        return [host for host in self.hosts if host.is_control_plane and host not in self.foreign]

    @property
    def nodes(self) -> Sequence[Item]:
        return self.cluster["nodes"] if self.cluster else ()

    @property
    def members(self) -> Sequence[Item]:
        return self.etcd["members"] if self.etcd else ()

    @property
    def snap_members(self) -> Sequence[Item]:
        return self.cluster["snap_members"] if self.cluster else ()

    @property
    def datastore(self) -> str:
        return str(self.cluster["datastore"]) if self.cluster else ETCD

    @property
    def has_external_etcd(self) -> bool:
        """Or any other datastore whose members are not the control planes' etcd."""
        return self.datastore != ETCD

    def has_data(self, host: Host) -> bool:
        """Whether the etcd data on the host is the cluster's, and not that of some other etcd."""
        owner = host.facts.get("etcd_data")
        return bool(owner and self.etcd and owner["cluster_id"] == self.etcd["cluster_id"])

    def endpoint_addresses(self, line: Line) -> set[str]:
        """The line's addresses to which the controlPlaneEndpoint leads, if it leads to no other host."""
        seen = [host.facts["cluster"] for host in self.hosts if "cluster" in host.facts and host not in self.foreign]
        name = urlsplit(self.cluster["server"]).hostname or "" if self.cluster else ""
        return leads_only_to(name, (it for cluster in seen for it in cluster["endpoint_addresses"]), line.own_addresses)

    def attempts_of(self, line: Line) -> list[Item]:
        """The records that concern this line."""

        def concerns(record: Item) -> bool:
            has_member = line.member and record["peer_url"] in line.member["peer_urls"]
            has_node = line.node and line.node["name"] == record["attempt"]["node_name"]
            return bool(has_member or has_node or (line.host and line.host.name == record["attempt"]["host"]))

        return list(filter(concerns, self.records["attempts"]))

    def attempts_against(self, operation: str, line: Line) -> list[Item]:
        """Those of them that stand in its way."""
        return [
            it for it in self.attempts_of(line) if not (it["decided"] and may_pass(operation, it["attempt"]["change"]))
        ]


def leads_only_to(name: str, answers: Iterable[str], signs: set[str]) -> set[str]:
    """Those among the addresses and names in `signs` to which a name leads, if it leads to no other host."""
    addresses = {answer for answer in answers if not ip_address(answer).is_loopback}
    for version in (4, 6):
        family = {address for address in addresses if ip_address(address).version == version}
        if family and family <= signs:
            return family
    # A host resolves its own name to loopback, and may be the only one that was asked.
    is_named = not addresses and not signs.isdisjoint((name, name.partition(".")[0]))
    return set(filter(_is_address, signs)) if is_named else set()


def line_up(hosts: Sequence[Host]) -> Lineup:
    foreign = _foreign(hosts)
    ours = [host for host in hosts if not any(host is other for other in foreign)]
    witnesses = [host for host in ours if host.is_control_plane]
    views = (host.facts["cluster"] for host in witnesses if "cluster" in host.facts)
    cluster = max(views, key=lambda view: bool(view["members"]), default=None)
    lineup = Lineup(hosts, foreign, cluster, None, listing_of(witnesses))
    lineup.etcd = None if lineup.has_external_etcd else _etcd_of(witnesses)
    lineup.lines = _Matcher(ours, lineup.nodes, lineup.members).lines()
    holders = Counter(address for host in ours for address in host.facts.get("addresses", ()))
    shared = frozenset(address for address, count in holders.items() if count > 1)
    for line in lineup.lines:
        line.shared = shared
    for entry in lineup.snap_members:
        _place(entry, lineup.lines)
    return lineup


def _place(entry: Item, lines: list[Line]) -> None:
    """Give one of the snap's members to the line with its name or address, or else a line of its own."""

    def signs(line: Line) -> set[str]:
        host = {*_signs_of_host(line.host), line.host.settings.get("old_name", "")} if line.host else set()
        return {*line.addresses, *host, *([line.node["name"]] if line.node else [])}

    alike = [line for line in lines if not signs(line).isdisjoint((entry["name"], entry["address"]))]
    alike = [line for line in alike if line.runs_node or line.runs_member] or alike
    if not alike:
        lines.append(Line(snap_member=entry))
    for line in alike:
        if len(alike) > 1 or line.snap_member:
            line.doubt = line.doubt or f"It cannot be told whether the snap's member {entry['name']} is this host's."
        line.snap_member = entry


def _foreign(hosts: Sequence[Host]) -> list[Host]:
    """Of several clusters, the inventory's is the one with the most control planes in it."""
    trusting = [host for host in hosts if host.facts.get("authorities") and host.facts["has_files"]]
    founded = [host for host in trusting if host.is_control_plane and host.has_cluster]
    kin = max(([*filter(host.may_share_cluster_with, founded)] for host in founded), key=len, default=[])
    return [host for host in trusting if kin and not any(map(host.may_share_cluster_with, kin))]


def _etcd_of(witnesses: Sequence[Host]) -> Item | None:
    """The best view. A member is alive if any control plane can reach it."""
    seers = sorted((host for host in witnesses if "etcd" in host.facts), key=lambda host: "cluster" not in host.facts)
    if not seers:
        return None
    views = [host.facts["etcd"] for host in seers]
    views = [view for view in views if view["cluster_id"] == views[0]["cluster_id"]]
    best = max(views, key=lambda view: bool(view["has_quorum"]))
    rows = [row for view in views for row in view["members"]]

    def at_its_best(member: Item) -> Item:
        own = max((it for it in rows if it["id"] == member["id"]), key=lambda it: (it["healthy"], it["reachable"]))
        return {**member, **{key: own[key] for key in ("healthy", "reachable", "problem")}}

    return {**best, "members": list(map(at_its_best, best["members"]))}


class _Matcher:
    def __init__(self, hosts: Sequence[Host], nodes: Sequence[Item], members: Sequence[Item]) -> None:
        self._hosts, self._nodes, self._members = hosts, nodes, members
        self._by_sign: dict[str, list[Item]] = defaultdict(list)
        for node in nodes:
            for sign in {node["name"], *node["addresses"]}:
                self._by_sign[sign].append(node)
        self._own_nodes = {host.name: self._nodes_run_by(host) for host in hosts}
        self._own_members = {host.name: self._members_run_by(host) for host in hosts}
        self._taken = {_key(it) for own in (*self._own_nodes.values(), *self._own_members.values()) for it in own}

    def lines(self) -> list[Line]:
        claims = {host.name: self._claims_of(host) for host in self._hosts}
        claimants = defaultdict(list)
        for name, (nodes, members) in claims.items():
            for item in (*nodes, *members):
                claimants[_key(item)].append(name)
        lines = [self._line(host, *claims[host.name], claimants) for host in self._hosts]

        seen = set(claimants)
        for member in (member for member in self._members if _key(member) not in seen):
            node = next(iter(self._nodes_with(signs_of(member))), None)
            lines.append(Line(node=node, member=member))
            seen.update([_key(node)] if node else [])
        return lines + [Line(node=node) for node in self._nodes if _key(node) not in seen]

    def _line(self, host: Host, nodes: list[Item], members: list[Item], claimants: Mapping[str, list[str]]) -> Line:
        line = Line(host, next(iter(nodes), None), next(iter(members), None))
        line.runs_node = line.node in self._own_nodes[host.name]
        line.runs_member = line.member in self._own_members[host.name]
        rivals = {name for item in (*nodes, *members) for name in claimants[_key(item)]} - {host.name}
        found = " and ".join([*(f"Node {it['name']}" for it in nodes), *(f"etcd member {it['id']}" for it in members)])
        if rivals:
            line.doubt = f"It matches {found}, and so does {', '.join(sorted(rivals))}. Correct the inventory."
        elif len(nodes) > 1 or len(members) > 1:
            line.doubt = f"It matches {found}, which cannot all be one host's."
        return line

    def _claims_of(self, host: Host) -> tuple[list[Item], list[Item]]:
        """What the host runs or, failing that, what has its name or address and is run by no other host."""
        own_nodes, own_members = self._own_nodes[host.name], self._own_members[host.name]
        signs = {host.settings.get("old_name", "")} | (set() if own_nodes else _signs_of_host(host))
        nodes = [*own_nodes, *self._free(self._nodes_with(signs))]
        members = [
            member
            for member in self._free(self._members)
            if signs & signs_of(member) or any(accounts_for(node, member) for node in nodes)
        ]
        members = [*own_members, *members]
        if not nodes:
            nodes = self._free(self._nodes_with(sign for member in members for sign in signs_of(member)))
        return nodes, members

    def _nodes_run_by(self, host: Host) -> list[Item]:
        if not host.facts.get("has_files"):
            return []
        name, machine = host.kubelet_name, Machine.of(host.facts)
        found = [node for node in self._nodes_with((name, *machine.addresses)) if machine.has_registered(node, [name])]
        return [node for node in found if node["name"] == name] or found

    def _members_run_by(self, host: Host) -> list[Item]:
        owner = host.facts.get("etcd_data") or {}
        is_ours = (it for it in self._members if it["id"] == owner.get("member_id"))
        # A copy of a member's disk at another address does not make that host the member.
        return [it for it in is_ours if signs_of(it) & _signs_of_host(host)] if host.facts.get("has_files") else []

    def _nodes_with(self, signs: Iterable[str]) -> list[Item]:
        return list({_key(node): node for sign in sorted(signs) for node in self._by_sign.get(sign, ())}.values())

    def _free(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if _key(item) not in self._taken]


def _signs_of_host(host: Host) -> set[str]:
    given = {host.settings.get("node_name", ""), host.address}
    if not host.facts:
        return {*given, *host.reached_at} - {""}
    return {*given, host.facts["registered_name"] or host.node_name, *host.facts["addresses"]} - {""}


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def _key(item: Item) -> str:
    return str(item["uid"] if "uid" in item else item["id"])
