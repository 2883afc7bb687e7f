"""The addresses that kube-vip puts on a host. It gives them up when it is stopped, but not when it crashes."""

from __future__ import annotations

import json
import re
import socket
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress

from .._errors import Failure
from . import network, programs

_SETTINGS = ("address", "vip_address", "vip")


def named_in(settings: Mapping[str, str]) -> set[str]:
    """By kube-vip's variables and flags. Each may list addresses and names."""
    found: set[str] = set()
    for name in filter(None, ",".join(settings.get(it, "") for it in _SETTINGS).split(",")):
        with suppress(OSError, UnicodeError):
            found.update(str(entry[4][0]) for entry in socket.getaddrinfo(name.strip(), None))
    return found


def whether_fixed() -> dict[str, bool]:
    with suppress(Failure):  # The host need not have the program.
        return fixed_among(programs.run(["ip", "-o", "address"]))
    return {}


def fixed_among(listing: str) -> dict[str, bool]:
    """From `ip -o address`: whether each address stays with the host. One of which that cannot be told is left out.

    kube-vip, keepalived and their kind put theirs beside an interface's own, on loopback, or on a link for VRRP.
    """
    found: dict[str, bool] = {}
    by_link = defaultdict(list)
    for link, family, address, bits, rest in re.findall(r"(?m)^\d+: (\S+)\s+(inet6?) ([^\s/]+)/(\d+) (.*)", listing):
        if "scope global" in rest:
            found[address] = False
            if not (link == "lo" or link.startswith("vrrp") or re.search(r"\b(secondary|deprecated)\b", rest)):
                by_link[link, family].append((address, bits == ("32" if family == "inet" else "128")))
    for (_, family), entries in by_link.items():
        candidates = [address for address, is_alone in entries if not is_alone] or [address for address, _ in entries]
        if family == "inet" or len(candidates) == 1:  # Only these are listed oldest first.
            found[candidates[0]] = True
        else:
            found = {address: is_fixed for address, is_fixed in found.items() if address not in candidates}
    return found


def remove(addresses: Iterable[str]) -> list[str]:
    """Returns what is left, in words."""
    left = []
    for address in sorted(set(addresses).intersection(network.addresses())):
        try:
            _remove(address)
        except Failure as failure:
            left.append(f"the virtual address {address} is still on the host: {failure}")
    return left


def _remove(address: str) -> None:
    for link in json.loads(programs.run(["ip", "-json", "-6" if ":" in address else "-4", "address"])):
        for entry in (it for it in link.get("addr_info", ()) if it.get("local") == address):
            programs.run(["ip", "address", "delete", f"{address}/{entry['prefixlen']}", "dev", link["ifname"]])
