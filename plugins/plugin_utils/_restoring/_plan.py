"""Decide from the survey whether a restore may begin, and give each control plane its part. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ...module_utils._attempt import node
from ...module_utils._rules.attempt import CLEANUP, RESTORE, Attempt, Restoring, new_id
from ...module_utils._rules.decision import Case
from ...module_utils._rules.machine import Machine
from .. import _surveyed
from .._joining import _obstacles
from .._outcome import playbook_command
from .._surveyed import Host

# No client may have seen the revision at which the restored cluster goes on, and the earlier cluster may be unable
# to say how far it had come. So it is taken from the clock, at more writes than a cluster can make.
_REVISIONS_A_SECOND = 10_000


def cases(hosts: Sequence[Host], backup: str, now: float) -> dict[str, Case]:
    members, cluster = members_among(hosts), _surveyed.cluster_of(hosts)
    attempt_id, uid = new_id(), cluster["uid"] if cluster else ""
    attempts = [_attempt(host, attempt_id, uid) for host in members]
    return {
        host.name: Case(
            attempt,
            host.name,
            host.address,
            verify_tasks=host.settings["verify_tasks"],
            keep=any(it.settings["keep"] for it in members),
            restoring=Restoring(
                backup,
                [*map(asdict, attempts)],
                revision=int(now) * _REVISIONS_A_SECOND,
                are_all_blank=all(it.is_blank for it in members),
                is_blank=host.is_blank,
                has_served="cluster" in host.facts,
            ),
        )
        for host, attempt in zip(members, attempts)
    }


def members_among(hosts: Sequence[Host]) -> list[Host]:
    return [host for host in hosts if host.is_control_plane and host.selected]


def against(hosts: Sequence[Host]) -> str:
    """A line for each problem. Any of them stops the whole restore."""
    members = members_among(hosts)
    if not members:
        return "A restore needs at least one control plane, and none is among the hosts to act on."
    found = [f"{host.name}: {why}" for host in hosts if host.is_control_plane and (why := _against_host(host))]
    return "\n".join(found or [*_against_the_whole(hosts, members)])


def _against_host(host: Host) -> str:
    if host.facts and host.traits.against_backups:
        return host.traits.against_backups
    if host.is_lost:
        without = f"If it is gone for good, leave it out: -e 'cleanjoin_hosts=all,!{host.name}'"
        return f"{host.problem} {without}" if host.selected else ""
    if host.problem:
        return host.problem
    if host.facts["unfinished"]:
        return f"An attempt is not finished on it. To finish it, run: {playbook_command('recover')}"
    if host.is_blank:
        return ""
    if not host.selected:
        return "It would go on with the earlier cluster. Restore it too, or shut it down for good."
    if not host.facts["runs_api_server"]:
        cleanup = playbook_command(CLEANUP, cleanjoin_hosts=host.name)
        return f"It is neither blank nor a control plane: it has {', '.join(host.facts['traces'])}. Run: {cleanup}"
    return ""


def _against_the_whole(hosts: Sequence[Host], members: Sequence[Host]) -> Iterator[str]:
    if conflict := _obstacles.against_inventory(hosts):
        yield conflict
    listing, names = _surveyed.listing_of(hosts), [_node_name(host) for host in members]
    if listing["fresh"] and listing["attempts"]:
        yield f"The cluster has an unfinished attempt. To finish it, run: {playbook_command('recover')}"
    if twice := sorted({name for name in names if names.count(name) > 1}):
        yield f"Several control planes have the name {', '.join(twice)}. Set cleanjoin_node_name."
    ours = {host.facts["etcd_data"]["member_id"] for host in members if host.facts["etcd_data"]}
    known = {it["id"]: it for host in members for it in host.facts.get("etcd", {}).get("members", ())}
    addresses = {address for host in members for address in host.facts["addresses"]}
    for member in (it for it in known.values() if it["reachable"] and it["id"] not in ours):
        if addresses.isdisjoint(node.signs_of(member)):
            yield (
                f"The etcd member {_surveyed.member_in_words(member)} answers, and would go on with the earlier"
                " cluster. Put its host into the inventory, or shut it down for good."
            )


def _node_name(host: Host) -> str:
    return host.node_name if host.is_blank else host.kubelet_name


def _attempt(host: Host, attempt_id: str, cluster_uid: str) -> Attempt:
    return Attempt(
        id=attempt_id,
        kind=RESTORE,
        host=host.name,
        node_name=_node_name(host),
        cluster_uid=cluster_uid,
        token_id="",
        step_timeout=host.settings["step_timeout"],
        tasks_timeout=host.settings["tasks_timeout"] if host.settings["verify_tasks"] else 0,
        distribution=host.facts["distribution"],
        **vars(Machine.of(host.facts)),
    )
