"""Whether two machines are the same.

A clone has all that is on the disk, /etc/machine-id included. Containers, and some VMs, share their DMI data too.
So those two can only show that machines differ. Network cards, or a name with its addresses, show that they do not.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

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


def _addresses_of(node: Mapping[str, Any]) -> list[str]:
    return [it for it in node["addresses"] if _IP_ADDRESS.fullmatch(it)]


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def _agree(some: Sequence[str], others: Sequence[str]) -> bool:
    """Some may have been added, or taken away. To have one in common is not enough, as clones do too."""
    return bool(some and others) and (set(some) <= set(others) or set(others) <= set(some))
