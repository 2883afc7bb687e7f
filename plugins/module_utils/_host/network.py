"""The host's addresses, routes, links and packet rules. Nothing here changes them."""

from __future__ import annotations

import contextlib
import ipaddress
import re
import shutil
import socket
from collections.abc import Sequence
from pathlib import Path

from .._errors import Failure, Refusal
from . import programs

# Reserved for documentation, so only a default route leads to them.
_NOWHERE = {4: "192.0.2.1", 6: "2001:db8::1"}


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


def is_default(address: str) -> bool:
    return _source_for(_NOWHERE[ipaddress.ip_address(address).version]) == address


def features() -> list[str]:
    """The links, addresses and packet filter chains by name, for telling later which are new."""
    found = {f"link {name}" for _index, name in socket.if_nameindex()} | {f"address {it}" for it in addresses()}
    for program, kind, pattern in (
        (["iptables-save"], "iptables chain", r"^:(\S+) - "),
        (["ip6tables-save"], "iptables chain", r"^:(\S+) - "),
        (["nft", "list", "tables"], "nftables table", r"^table (.+)$"),
    ):
        if shutil.which(program[0]):
            with contextlib.suppress(Failure):
                found |= {f"{kind} {name}" for name in re.findall(pattern, programs.run(program), re.MULTILINE)}
    return sorted(found)


def _source_for(destination: str) -> str:
    """Connecting a UDP socket consults the routes, and sends nothing."""
    try:
        family, kind, _protocol, _name, target = socket.getaddrinfo(destination, 9, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)
            return str(ipaddress.ip_address(probe.getsockname()[0]))
    except OSError:
        return ""
