"""Whether an etcd member is registered as its host runs it, and where others can reach it. No I/O.

A restore registers the URL that it was given, by default http://localhost:2380. etcd's flags never change that.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..module_utils._etcd.urls import PEER_PORT, url_for
from ..module_utils._host import layout

if TYPE_CHECKING:
    from ._surveyed import Host

Item = Mapping[str, Any]


@dataclass(frozen=True)
class Mistake:
    kind: str
    message: str
    command: str
    keeps_others_out: bool = False

    def __str__(self) -> str:
        return f"{self.message} To correct it, {self.command}"


def host_of(member: Item, hosts: Sequence[Host]) -> Host | None:
    """A member announces its client URLs at each start, so those follow its flags."""
    for host in hosts:
        if set(host.facts.get("etcd_flags", {}).get("client_urls", ())) & set(from_afar(member["client_urls"])):
            return host
    return next((it for it in hosts if it.facts.get("etcd_flags", {}).get("member_id") == member["id"]), None)


def peer_url(member: Item, hosts: Sequence[Host]) -> str:
    """Where others can reach it. Empty if they cannot."""
    host = host_of(member, hosts)
    return next((url for url in member["peer_urls"] if not _why_unreachable(url, host)), "")


def mistakes(member: Item, hosts: Sequence[Host]) -> Iterator[Mistake]:
    host = host_of(member, hosts)
    flags = host.facts["etcd_flags"] if host else {}
    registered = f"etcd member {member['id']} ({member['name'] or 'unnamed'}) is registered"
    urls = ",".join(member["peer_urls"])
    if not peer_url(member, hosts):
        why = _why_unreachable(member["peer_urls"][0], host)
        message = f"{registered} at the peer URL {urls}, where no other member can reach it: {why}."
        yield Mistake("peer_url", message, _correction(member, host), keeps_others_out=True)
    elif host and flags["peer_urls"] and set(flags["peer_urls"]) != set(member["peer_urls"]):
        message = f"{registered} at the peer URL {urls}, but its flags say {','.join(flags['peer_urls'])}."
        yield Mistake("peer_url", message, _correction(member, host))
    if host and flags["name"] and member["name"] not in ("", flags["name"]):
        message = (
            f"{registered} under another name than its flags say, {flags['name']}, so it was not started with those."
        )
        yield Mistake("member_name", message, f"on {host.name}: restart etcd, which announces its name at each start")


def _why_unreachable(url: str, host: Host | None) -> str:
    """Only what is certain. A URL that its flags name too may lead there through NAT."""
    if _is_local(url):
        return "that leads each host to itself"
    flags = host.facts["etcd_flags"] if host else {}
    if not (host and flags["listen_urls"]):
        return ""
    given, listeners = urlsplit(url), [*map(urlsplit, flags["listen_urls"])]
    elsewhere = f"it listens at {','.join(flags['listen_urls'])}"
    bound = {it.hostname or "" for it in listeners if it.scheme == given.scheme}
    here = set(host.facts["addresses"]) if bound & {"0.0.0.0", "::"} else set(filter(_is_remote, bound))
    if not here:
        return elsewhere
    if url in flags["peer_urls"]:
        return ""
    addresses = flags["resolved"].get(given.hostname, [given.hostname])
    if not addresses:
        return f"{given.hostname} does not resolve"
    # A host may resolve its own name to loopback.
    leads_here = any(it in here or not _is_remote(it) for it in addresses)
    return "" if leads_here and any(it.port == given.port for it in listeners) else elsewhere


def _correction(member: Item, host: Host | None) -> str:
    flags = host.facts["etcd_flags"] if host else {}
    right = ",".join(url for url in flags.get("peer_urls", ()) if not _why_unreachable(url, host))
    first = ""
    if not right:
        addresses = [urlsplit(url).hostname or "" for url in from_afar(member["client_urls"])]
        addresses += host.facts["addresses"] if host else []
        right = url_for(addresses[0], PEER_PORT) if addresses else f"https://ITS_ADDRESS:{PEER_PORT}"
        first = f"set etcd's --listen-peer-urls and --initial-advertise-peer-urls to {right}, then: "
    update = f"member update {member['id']} --peer-urls={right}"
    return f"on {host.name}: {first}{etcdctl(host)} {update}" if host else f"on a control plane: etcdctl {update}"


def etcdctl(host: Host) -> str:
    """The command for its member. A host need not have the program, which etcd's image has."""
    command = " ".join(["etcdctl", *host.facts.get("etcd_flags", {}).get("etcdctl", ())])
    if not host.traits.runs_static_pods:
        return command
    return f"kubectl --kubeconfig={layout.ADMIN_CONF} -n kube-system exec etcd-{host.kubelet_name} -- {command}"


def from_afar(urls: Sequence[str]) -> list[str]:
    return [url for url in urls if not _is_local(url)]


def _is_local(url: str) -> bool:
    return not _is_remote(urlsplit(url).hostname or "localhost")


def _is_remote(name: str) -> bool:
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name.partition(".")[0] != "localhost"
    return not (address.is_loopback or address.is_unspecified)
