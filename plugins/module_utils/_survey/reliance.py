"""Which servers a host and its cluster are set to call, so that none of them leaves unnoticed. It changes nothing."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .._distributions.base import Distribution
from .._errors import Failure
from .._host import endpoint, layout, programs, virtual_addresses, written
from .._kube import local as kube
from .._kube import volumes
from .._kube.api import Api
from .._kube.resources import name_of

ETCD_SERVERS = "--etcd-servers"  # in place of a setting's user

_KUBECONFIGS = {"kubelet": "kubelet", "kube-controller-manager": "controller-manager", "kube-scheduler": "scheduler"}
_SERVER = r"""(?m)^[^#\n]*?\bserver["']?: *["']?(https?://[^\s"',}]+)"""
_SERVICE_HOST = "KUBERNETES_SERVICE_HOST"  # by which a network plugin finds the API server before Services work
_CONFIG_MAPS = (
    ("kube-public", "cluster-info", "kubeconfig", _SERVER, ""),
    ("kube-system", "kubeadm-config", "ClusterConfiguration", r"""(?m)^controlPlaneEndpoint: *["']?([^\s"']+)""", ""),
    ("kube-system", "kube-proxy", "kubeconfig.conf", _SERVER, "kube-proxy"),
    ("kube-system", "kubernetes-services-endpoint", _SERVICE_HOST, r"\S+", "Calico"),
)

Setting = dict[str, Any]  # where it is, the program that is its user, and the addresses of each server that it names


def look(distribution: Distribution, *, at_the_cluster: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"on_host": [], "in_cluster": [], "local_claims": {}, "problem": ""}
    found["is_fixed"] = _fixed_addresses(distribution)
    try:
        found["on_host"] = [it for it in _on_host(distribution) if it["servers"]]
        if at_the_cluster:
            api = kube.connect_local()
            found["in_cluster"] = [it for it in _in_cluster(api) if it["servers"]]
            found["local_claims"] = {
                node: ", ".join(f"{volume} (of the claim {claim})" for claim, volume in claims.items())
                for node, claims in volumes.local_claims(api).items()
            }
    except (Failure, OSError, ValueError) as problem:
        found["problem"] = str(problem)
    return found


def _fixed_addresses(distribution: Distribution) -> dict[str, bool]:
    found = virtual_addresses.whether_fixed()
    advertised = distribution.flag("kube-apiserver", "advertise-address")
    return {**found, advertised: True} if advertised else found


def _on_host(distribution: Distribution) -> Iterator[Setting]:
    kubelets = (" ".join(argv) for argv in programs.running().values() if os.path.basename(argv[0]) == "kubelet")
    given = {program: distribution.flag(program, "kubeconfig") for program in _KUBECONFIGS}
    given["kubelet"] = written.flag(next(kubelets, ""), "kubeconfig") or given["kubelet"]  # It is set in its unit.
    files = {given[program] or str(layout.CONFIG / f"{name}.conf"): program for program, name in _KUBECONFIGS.items()}
    for name in ("admin", "super-admin"):
        files.setdefault(str(layout.CONFIG / f"{name}.conf"), "")
    for file, user in files.items():
        if user in ("", "kubelet") or distribution.runs(user):
            yield _setting(file, user, re.findall(_SERVER, written.text_of(Path(file))))
    members = distribution.flag("kube-apiserver", "etcd-servers").split(",")
    manifest = layout.manifest("kube-apiserver")
    yield _setting(f"{ETCD_SERVERS} of {manifest if manifest.exists() else 'its API server'}", ETCD_SERVERS, members)


def _in_cluster(api: Api) -> Iterator[Setting]:
    for namespace, name, key, pattern, user in _CONFIG_MAPS:
        data = (api.get(f"/api/v1/namespaces/{namespace}/configmaps/{name}") or {}).get("data") or {}
        yield _setting(f"the ConfigMap {namespace}/{name}", user, re.findall(pattern, data.get(key, "")))
    for daemon_set in api.each("/apis/apps/v1/daemonsets"):
        containers = daemon_set["spec"]["template"]["spec"]["containers"]
        values = [it.get("value", "") for one in containers for it in one.get("env", []) if it["name"] == _SERVICE_HOST]
        yield _setting(f"{_SERVICE_HOST} of the DaemonSet {name_of(daemon_set)}", "", values)


def _setting(where: str, user: str, servers: list[str]) -> Setting:
    """Names are resolved here, since each host may have its own idea of them."""
    names = filter(None, map(_host_in, servers))
    return {"where": where, "user": user, "servers": {name: _addresses_of(name) for name in names}}


@functools.cache  # Most settings have the same name, and DNS may be down.
def _addresses_of(name: str) -> list[str]:
    return endpoint.addresses_of(f"[{name}]" if ":" in name else name)


def _host_in(server: str) -> str:
    """Of a URL, a host with its port, or a bare address."""
    if server.count(":") > 1 and not re.search(r"[/\[]", server):
        return server
    try:
        return urlsplit(server if "//" in server else f"//{server}").hostname or ""
    except ValueError:
        return ""
