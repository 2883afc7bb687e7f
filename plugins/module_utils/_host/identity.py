"""Which machine this is."""

from __future__ import annotations

import array
import fcntl
import re
import socket
import struct
from contextlib import suppress
from pathlib import Path

from .._errors import Refusal
from .._rules.machine import Machine
from . import network

_SIOCETHTOOL, _SIOCGIFHWADDR, _ETHTOOL_GPERMADDR = 0x8946, 0x8927, 0x20
_LONGEST_ADDRESS = 32
_UPLINK = re.compile(r"en|eth|host\d")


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
