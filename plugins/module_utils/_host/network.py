"""The host's addresses, routes, links and packet rules. Nothing here changes them."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from .._errors import Failure, Refusal
from . import programs

# Reserved for documentation, so only a default route leads to them.
_NOWHERE = {4: "192.0.2.1", 6: "2001:db8::1"}
_NAMED = 10


def addresses() -> list[str]:
    found = re.findall(r"\|-- (\S+)\n(?:\s+/\d+ .*\n)*?\s+/32 host LOCAL", Path("/proc/net/fib_trie").read_text())
    with contextlib.suppress(FileNotFoundError):
        lines = Path("/proc/net/if_inet6").read_text().splitlines()
        found += [str(ipaddress.IPv6Address(int(line.split()[0], 16))) for line in lines]
    parsed = map(ipaddress.ip_address, set(found))
    return sorted(str(address) for address in parsed if not (address.is_loopback or address.is_link_local))


def address_towards(members: Sequence[str]) -> str:
    """The one address from which this host reaches the members, whatever its default route."""
    sources = {member: _source_for(member) for member in members}
    distinct = set(sources.values())
    if len(distinct) == 1 and "" not in distinct:
        return distinct.pop()
    routes = ", ".join(f"{member} from {source or 'no address'}" for member, source in sources.items())
    raise Refusal(f"The host's address is ambiguous: it reaches {routes}. Set cleanjoin_address.")


def default_address() -> str:
    """That of the default route, which kubeadm and the kubelet choose if left to themselves."""
    return next(filter(None, map(_source_for, _NOWHERE.values())), "")


def is_default(address: str) -> bool:
    return _source_for(_NOWHERE[ipaddress.ip_address(address).version]) == address


def features() -> dict[str, list[str]]:
    """The names of the links, addresses and packet filters, for telling later which are new."""
    chains = r"^:(\S+) - "
    return {
        "links": [name for _index, name in socket.if_nameindex()],
        "addresses": addresses(),
        "iptables chains": _printed_by(["iptables-save"], chains),
        "ip6tables chains": _printed_by(["ip6tables-save"], chains),
        "nftables tables": _printed_by(["nft", "list", "tables"], r"^table (.+)$"),
    }


def new_since(before: Mapping[str, Sequence[str]]) -> list[str]:
    """In words. kube-proxy alone can make thousands of chains, so only the first are named."""
    lines = []
    for kind, names in features().items():
        new = sorted(set(names).difference(before.get(kind, ())))
        more = f" and {len(new) - _NAMED} more" if len(new) > _NAMED else ""
        if new:
            lines.append(f"new {kind}: {', '.join(new[:_NAMED])}{more}")
    return lines


def _printed_by(argv: Sequence[str], pattern: str) -> list[str]:
    try:
        return re.findall(pattern, programs.run(argv), re.MULTILINE)
    except Failure:  # The host need not have the program.
        return []


def _source_for(destination: str) -> str:
    """Connecting a UDP socket consults the routes, and sends nothing."""
    try:
        family, kind, _protocol, _name, target = socket.getaddrinfo(destination, 9, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)
            return str(ipaddress.ip_address(probe.getsockname()[0]))
    except OSError:
        return ""
