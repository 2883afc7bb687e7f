"""Find, before hosts leave, the settings that would then lead nowhere, and the volumes that stay behind. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address

from ...module_utils._rules.attempt import REPLACE
from ...module_utils._survey.reliance import ETCD_SERVERS
from .._surveyed import Host
from ._lineup import Line, Lineup, leads_only_to

_MOST_NAMED = 10


@dataclass(frozen=True)
class Setting:
    """One that names servers, any of which will do."""

    host: str  # empty if it is stored in the cluster
    where: str
    user: str  # the program that must be restarted, if any
    servers: Mapping[str, Sequence[str]]  # the addresses of each name

    @property
    def is_for_etcd(self) -> bool:
        return self.user == ETCD_SERVERS

    def reaches(self, signs: set[str]) -> bool:
        return any(signs.intersection(its) or leads_only_to(name, its, signs) for name, its in self.servers.items())

    def reaches_only(self, signs: set[str]) -> bool:
        return all(leads_only_to(name, addresses, signs) for name, addresses in self.servers.items())

    def __str__(self) -> str:
        names = (
            name if name in its or not its else f"{name} (there {', '.join(its)})" for name, its in self.servers.items()
        )
        return f"{self.where}{self.host and f' on {self.host}'} names {' and '.join(names)}"


@dataclass
class Findings:
    """About one host that is to leave."""

    refusal: str = ""
    warnings: list[str] = field(default_factory=list)
    awaits: set[str] = field(default_factory=set)  # the hosts that depend on it, and leave too


def find(operation: str, leavers: Mapping[str, Line], lineup: Lineup) -> dict[str, Findings]:
    """`lineup` has the workers that the run's limit leaves out, too."""
    settings = [*_on_hosts(lineup), *_in_cluster(lineup)]
    lost = {name: line.own_addresses - _kept(operation, line) for name, line in leavers.items()}
    staying = [line for line in lineup.lines if not (line.host and line.host.name in leavers)]
    gone = {
        for_etcd: set().union(*lost.values(), *(it.own_addresses for it in staying if _is_down(it, for_etcd)))
        for for_etcd in (False, True)
    }
    stranded = [it for it in settings if it.reaches_only(gone[it.is_for_etcd])]
    endpoint_goes = any("cluster-info" in it.where for it in stranded if not it.host)
    endpoint = "" if endpoint_goes or not lineup.cluster else lineup.cluster["server"]

    found = {}
    for name, line in leavers.items():
        findings = found[name] = Findings(warnings=[*_about_volumes(operation, line, lineup)])
        # An external etcd on the host is left running.
        its = [
            it for it in stranded if it.host != name and it.reaches(lost[name]) and (line.member or not it.is_for_etcd)
        ]
        harmed = [it for it in its if (line.has_working_member if it.is_for_etcd else line.serves)]
        findings.awaits = {it.host for it in harmed if it.host in leavers}
        if others := [it for it in harmed if it.host not in leavers]:
            findings.refusal = f"Others depend on it: {_in_words(others)}. {_advice(others, endpoint)}"
        if others := [it for it in its if it not in harmed and it.host not in leavers]:
            findings.warnings.append(f"It is down, but {_in_words(others)}. {_advice(others, endpoint)}")
        if line.is_control_plane and line.serves and (operation != REPLACE or lost[name] & line.addresses):
            findings.warnings += _about_the_unseen(leavers, lineup)
    return found


def _kept(operation: str, line: Line) -> set[str]:
    """The addresses and names that the host has again once it has joined anew."""
    host = line.host
    if operation != REPLACE or not host:
        return set()
    return {
        host.node_name,
        host.facts["hostname"].lower(),
        *([host.address] if host.address else host.facts["addresses"]),
    }


def _is_down(line: Line, for_etcd: bool) -> bool:
    """A host that only cannot be looked at may well serve."""
    if line.member:
        return not line.member["healthy"] and (for_etcd or not line.serves)
    return not for_etcd and line.is_control_plane and not (line.serves or (line.node and line.node["is_live"]))


def _on_hosts(lineup: Lineup) -> Iterator[Setting]:
    """A host that is not in the cluster has nothing to lose."""
    for line in lineup.lines:
        if line.host and (line.runs_node or line.runs_member):
            for it in line.host.facts.get("reliance", {}).get("on_host", ()):
                # There, loopback is the host itself, or a proxy of its own.
                if not any(ip_address(address).is_loopback for its in it["servers"].values() for address in its):
                    yield Setting(line.host.name, it["where"], it["user"], it["servers"])


def _in_cluster(lineup: Lineup) -> list[Setting]:
    """With what each name leads to on any control plane."""
    merged: dict[str, Setting] = {}
    for host in _witnesses(lineup):
        for it in host.facts["reliance"]["in_cluster"]:
            known = merged[it["where"]].servers if it["where"] in merged else {}
            servers = {name: sorted({*its, *known.get(name, ())}) for name, its in it["servers"].items()}
            merged[it["where"]] = Setting("", it["where"], it["user"], servers)
    return [*merged.values()]


def _witnesses(lineup: Lineup) -> list[Host]:
    return [it.host for it in lineup.lines if it.host and {"cluster", "reliance"} <= it.host.facts.keys()]


def _in_words(settings: Sequence[Setting]) -> str:
    return _some([*map(str, settings)], "; ")


def _advice(settings: Sequence[Setting], endpoint: str) -> str:
    steps = []
    if for_api := [it for it in settings if not it.is_for_etcd]:
        names_it = any(f"//{name}:" in endpoint for it in for_api for name in it.servers)
        target = f"the endpoint, {endpoint}," if endpoint and not names_it else "a load balancer"
        users = " and ".join(dict.fromkeys(it.user for it in for_api if it.user))
        steps.append(
            f"Make each lead to {target} or to a control plane that stays{users and f', and restart {users}'}."
        )
    if len(for_api) < len(settings):
        steps.append(f"Give {ETCD_SERVERS} a member that stays.")
    return " ".join(steps)


def _about_volumes(operation: str, line: Line, lineup: Lineup) -> Iterator[str]:
    name = line.node["name"] if line.node else None
    held = (host.facts["reliance"]["local_claims"].get(name) for host in _witnesses(lineup))
    if volumes := next(filter(None, held), ""):
        fate = "find only what its disks hold now" if operation == REPLACE else "cannot start on any other"
        yield f"These PersistentVolumes are bound to Node {name}, and their Pods {fate}: {volumes}."


def _about_the_unseen(leavers: Mapping[str, Line], lineup: Lineup) -> list[str]:
    unseen = []
    for line in lineup.lines:
        if not line.host:
            unseen += [f"Node {line.node['name']} (no host of the inventory)"] if line.node else []
        elif line.host.name not in leavers:
            problem = line.host.facts.get("reliance", {}).get("problem") if line.host.facts else line.host.problem
            unseen += [f"{line.host.name} ({problem.splitlines()[0].rstrip('.')})"] if problem else []
    said = f"These could not be looked at: {_some(unseen, ', ')}. See that their kubelet.conf does not name it."
    return [said] if unseen else []


def _some(items: Sequence[str], separator: str) -> str:
    more = f"{separator}and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return separator.join(items[:_MOST_NAMED]) + more
