"""Private filters that put the rescuable connection in the place of Ansible's ssh."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Callable

from ..plugin_utils._running import _losses

_SSH = ("ssh", "smart", "ansible.builtin.ssh", "ansible.legacy.ssh")
_IMPLICITLY_LOCAL = ("localhost", "127.0.0.1", "::1")


def rescuable(connection: str) -> str:
    return "cleanjoin.k8s._ssh" if connection in _SSH else connection


def connection_of(
    short_name: str, hostvars: Mapping[str, Any], everyone: Sequence[str], joiner: str, joiners_connection: str
) -> str:
    """`ansible_connection` as it would be for the host that a task runs on, which may be a delegate.

    Among a delegate's variables, `inventory_hostname` is the joiner's. Only the short name is its own.
    `everyone` names the hosts, since some releases of ansible-core find `hostvars` empty when they go through it.
    """
    if hostvars[joiner].get("ansible_connection") != joiners_connection:
        return joiners_connection  # The play has set it, for every host.
    name = next((name for name in (joiner, *everyone) if short_name in (name, name.partition(".")[0])), None)
    if name is None:
        return "local" if short_name in _IMPLICITLY_LOCAL else "ssh"
    return str(hostvars[name].get("ansible_connection", "ssh"))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_rescuable": rescuable, "_connection_of": connection_of, "_loss_since": _losses.loss_since}
