"""A look through a control plane at its cluster. It changes nothing."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd import data
from .._etcd.overview import overview
from .._etcd.store import Store
from .._kube import local as kube
from .._kube.node_cleanup import NODES
from .._kubeadm import config, installed, layout, written
from .._preflight import named_files
from .._waiting import Deadline
from . import node, record


def of_cluster() -> dict[str, Any]:
    try:
        facts: dict[str, Any] = {"cluster": _cluster()}
    except Failure as failure:
        facts = {"cluster_problem": str(failure)}
    if layout.manifest("etcd").exists():
        facts["records"] = _records()
    return facts


def for_joiners() -> dict[str, Any]:
    """What their preflight compares them with."""
    facts: dict[str, Any] = {
        "named_files": named_files.of_manifest(written.text_of(layout.manifest("kube-apiserver"))),
        "database_size": data.database_size(installed.etcd_data()),
    }
    if layout.manifest("etcd").exists():
        with suppress(Failure):  # The claim asks again.
            facts["etcd"] = overview(etcd.connect_local(), Deadline(0))
    return facts


def _cluster() -> dict[str, Any]:
    api = kube.connect_local()
    kubeconfig = kube.require(api, "/api/v1/namespaces/kube-public/configmaps/cluster-info")["data"]["kubeconfig"]
    settings = kube.require(api, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")["data"]
    stacked = layout.manifest("etcd").exists()
    return {
        "uid": kube.cluster_uid(api),
        "server": written.setting(kubeconfig, "server"),
        "authority_data": written.setting(kubeconfig, "certificate-authority-data"),
        "configuration": settings[config.CLUSTER],
        "members": [asdict(member) for member in etcd.connect_local().members()] if stacked else [],
        "nodes": [node.summary(each) for each in api.each(NODES)],
        "own_server": kube.local_server(),
    }


def _records() -> dict[str, Any] | None:
    """Also without quorum, which is when an operator most needs to hear of an attempt."""
    for needs_quorum in (True, False):
        with suppress(Failure):
            items = Store(etcd.connect_local()).items(record.PREFIX, needs_quorum=needs_quorum)
            return {**record.describe_all(items), "fresh": needs_quorum}
    return None
