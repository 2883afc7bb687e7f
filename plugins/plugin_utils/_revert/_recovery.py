"""Find the unfinished attempts in the survey, from the hosts' journals and the cluster's records. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils._attempt import journal
from ...module_utils._rules.attempt import RECONFIGURE, WORKER, Attempt, Leaver
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from ...module_utils._rules.update import Update
from .._joining import _obstacles
from .._surveyed import Host, cluster_of, listing_of


@dataclass
class Findings:
    """By the name under which each is reported, which for `own` is its host's."""

    own: dict[str, Case] = field(default_factory=dict)
    hostless: dict[str, Case] = field(default_factory=dict)  # with no host of the run to stand for them
    refusals: dict[str, str] = field(default_factory=dict)


def find(hosts: Sequence[Host], *, with_hostless: bool) -> Findings:
    """`with_hostless` is for a run on the whole inventory. A narrower one leaves the attempts of other hosts alone."""
    selected = [host for host in hosts if host.selected]
    listing = listing_of(hosts)
    records = {record["attempt"]["id"]: record for record in listing["attempts"]}
    found = Findings(refusals=dict(listing["unreadable"]) if with_hostless else {})

    for host in (it for it in selected if {"restoring", "teardown"}.isdisjoint(it.facts.get("unfinished") or {})):
        why = _against_recovery(host, hosts)
        if why:
            found.refusals[host.name] = why
        elif host.facts and host.facts["unfinished"]:
            attempt = Attempt(**host.facts["unfinished"]["attempt"])
            found.own[host.name] = _case(attempt, host, records.pop(attempt.id, None))

    # A departure goes first, since it also settles the record of a join that has committed.
    for record in sorted(records.values(), key=lambda record: not record["attempt"].get("departure")):
        attempt = Attempt(**record["attempt"])
        owner = host_of(attempt, selected)
        if owner and owner.name in found.refusals:
            continue
        if owner and owner.name not in found.own:
            found.own[owner.name] = _case(attempt, owner, record)
        elif owner and record.get("committed") and found.own[owner.name].attempt.departure:
            continue
        elif owner or with_hostless:
            found.hostless[f"{attempt.host} (attempt {attempt.id})"] = _case(attempt, None, record)

    found.refusals.update({it.name: it.problem for it in selected if not it.facts and it.name not in found.own})
    return found


def has_a_reconfiguration(hosts: Sequence[Host]) -> bool:
    """The host whose attempt is unfinished may be why the cluster cannot tell."""
    attempts = (it.facts["unfinished"]["attempt"] for it in hosts if it.facts.get("unfinished"))
    return bool(listing_of(hosts).get("reconfiguration")) or any(it["change"] == RECONFIGURE for it in attempts)


def why_nothing_is_known(hosts: Sequence[Host]) -> str:
    """Records that cannot be listed are unknown, and not absent."""
    control_planes = [host for host in hosts if host.is_control_plane]
    if any((host.facts.get("records") or {}).get("fresh") for host in control_planes) or cluster_of(hosts):
        return ""
    may_have_cluster = any(host.has_cluster or not host.facts for host in control_planes)
    return _obstacles.why_no_cluster(hosts) if may_have_cluster else ""


def _against_recovery(host: Host, hosts: Sequence[Host]) -> str:
    if host.has_unreadable_journal:
        return host.problem
    cluster, unfinished = cluster_of(hosts), host.facts.get("unfinished")
    if cluster and unfinished and unfinished["attempt"]["cluster_uid"] not in ("", cluster["uid"]):
        return (
            f"The journal of attempt {unfinished['attempt']['id']} is foreign: it is for another cluster than the"
            f" inventory's, and that cluster's inventory can recover it. {journal.WITHOUT_IT}"
        )
    return ""


def host_of(attempt: Attempt, hosts: Sequence[Host]) -> Host | None:
    """Another inventory may know the machine by another name, and this one may have given the name to another."""

    def likeness(host: Host) -> tuple[bool, bool]:
        return _is_its_machine(attempt, host), host.name == attempt.host

    return max((host for host in hosts if any(likeness(host))), key=likeness, default=None)


def _is_its_machine(attempt: Attempt, host: Host) -> bool:
    return bool(host.facts) and attempt.machine.is_same_as(Machine.of(host.facts))


def _case(attempt: Attempt, host: Host | None, record: Mapping[str, Any] | None) -> Case:
    unfinished = host.facts.get("unfinished") if host else None
    is_over = (unfinished and not unfinished["can_advance"]) or (record and record["decided"])
    return Case(
        attempt,
        has_no_host=not host,
        is_replaced=bool(host and host.facts and not _is_its_machine(attempt, host)),
        revisit=True,
        recorded=bool(record),
        was_recorded=bool(record or (unfinished and unfinished["has_acted"])),
        may_be_live=not is_over,
        out_of_reach=_why_out_of_reach(attempt, host),
        leaver=Leaver(**record["leaver"]) if record and record.get("leaver") else None,
        update=Update(**unfinished["update"]) if unfinished and "update" in unfinished else None,
        install_tasks=host.settings.get("install_tasks", "") if host else "",
        may_hold_the_claim=attempt.kind != WORKER and bool(record and record.get("peer_url")),
    )


def _why_out_of_reach(attempt: Attempt, host: Host | None) -> str:
    if not host:
        return f"{attempt.host} is not among the hosts of this run"
    if not host.facts:
        return host.problem
    if not _is_its_machine(attempt, host):
        return f"{host.name} leads to another machine than the attempt's"
    return ""
