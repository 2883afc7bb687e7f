"""A look through a control plane at its cluster. It changes nothing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from .._attempt import node, record
from .._attempt.distribution import Distribution
from .._attempt.model import ETCD, KUBEADM
from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd import data
from .._etcd.overview import overview
from .._etcd.store import Store
from .._kube import local as kube
from .._kube import store
from .._kube.resources import NODES
from .._kubeadm import manifests
from .._preflight import components, named_files
from .._waiting import Deadline


def of_cluster(distribution: Distribution) -> dict[str, Any]:
    try:
        facts: dict[str, Any] = {"cluster": _cluster(distribution)}
    except Failure as failure:
        facts = {"cluster_problem": str(failure)}
    if "cluster" in facts and facts["cluster"]["datastore"] != ETCD:
        with suppress(Failure):
            items = store.Store(kube.connect_local()).items(record.PREFIX)
            facts["records"] = {**record.describe_all(items), "fresh": True}
    elif distribution.runs("etcd"):
        facts["records"] = _records_in_etcd()
    return facts


def for_joiners(distribution: Distribution, *, has_member: bool) -> dict[str, Any]:
    """What their preflight compares them with."""
    facts: dict[str, Any] = {"named_files": named_files.of_manifest(manifests.of("kube-apiserver"))}
    if distribution.name == KUBEADM:
        facts.update(components.describe(kube.connect_local()))
    if has_member:
        facts["database_size"] = data.database_size(distribution.etcd_data())
        with suppress(Failure):  # The claim asks again.
            facts["etcd"] = overview(etcd.connect_local(), Deadline(0))
    return facts


def _cluster(distribution: Distribution) -> dict[str, Any]:
    api = kube.connect_local()
    described = distribution.describe_cluster(api)
    has_member = described["datastore"] == ETCD and distribution.runs("etcd")
    return {
        **described,
        "distribution": distribution.name,
        "uid": kube.cluster_uid(api),
        "members": [asdict(member) for member in etcd.connect_local().members()] if has_member else [],
        "nodes": [node.summary(each) for each in api.each(NODES)],
        "own_server": kube.local_server(),
    }


def _records_in_etcd() -> dict[str, Any] | None:
    """Also without quorum, which is when an operator most needs to hear of an attempt."""
    for needs_quorum in (True, False):
        with suppress(Failure):
            items = Store(etcd.connect_local()).items(record.PREFIX, needs_quorum=needs_quorum)
            return {**record.describe_all(items), "fresh": needs_quorum}
    return None
