"""The closer look that an audit or a repair needs: who answers, and what a host that we did not join is up to."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd import data, peers
from .._etcd.overview import overview
from .._host import kubelet
from .._kube import local as kube
from .._kube.liveness import Pulse
from .._kube.node_cleanup import LEASES
from .._kubeadm import endpoint, installed, layout
from .._preflight.examination import Examination
from .._waiting import Deadline
from . import liveness
from .model import Attempt, Wish


def add_to(facts: dict[str, Any], wish: Wish | None) -> None:
    owner = data.owner_of(installed.etcd_data())
    facts.update(
        authorities=installed.authorities(),
        has_files=installed.has_files(),
        installation=installed.fingerprint(),
        kubeadm_runs=installed.kubeadm_runs(),
        kubelet_runs=_kubelet_runs(),
        has_etcd_manifest=layout.manifest("etcd").exists(),
        etcd_data=owner and asdict(owner),
        in_etcd_folder=sorted(str(it) for it in Path(installed.etcd_data()).glob("*") if it.name != "lost+found"),
    )
    if wish and (facts["traces"] or not facts["unfinished"]):
        facts["problems"] = Examination(wish, None).of_a_successor(is_blank=not facts["traces"])
    if facts["unfinished"]:
        facts["unfinished"]["seems_live"] = liveness.seems_live(Attempt(**facts["unfinished"]["attempt"]))
    if facts["has_etcd_manifest"]:
        try:
            facts["etcd"] = overview(etcd.connect_local(), Deadline(0))
        except Failure as failure:
            facts["etcd_problem"] = str(failure)
            with suppress(Failure):
                facts.update({"etcd": _overview_by_peer_port(owner)} if owner else {})
    if "cluster" in facts:
        try:
            _add_signs_of_life(facts["cluster"])
        except Failure as failure:
            del facts["cluster"]
            facts["cluster_problem"] = str(failure)


def _overview_by_peer_port(owner: data.Owner) -> dict[str, object]:
    members = peers.known_members(installed.etcd_flag)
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


def _kubelet_runs() -> bool:
    with suppress(Failure):
        return "SubState=running" in kubelet.systemctl("show", "--property=SubState")
    return False
