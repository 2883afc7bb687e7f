"""Where kubeadm-config, cluster-info and the hosts' kubeconfigs say different things about the cluster. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from ...module_utils._host import layout
from ...module_utils._redaction import shown
from .. import _registration
from .._surveyed import Host, stores_configuration
from ._finding import Finding
from ._lineup import Lineup

_EDIT_CLUSTER_INFO = "kubectl -n kube-public edit configmap cluster-info"


def of_cluster(lineup: Lineup) -> Iterator[Finding]:
    if not (lineup.cluster and stores_configuration(lineup.cluster)):
        return
    server, endpoint = lineup.cluster["server"], _endpoint(lineup)
    if not _is_same(server, endpoint):
        message = (
            f"cluster-info sends new hosts to {shown(server)}, but the controlPlaneEndpoint in kubeadm-config is"
            f" {shown(endpoint.partition('//')[2])}."
        )
        command = f"{_EDIT_CLUSTER_INFO}, or: kubectl -n kube-system edit configmap kubeadm-config"
        yield Finding("stored_endpoint", "cluster", message, command)
    published = lineup.cluster.get("authorities")
    trusted = {it for host in lineup.control_planes if "cluster" in host.facts for it in host.facts["authorities"]}
    if published and trusted and trusted.isdisjoint(published):
        message = "cluster-info gives new hosts another CA than the control planes' kubelets trust."
        yield Finding("stored_authority", "cluster", message, _EDIT_CLUSTER_INFO)


def of_host(host: Host, lineup: Lineup) -> Iterator[Finding]:
    """A host may call itself: its own API server, or a load balancer of its own."""
    if not (lineup.cluster and stores_configuration(lineup.cluster)):
        return
    endpoint = _endpoint(lineup)
    own = {*host.facts["addresses"], host.facts["hostname"].lower(), host.kubelet_name}
    for file, server in host.facts.get("servers", {}).items():
        name = _place(server)[0]
        if not name or _is_same(server, endpoint) or name in own or not _registration.from_afar([server]):
            continue
        message = f"{file} names {shown(server)}, and not the cluster's endpoint {shown(endpoint)}."
        if other := _control_plane_at(name, lineup):
            message += f" That is {other}'s own address, so it works only while {other} does."
        restart = ", and restart the kubelet" if file == str(layout.KUBELET_CONF) else ""
        yield Finding("stored_endpoint", host.name, message, f"set `server: {shown(endpoint)}` in {file}{restart}")


def _endpoint(lineup: Lineup) -> str:
    """As a URL. One that has no port takes the API server's."""
    cluster = lineup.cluster or {}
    given = str(cluster["configuration"].get("controlPlaneEndpoint") or "")
    if not given:
        return str(cluster["server"])
    given = f"[{given}]" if given.count(":") > 1 and not given.startswith("[") else given
    has_port = ":" in given.rpartition("]")[2]
    return f"https://{given}" if has_port else f"https://{given}:{_place(cluster['own_server'])[1]}"


def _control_plane_at(name: str, lineup: Lineup) -> str:
    lines = (it for it in lineup.lines if it.member or (it.node and it.node["is_control_plane"]))
    return next((it.subject for it in lines if not it.addresses.isdisjoint((name, name.partition(".")[0]))), "")


def _is_same(one: str, other: str) -> bool:
    return _place(one) == _place(other)


def _place(server: str) -> tuple[str, int]:
    try:
        url = urlsplit(server)
        name, port = (url.hostname or "").rstrip("."), url.port or 443
    except ValueError:
        return "", 0
    try:
        return str(ip_address(name)), port
    except ValueError:
        return name, port
