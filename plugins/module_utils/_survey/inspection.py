"""The closer look that an audit or a repair needs: who answers, and what a host that we did not join is up to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._attempt import journal, liveness
from .._distributions.base import Distribution
from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd import data, peers
from .._etcd.overview import overview
from .._host import endpoint, layout, services, written
from .._kube import local as kube
from .._kube.liveness import Pulse
from .._kube.resources import LEASES
from .._rules.attempt import Attempt, Candidate, Target
from .._waiting import Deadline
from . import belongings, reliance, validity


def add_to(
    facts: dict[str, Any], candidate: Candidate | None, target: Target | None, distribution: Distribution
) -> None:
    folder = distribution.etcd_data()
    owner = data.owner_of(folder)
    facts.update(
        belongings.look(),
        authorities=_authorities(),
        has_files=distribution.has_files(),
        installation=distribution.fingerprint(),
        running_installer=distribution.running_installer(),
        kubelet_runs=services.is_running(distribution.kubelet_unit),
        runs_etcd=distribution.runs("etcd"),
        etcd_data=owner and asdict(owner),
        backups=sorted(it.name for it in journal.BACKUPS.glob("[!.]*")),
        in_etcd_folder=sorted(str(it) for it in Path(folder).glob("*") if it.name != "lost+found"),
    )
    if candidate and (facts["traces"] or not facts["unfinished"]):
        found = distribution.examination(candidate, target).of_a_successor(is_blank=not facts["has_files"])
        facts.update({**found, **facts, "problems": found["problems"]})  # A control plane that works keeps its own.
    if facts["unfinished"]:
        facts["unfinished"]["seems_live"] = liveness.seems_live(Attempt(**facts["unfinished"]["attempt"]))
    if facts["runs_etcd"]:
        try:
            facts["etcd"] = overview(etcd.connect_local(), Deadline(0))
        except Failure as failure:
            facts["etcd_problem"] = str(failure)
            # That it does not let us in says nothing of its quorum.
            if owner and not validity.invalid(facts, validity.TO_ASK_ETCD):
                with suppress(Failure):
                    facts["etcd"] = _overview_by_peer_port(owner, distribution)
    if "cluster" in facts:
        try:
            _add_signs_of_life(facts["cluster"])
        except Failure as failure:
            del facts["cluster"]
            facts["cluster_problem"] = str(failure)
    facts["reliance"] = reliance.look(distribution, at_the_cluster="cluster" in facts)


def _overview_by_peer_port(owner: data.Owner, distribution: Distribution) -> dict[str, object]:
    members = peers.known_members(lambda name: distribution.flag("etcd", name))
    rows = [
        {**member.as_result(), "is_leader": False, "reachable": bool(url), "healthy": False, "problem": "no quorum"}
        for member, url in zip(members, peers.where_listening(members))
    ]
    return {"cluster_id": owner.cluster_id, "has_quorum": False, "alarms": [], "members": rows}


def _add_signs_of_life(cluster: dict[str, Any]) -> None:
    pulses = {lease["metadata"]["name"]: Pulse.of({}, lease) for lease in kube.connect_local().each(LEASES)}
    now = datetime.now(timezone.utc)
    for node in cluster["nodes"]:
        pulse = pulses.get(node["name"])
        node["is_live"] = bool(pulse.sign_of_life(now)) if pulse else node["ready"] in ("True", "False")
    cluster["endpoint_addresses"] = endpoint.addresses_of(cluster["server"].partition("//")[2])


def _authorities() -> list[str]:
    """The CAs that it trusts, also if its join has failed before there was a kubelet.conf."""
    files = (layout.KUBELET_CONF, layout.BOOTSTRAP_CONF, layout.ADMIN_CONF)
    return next(filter(None, (written.authorities(written.text_of(file)) for file in files)), [])
