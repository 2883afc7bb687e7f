"""The bridge of a Node's Pods, such as flannel's cni0, which outlasts them.

The host's next Node gets another range. While the bridge has an address of the old one, CNI's plugin refuses every Pod.
"""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from .._errors import Failure
from . import programs


def release(pod_ranges: Collection[str], spare: Collection[str]) -> None:
    """Takes the addresses of exactly these ranges off each bridge that has no ports. The bridges stay.

    A range may be the host's own network too, where the network plugin ignores it. That one's bridge has a port.
    """
    ranges = {ipaddress.ip_network(it, strict=False) for it in pod_ranges}
    with suppress(Failure):  # The host need not have the program.
        for bridge in _shown("address", "show", "type", "bridge") if ranges else ():
            for entry in bridge.get("addr_info", ()):
                address = ipaddress.ip_interface(f"{entry['local']}/{entry['prefixlen']}")
                is_the_nodes = address.network in ranges and str(address.ip) not in spare
                if is_the_nodes and not _shown("link", "show", "master", bridge["ifname"]):
                    programs.run(["ip", "address", "delete", str(address), "dev", bridge["ifname"]])


def _shown(*words: str) -> list[dict[str, Any]]:
    """What a filter leaves out can be printed as an empty object."""
    return [it for it in json.loads(programs.run(["ip", "-json", *words]) or "[]") if "ifname" in it]
