"""Which machine this is.

A clone has all that is on the disk, /etc/machine-id included. Containers, and some VMs, share their DMI data too.
So those two can only show that machines differ. Network cards, or a name with its addresses, show that they do not.
"""

from __future__ import annotations

import array
import fcntl
import re
import socket
import struct
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .._errors import Refusal
from . import network

_SIOCETHTOOL, _SIOCGIFHWADDR, _ETHTOOL_GPERMADDR = 0x8946, 0x8927, 0x20
_LONGEST_ADDRESS = 32
_UPLINK = re.compile(r"en|eth|host\d")
_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")


@dataclass(frozen=True)
class Machine:
    """What is empty is not known. Formats 1 and 2 have only the first two, and format 3 the first three."""

    machine_id: str
    hostname: str
    addresses: Sequence[str] = ()
    system_uuid: str = ""
    mac_addresses: Sequence[str] = ()
    boot_id: str = ""

    @classmethod
    def of(cls, facts: Mapping[str, Any]) -> Machine:
        """From a survey's facts or an attempt's fields, which have these names."""
        return cls(**{it.name: facts[it.name] for it in fields(cls) if it.name in facts})

    @classmethod
    def behind(cls, node: Mapping[str, Any] | None, name: str) -> Machine:
        """What the summary of its Node tells of one that cannot be looked at."""
        return cls(node["machine_id"], name, _addresses_of(node)) if node else cls("", name)

    def is_same_as(self, other: Machine) -> bool:
        """It may have rebooted, and have got either another name and address or another network card."""
        if self.machine_id != other.machine_id or _differ(self.system_uuid, other.system_uuid):
            return False
        has_its_name = self.hostname.lower() == other.hostname.lower()
        has_its_addresses = _agree(self.addresses, other.addresses)
        if self.mac_addresses and other.mac_addresses:
            return _agree(self.mac_addresses, other.mac_addresses) or (has_its_name and has_its_addresses)
        return has_its_addresses or (has_its_name and self._may_be_at(other.addresses))

    def is_like(self, node: Mapping[str, Any]) -> bool:
        """Whether the Node is this machine's or a clone's. `node` is a summary."""
        return node["machine_id"] == self.machine_id and not _differ(self.system_uuid, node.get("system_uuid", ""))

    def has_registered(self, node: Mapping[str, Any], names: Collection[str]) -> bool:
        """`names` are those that its kubelet is known to use."""
        if not self.is_like(node):
            return False
        addresses = _addresses_of(node)
        if node["name"] in names:
            return self._may_be_at(addresses)
        # A clone may have taken over its address or, behind NAT, share it.
        return not _differ(node.get("boot_id", ""), self.boot_id) and not set(addresses).isdisjoint(self.addresses)

    def in_words(self) -> str:
        identifiers = (f"machine ID {self.machine_id}", self.system_uuid and f"system UUID {self.system_uuid}")
        return f"{self.hostname} ({', '.join(filter(None, (*self.addresses, *self.mac_addresses, *identifiers)))})"

    def _may_be_at(self, addresses: Sequence[str]) -> bool:
        return not (self.addresses and addresses and set(addresses).isdisjoint(self.addresses))


def here() -> Machine:
    """The three IDs are those that the kubelet reports in its Node's nodeInfo."""
    machine_id = _read("/etc/machine-id")
    if not machine_id:
        raise Refusal("/etc/machine-id is missing or empty. Run systemd-machine-id-setup.")
    return Machine(
        machine_id,
        socket.gethostname(),
        network.addresses(),
        system_uuid=_read("/sys/class/dmi/id/product_uuid").lower(),
        mac_addresses=mac_addresses(),
        boot_id=_read("/proc/sys/kernel/random/boot_id"),
    )


def mac_addresses() -> list[str]:
    """Those that its cards were made with. A container has no card, so there it is that of its first interface.

    Those of bridges, bonds and Pods are left out: they come and go, and systemd derives them from the machine ID.
    """
    names = sorted(name for _index, name in socket.if_nameindex())
    with socket.socket(socket.AF_UNIX) as kernel:
        # A card's virtual functions move into Pods and back.
        cards = (name for name in names if not Path("/sys/class/net", name, "device/physfn").exists())
        found = {address for name in cards if any(address := _permanent_address(kernel, name))}
        found = found or {_current_address(kernel, name) for name in [*filter(_UPLINK.match, names)][:1]}
    return sorted(address.hex(":") for address in found if any(address))


def _permanent_address(kernel: socket.socket, name: str) -> bytes:
    answer = array.array("B", struct.pack(f"II{_LONGEST_ADDRESS}x", _ETHTOOL_GPERMADDR, _LONGEST_ADDRESS))
    with suppress(OSError):
        fcntl.ioctl(kernel, _SIOCETHTOOL, struct.pack("16sP16x", name.encode(), answer.buffer_info()[0]))
        _command, length = struct.unpack_from("II", answer)
        return answer.tobytes()[8 : 8 + length] if length == 6 else b""  # A tunnel has an IP address there.
    return b""


def _current_address(kernel: socket.socket, name: str) -> bytes:
    with suppress(OSError):
        return fcntl.ioctl(kernel, _SIOCGIFHWADDR, struct.pack("16s24x", name.encode()))[18:24]
    return b""


def _read(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(errors="replace").strip()
    return ""


def _addresses_of(node: Mapping[str, Any]) -> list[str]:
    return [it for it in node["addresses"] if _IP_ADDRESS.fullmatch(it)]


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _agree(some: Sequence[str], others: Sequence[str]) -> bool:
    """Some may have been added, or taken away. To have one in common is not enough, as clones do too."""
    return bool(some and others) and (set(some) <= set(others) or set(others) <= set(some))
