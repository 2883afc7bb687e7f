"""A private filter that puts the rescuable connection in the place of Ansible's ssh."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

_SSH = ("ssh", "smart", "ansible.builtin.ssh", "ansible.legacy.ssh")


def rescuable(connection: str) -> str:
    return "cleanjoin.k8s._ssh" if connection in _SSH else connection


def connection_of(short_name: str, hostvars: Mapping[str, Any], joiner: str) -> str:
    """The inventory's connection for the host that a task runs on, which may be a delegate.

    Among a delegate's variables, `inventory_hostname` is the joiner's. Only the short name is its own.
    """
    namesakes = (name for name in (joiner, *hostvars) if name.partition(".")[0] == short_name)
    name = next(namesakes, short_name)
    return str(hostvars[name].get("ansible_connection", "ssh")) if name in hostvars else "ssh"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_rescuable": rescuable, "_connection_of": connection_of}
