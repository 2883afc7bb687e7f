"""The hosts and their cluster, as the survey found them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

Cluster = Mapping[str, Any]

_NO_LISTING: Mapping[str, Any] = {"attempts": [], "unreadable": {}, "fresh": False}


@dataclass(frozen=True)
class Host:
    name: str
    is_control_plane: bool
    selected: bool
    facts: Mapping[str, Any]  # empty if the host could not be looked at
    wishes: Mapping[str, Any] = field(default_factory=dict)  # from its variables
    problem: str = ""
    has_unreadable_journal: bool = False
    is_lost: bool = False  # It cannot be reached, as opposed to having refused.
    reached_at: Sequence[str] = ()  # the addresses at which it was tried in vain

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


def hosts(
    run: Mapping[str, Any], other_surveys: Sequence[Mapping[str, Any]], hostvars: Mapping[str, Any]
) -> list[Host]:
    """The inventory's control planes, the run's hosts, and the workers that were only looked at."""
    surveys = {result["item"]: result for result in other_surveys}
    in_play = [*run["hosts"], *run["bystanders"]]
    surveys.update({name: hostvars[name]["__cleanjoin_survey"] for name in in_play})
    return [_host(name, surveys[name], run) for name in dict.fromkeys([*run["control_planes"], *in_play])]


def _host(name: str, survey: Mapping[str, Any], run: Mapping[str, Any]) -> Host:
    facts = dict(survey["facts"])
    if "cluster" in facts:
        facts["cluster"] = {**facts["cluster"], "configuration": yaml.safe_load(facts["cluster"]["configuration"])}
    roles = name in run["control_planes"], name in run["hosts"]
    troubles = survey["problem"], survey.get("unreadable", False), survey.get("is_lost", False)
    return Host(name, *roles, facts, survey.get("wishes", {}), *troubles, list(survey.get("reached_at", ())))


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
