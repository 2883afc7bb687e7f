"""The hosts and their cluster, as the survey found them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

import yaml

from ..module_utils._attempt.model import KUBEADM, SNAP, Target
from ..module_utils._survey import validity
from . import _registration
from ._plain import plain

Cluster = Mapping[str, Any]
Result = Mapping[str, Any]

JOINING = ("bootstrap", "join", "cluster")  # the operations that begin with a preflight

_NO_LISTING: Mapping[str, Any] = {"attempts": [], "unreadable": {}, "fresh": False}


@dataclass(frozen=True)
class Host:
    name: str
    is_control_plane: bool
    selected: bool
    facts: Mapping[str, Any]  # empty if the host could not be looked at
    wishes: Mapping[str, Any] = field(default_factory=dict)  # from its variables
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
        return str(self.wishes.get("node_name") or self.facts["hostname"].lower())

    @property
    def kubelet_name(self) -> str:
        """The Node name that its kubelet has now, whatever the inventory wishes."""
        return str(self.facts["registered_name"] or self.facts["hostname"].lower())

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
    def manifest_faults(self) -> list[str]:
        return [f"{message} {remedy.capitalize()}." for message, remedy in self.facts.get("manifest_faults", ())]

    @property
    def has_cluster(self) -> bool:
        return bool(self.facts) and self.facts["runs_api_server"] and not self.facts["unfinished"]

    def may_share_cluster_with(self, other: Host) -> bool:
        """By their API servers or, failing that, by the CAs that they trust."""
        if "cluster" in self.facts and "cluster" in other.facts:
            return bool(self.facts["cluster"]["uid"] == other.facts["cluster"]["uid"])
        own, theirs = set(self.facts["authorities"]), set(other.facts["authorities"])
        return not (own and theirs) or bool(own & theirs)


def control_planes(run: Mapping[str, Any], other_surveys: Sequence[Result], hostvars: Mapping[str, Any]) -> list[Host]:
    """As the first survey found them."""
    surveys = {result["item"]: result for result in other_surveys}
    return [_host(it, surveys.get(it) or hostvars[it]["__cleanjoin_survey"], run) for it in run["control_planes"]]


def hosts(run: Mapping[str, Any], other_surveys: Sequence[Result], hostvars: Mapping[str, Any]) -> list[Host]:
    """The inventory's control planes, the run's hosts, and the workers that were only looked at."""
    surveys = {result["item"]: result for result in other_surveys}
    in_play = [*run["hosts"], *run["bystanders"]]
    for name in in_play:
        variables = hostvars[name]
        second = variables["__cleanjoin_second_survey"]
        surveys[name] = variables["__cleanjoin_survey"] if second.get("skipped") else second
    return [_host(name, surveys[name], run) for name in dict.fromkeys([*run["control_planes"], *in_play])]


def with_calls(hosts: Sequence[Host], dialed: Sequence[Result], hostvars: Mapping[str, Any]) -> list[Host]:
    """Adds which of the control planes' calls to their listeners have failed."""
    blocked = defaultdict(list)
    for result in dialed:
        for call in result.get("blocked", ()):
            blocked[call["host"]].append({**call, "caller": result["item"]})

    def was_listening(name: str) -> bool:
        return name in blocked and bool(hostvars[name]["__cleanjoin_hung_up"].get("was_listening"))

    return [replace(it, blocked=blocked.get(it.name, ()), was_listening=was_listening(it.name)) for it in hosts]


def _host(name: str, survey: Result, run: Mapping[str, Any]) -> Host:
    facts = dict(survey["facts"])
    if cluster := facts.get("cluster"):
        unpacked = {"configuration": yaml.safe_load(cluster["configuration"]), "nodes": json.loads(cluster["nodes"])}
        facts["cluster"] = {**cluster, **unpacked}
    misfit = _about_distribution(facts["distribution"], run["distribution"]) if facts else ""
    return Host(
        name,
        is_control_plane=name in run["control_planes"],
        selected=name in run["hosts"],
        facts=facts,
        wishes=survey.get("wishes", {}),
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
    if found == SNAP:
        return f"It has the k8s snap (Canonical Kubernetes). To use that, set cleanjoin_distribution to {SNAP}."
    if found == KUBEADM:
        return f"cleanjoin_distribution is {asked}, but it lacks the snap k8s, or kubeadm has set it up."
    return f"It has {found}, which manages its etcd members by itself, and is not supported."


def listing_of(hosts: Sequence[Host]) -> Mapping[str, Any]:
    """The cluster's records of unfinished attempts, read with quorum if any control plane could."""
    listings = [host.facts["records"] for host in hosts if host.is_control_plane and host.facts.get("records")]
    return max([*listings, _NO_LISTING], key=lambda it: bool(it["fresh"]))


def helpers(hosts: Sequence[Host]) -> dict[str, list[str]]:
    """The control planes that were seen to work, and the order in which all of them are tried."""
    control_planes = [host for host in hosts if host.is_control_plane]
    working = [host.name for host in control_planes if "cluster" in host.facts]
    return {"working": working, "helpers": list(dict.fromkeys([*working, *(host.name for host in control_planes)]))}


def cluster_of(hosts: Sequence[Host]) -> Cluster | None:
    return next((host.facts["cluster"] for host in hosts if host.is_control_plane and "cluster" in host.facts), None)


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
