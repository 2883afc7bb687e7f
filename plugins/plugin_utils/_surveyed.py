"""The hosts and their cluster, as the survey found them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

import yaml

from ..module_utils._distributions import choice as distributions
from ..module_utils._distributions.traits import Traits
from ..module_utils._rules.attempt import Target
from ..module_utils._survey import basics, validity
from . import _registration
from ._plain import plain

Cluster = Mapping[str, Any]
Result = Mapping[str, Any]
Variables = Mapping[str, Any]

JOINING = ("bootstrap", "join", "cluster")  # the operations that begin with a preflight

_NO_LISTING: Mapping[str, Any] = {"attempts": [], "unreadable": {}, "fresh": False}


@dataclass(frozen=True)
class Host:
    name: str
    is_control_plane: bool
    selected: bool
    facts: Mapping[str, Any]  # empty if the host could not be looked at
    settings: Mapping[str, Any] = field(default_factory=dict)  # from its variables
    problem: str = ""
    is_misfit: bool = False  # Its problem is that it has another distribution than the run is for.
    has_unreadable_journal: bool = False
    is_lost: bool = False  # It cannot be reached, as opposed to having refused.
    reached_at: Sequence[str] = ()  # the addresses at which it was tried in vain
    clock: Sequence[float] = ()  # the least and the most by which it is ahead of the controller's
    blocked: Sequence[Mapping[str, Any]] = ()  # the calls to its listener that have failed
    was_listening: bool = False  # throughout those calls

    @property
    def node_name(self) -> str:
        return str(self.settings.get("node_name") or self.facts["hostname"].lower())

    @property
    def kubelet_name(self) -> str:
        """The Node name that its kubelet has now, whatever the inventory says."""
        return str(self.facts["registered_name"] or self.facts["hostname"].lower())

    @property
    def address(self) -> str:
        return str(self.settings.get("address", ""))

    @property
    def traits(self) -> Traits:
        return distributions.traits(self.facts["distribution"])

    def as_founder(self) -> Host:
        """With the name and address of the InitConfiguration, which are meant for one host."""
        return replace(self, settings={**self.settings, **self.settings.get("as_founder", {})})

    @property
    def is_blank(self) -> bool:
        return bool(self.facts) and not self.facts["traces"] and not self.facts["unfinished"]

    @property
    def manifest_faults(self) -> list[str]:
        return [f"{message} {remedy.capitalize()}." for message, remedy in self.facts.get("manifest_faults", ())]

    @property
    def has_cluster(self) -> bool:
        return bool(self.facts) and self.facts["runs_api_server"] and basics.is_settled(self.facts)

    def may_share_cluster_with(self, other: Host) -> bool:
        """By their API servers or, failing that, by the CAs that they trust."""
        if "cluster" in self.facts and "cluster" in other.facts:
            return bool(self.facts["cluster"]["uid"] == other.facts["cluster"]["uid"])
        own, theirs = set(self.facts["authorities"]), set(other.facts["authorities"])
        return not (own and theirs) or bool(own & theirs)


def control_planes(variables: Variables, *, with_nodes: bool = True) -> list[Host]:
    """As the first survey found them."""
    run, surveys = variables["__cleanjoin_run"], _first_surveys(variables)
    return [_host(name, surveys[name], run, with_nodes) for name in run["control_planes"]]


def hosts(variables: Variables) -> list[Host]:
    """The inventory's control planes, the run's hosts, and the workers that were only looked at."""
    run, surveys = plain(variables["__cleanjoin_run"]), _first_surveys(variables)
    in_play = [*run["hosts"], *run["bystanders"]]
    for name in in_play:
        if not (second := variables["hostvars"].raw_get(name)["__cleanjoin_survey"]).get("skipped"):
            surveys[name] = second
    return [_host(name, surveys[name], run, True) for name in dict.fromkeys([*run["control_planes"], *in_play])]


def with_calls(hosts: Sequence[Host], variables: Variables) -> list[Host]:
    """Adds which of the control planes' calls to their listeners have failed."""
    blocked = defaultdict(list)
    for result in variables["__cleanjoin_dialed"].get("results", ()):
        for call in result.get("blocked", ()):
            blocked[call["host"]].append({**call, "caller": result["item"]})

    def was_listening(name: str) -> bool:
        return name in blocked and bool(variables["hostvars"].raw_get(name)["__cleanjoin_hung_up"].get("was_listening"))

    return [replace(it, blocked=blocked.get(it.name, ()), was_listening=was_listening(it.name)) for it in hosts]


def _first_surveys(variables: Variables) -> dict[str, Result]:
    loops = (
        variables["hostvars"].raw_get(it)["__cleanjoin_first_survey"] for it in variables["__cleanjoin_run"]["looks"]
    )
    return {result["item"]: result for loop in loops for result in loop["results"]}


def _host(name: str, survey: Result, run: Mapping[str, Any], with_nodes: bool) -> Host:
    facts = plain(survey["facts"])
    if cluster := facts.get("cluster"):
        cluster["configuration"] = yaml.safe_load(cluster["configuration"])
        cluster["nodes"] = json.loads(cluster["nodes"]) if with_nodes else []
    misfit = _about_distribution(facts["distribution"], run["distribution"]) if facts else ""
    return Host(
        name,
        is_control_plane=name in run["control_planes"],
        selected=name in run["hosts"],
        facts=facts,
        settings=plain(survey.get("settings", {})),
        problem=misfit or survey["problem"],
        is_misfit=bool(misfit),
        has_unreadable_journal=survey.get("unreadable", False),
        is_lost=survey.get("is_lost", False),
        reached_at=list(survey.get("reached_at", ())),
        clock=list(survey.get("clock", ())),
    )


def _about_distribution(found: str, asked: str) -> str:
    if asked in ("", found):
        return ""
    if found in distributions.SUPPORTED:
        return distributions.traits(found).if_not_asked_for.format(asked=asked)
    return f"It has {found}, which manages its etcd members by itself, and is not supported."


def listing_of(hosts: Sequence[Host]) -> Mapping[str, Any]:
    """The cluster's records of unfinished attempts, read with quorum if any control plane could."""
    listings = [host.facts["records"] for host in hosts if host.is_control_plane and host.facts.get("records")]
    return max([*listings, _NO_LISTING], key=lambda it: bool(it["fresh"]))


def working(hosts: Sequence[Host]) -> list[str]:
    return [host.name for host in hosts if host.is_control_plane and "cluster" in host.facts]


def helpers(hosts: Sequence[Host]) -> list[str]:
    """The order in which the control planes are tried."""
    return [*dict.fromkeys([*working(hosts), *(host.name for host in hosts if host.is_control_plane)])]


def cluster_of(hosts: Sequence[Host]) -> Cluster | None:
    return next((host.facts["cluster"] for host in hosts if host.is_control_plane and "cluster" in host.facts), None)


def stores_configuration(cluster: Cluster) -> bool:
    return distributions.traits(cluster["distribution"]).stores_configuration


def etcd_of(hosts: Sequence[Host]) -> Mapping[str, Any]:
    """Its members' health and its alarms, as a working control plane sees them. Empty if none could."""
    return next((host.facts["etcd"] for host in hosts if "cluster" in host.facts and "etcd" in host.facts), {})


def target(hosts: Sequence[Host]) -> dict[str, Any] | None:
    facts = next((host.facts for host in hosts if host.is_control_plane and "cluster" in host.facts), None)
    if not facts:
        return None
    cluster = facts["cluster"]
    voters = [member for member in cluster["members"] if not member["is_learner"]]
    unwell = {member["id"] for member in etcd_of(hosts).get("members", ()) if not member["healthy"]}
    working = [voter for voter in voters if voter["id"] not in unwell] or voters
    # One that no other host can reach is named by preflight, and must not look like a closed port or a second network.
    peer_urls = {voter["id"]: url for voter in voters if (url := _registration.peer_url(voter, hosts))}
    urls = [*peer_urls.values()] or [cluster["own_server"]]
    found = Target(
        server=str(cluster["server"]),
        own_server=str(cluster["own_server"]),
        authority_data=str(cluster["authority_data"]),
        configuration=cluster["configuration"],
        member_addresses=[urlsplit(url).hostname or "" for url in urls],
        peer_urls=[str(peer_urls[voter["id"]]) for voter in working if voter["id"] in peer_urls],
        client_urls=[str(url) for voter in working for url in _registration.from_afar(voter["client_urls"])[:1]],
        database_size=int(facts.get("database_size", 0)),
        named_files=plain(facts.get("named_files", {})),
        datastore=str(cluster["datastore"]),
        snap_members=plain(cluster["snap_members"]),
    )
    return asdict(found)


def member_in_words(member: Mapping[str, Any]) -> str:
    return f"{member['id']} ({member['name'] or 'unnamed'}, {', '.join(member['peer_urls'])})"


def invalid_certificates(hosts: Sequence[Host], needed: Collection[str] = validity.TO_ASK_THE_CLUSTER) -> list[str]:
    """For each host that has some, in words."""
    return [f"{host.name}: {cause}" for host in hosts if (cause := validity.cause(host.facts, needed))]
