"""A look through a control plane at its cluster. It changes nothing."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from .._attempt import node, record
from .._distributions.base import Distribution
from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd import data
from .._etcd.local import find_local_etcd
from .._etcd.overview import overview
from .._etcd.store import Store
from .._etcd.urls import CLIENT_PORT, PEER_PORT, normalise_url
from .._host import endpoint, manifests
from .._kube import local as kube
from .._kube import store
from .._kube.api import Object
from .._kube.resources import NODES
from .._rules.attempt import ETCD
from .._waiting import Deadline


def of_cluster(distribution: Distribution, *, for_audit: bool) -> dict[str, Any]:
    try:
        facts: dict[str, Any] = {"cluster": _cluster(distribution, for_audit)}
    except Failure as failure:
        facts = {"cluster_problem": str(failure)}
    if "cluster" in facts and facts["cluster"]["datastore"] != ETCD:
        with suppress(Failure):
            items = store.Store(kube.connect_local()).items(record.PREFIX)
            facts["records"] = {**record.describe_all(items), "fresh": True}
    elif distribution.runs("etcd"):
        facts["records"] = _records_in_etcd()
    if distribution.runs("etcd"):
        facts["etcd_flags"] = _etcd_flags(distribution, facts.get("cluster", {}).get("members", ()))
    return facts


def for_joiners(distribution: Distribution, *, has_member: bool) -> dict[str, Any]:
    """What their preflight compares them with."""
    facts = distribution.describe_for_joiners()
    if has_member:
        facts["database_size"] = data.database_size(distribution.etcd_data())
        with suppress(Failure):  # The claim asks again.
            facts["etcd"] = overview(etcd.connect_local(), Deadline(0))
    return facts


def _cluster(distribution: Distribution, for_audit: bool) -> dict[str, Any]:
    api = kube.connect_local()
    described = distribution.describe_cluster(api)
    has_member = described["datastore"] == ETCD and distribution.runs("etcd")
    return {
        **described,
        "distribution": distribution.name,
        "uid": kube.cluster_uid(api),
        "members": [asdict(member) for member in etcd.connect_local().members()] if has_member else [],
        "nodes": [node.summary(each) | (_condition(each) if for_audit else {}) for each in api.each(NODES)],
        "own_server": kube.local_server(),
    }


def _condition(item: Object) -> dict[str, str]:
    """Of a Node, in its own words."""
    status = item["status"]
    ready: Object = next((it for it in status.get("conditions", ()) if it["type"] == "Ready"), {})
    words = () if ready.get("status") == "True" else (ready.get("reason"), ready.get("message"))
    return {"reason": ": ".join(filter(None, words)), "version": status.get("nodeInfo", {}).get("kubeletVersion", "")}


def _etcd_flags(distribution: Distribution, members: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """What this host's member should be registered as, and what is needed to compare and to correct that."""

    def urls(flag: str, port: int) -> Iterator[str]:
        for url in distribution.flag("etcd", flag).split(","):
            with suppress(Failure):
                yield normalise_url(url, port)

    owner = data.owner_of(distribution.etcd_data())
    advertised = [*urls("initial-advertise-peer-urls", PEER_PORT)]
    own = (it for it in members if it["name"] == distribution.flag("etcd", "name"))
    others = [urlsplit(url) for member in own for url in member["peer_urls"] if url not in advertised]
    return {
        "member_id": owner.member_id if owner else "",
        "name": distribution.flag("etcd", "name"),
        "peer_urls": advertised,
        "listen_urls": [*urls("listen-peer-urls", PEER_PORT)],
        "client_urls": [*urls("advertise-client-urls", CLIENT_PORT)],
        "resolved": {url.hostname or "": endpoint.addresses_of(url.netloc) for url in others},
        "etcdctl": [*_etcdctl_options(distribution)],
    }


def _etcdctl_options(distribution: Distribution) -> Iterator[str]:
    """With the paths that etcd itself sees. Its server's certificate is a client's too."""
    with suppress(Failure):
        yield f"--endpoints={find_local_etcd().endpoint}"
    in_container = manifests.of("etcd").own_flags
    for option, flag in (("cacert", "trusted-ca-file"), ("cert", "cert-file"), ("key", "key-file")):
        if path := in_container.get(flag) or distribution.flag("etcd", flag):
            yield f"--{option}={shlex.quote(path)}"


def _records_in_etcd() -> dict[str, Any] | None:
    """Also without quorum, which is when an operator most needs to hear of an attempt."""
    for needs_quorum in (True, False):
        with suppress(Failure):
            items = Store(etcd.connect_local()).items(record.PREFIX, needs_quorum=needs_quorum)
            return {**record.describe_all(items), "fresh": needs_quorum}
    return None
