"""What only the audit wants to know of a host. It changes nothing, and what cannot be learnt is left out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from .._distributions.base import Distribution
from .._errors import Failure
from .._etcd import connection as etcd
from .._etcd.local import find_local_etcd
from .._host import controllers, layout, manifests, written
from .._kube import local as kube
from .._kube.api import Api
from .._kube.liveness import Pulse
from . import pki

_LEADERS = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_SIZES = {
    "size": "etcd_mvcc_db_total_size_in_bytes",
    "in_use": "etcd_mvcc_db_total_size_in_use_in_bytes",
    "quota": "etcd_server_quota_backend_bytes",
}


def add_to(facts: dict[str, Any], distribution: Distribution) -> None:
    files = pki.kubeconfigs(distribution).values()
    facts["servers"] = {str(file): written.setting(written.text_of(file), "server") for file in files}
    facts["components"] = {
        name: _component(name, distribution) for name in layout.COMPONENTS if distribution.runs(name)
    }
    if facts["runs_etcd"]:
        with suppress(Failure):
            facts["database"] = _database()
    if "cluster" in facts:
        with suppress(ValueError):
            published = f"certificate-authority-data: {facts['cluster']['authority_data']}"
            facts["cluster"]["authorities"] = written.authorities(published)
        with suppress(Failure):
            api = kube.connect_local()
            facts["components"]["kube-apiserver"].update(_api_server(api))
            facts["leaders"] = dict(_leaders(api)) | _unelected(facts["components"], distribution)


def _component(name: str, distribution: Distribution) -> dict[str, str]:
    """etcd's health is in its overview."""
    tag = re.search(r":(v?\d+\.\d+\.\d+)[^/]*$", manifests.of(name).image.partition("@")[0])
    problem = controllers.problem_of(name, distribution.flag) if name in controllers.PORTS else ""
    return {"version": tag[1] if tag else "", "problem": problem}


def _api_server(api: Api) -> dict[str, str]:
    """Its own word counts for more than its image's tag."""
    found = {"version": str(kube.require(api, "/version").get("gitVersion", ""))}
    try:
        api.ready()
    except Failure as failure:
        found["problem"] = str(failure).removeprefix("The API server is not ready: ")
    return found


def _leaders(api: Api) -> Iterator[tuple[str, int]]:
    """For each that has a leader, how many seconds ago that renewed its Lease."""
    for name in controllers.PORTS:
        lease = api.get(f"{_LEADERS}/{name}")
        renewed = Pulse.of({}, lease).renewed
        if lease and renewed and lease["spec"].get("holderIdentity"):
            yield name, int((datetime.now(timezone.utc) - renewed).total_seconds())


def _unelected(components: dict[str, dict[str, str]], distribution: Distribution) -> dict[str, int]:
    """Those that lead without a Lease."""
    working = (name for name in controllers.PORTS if name in components and not components[name]["problem"])
    return {name: 0 for name in working if distribution.flag(name, "leader-elect") == "false"}


def _database() -> dict[str, int]:
    """In bytes. The running etcd knows its quota, however that was set."""
    metrics = etcd.connect_local().page(find_local_etcd().endpoint, "/metrics")
    found = {key: re.search(rf"(?m)^{name} (\S+)$", metrics) for key, name in _SIZES.items()}
    sizes = {key: int(float(match[1])) for key, match in found.items() if match}
    return sizes if len(sizes) == len(_SIZES) else {}
