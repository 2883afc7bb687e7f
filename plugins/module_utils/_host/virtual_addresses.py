"""The addresses that kube-vip puts on a host. It gives them up when it is stopped, but not when it crashes."""

from __future__ import annotations

import json
import socket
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
        held = [it for it in link.get("addr_info", ()) if it["scope"] != "link"]
        # A link's only address is the host's own, whatever kube-vip was told.
        for entry in (it for it in held if it["local"] == address and len(held) > 1):
            programs.run(["ip", "address", "delete", f"{address}/{entry['prefixlen']}", "dev", link["ifname"]])
