"""Which hosts `cleanjoin_hosts` names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager, split_host_pattern

from ...module_utils._errors import Refusal
from ...module_utils._redaction import gist, may_be_secret, shown

Groups = Mapping[str, Sequence[str]]


def parts(given: Sequence[str], groups: Groups) -> list[str]:
    """One of Ansible's patterns each. A line that is a host's very name stays whole, whatever it holds."""
    found = []
    for line in (line.strip() for text in given for line in text.splitlines()):
        if line in groups["all"] and not is_plain(line):
            found.append("~" + "".join(f"\\U{ord(character):08x}" for character in line) + "$")
        elif re.search(r"(^|[,\s])\*\s+[^!&,\s]", line):
            raise Refusal("cleanjoin_hosts has a * before a name, as in a bullet list. That would mean every host.")
        else:
            found += split_host_pattern(re.split(r"[,\s]+", line))
    if broken := [part for part in found if re.fullmatch(r"[!&]*(~|~.*\|)?", part)]:
        raise Refusal(f"cleanjoin_hosts has {shown(broken[0])}, which is half a pattern. Leave out the space after it.")
    return found


def is_plain(name: str) -> bool:
    """Whether it means itself in a pattern, and in `-e name=value`."""
    return bool(re.fullmatch(r"[\w.-]+", name))


def matching(patterns: list[str], groups: Groups) -> set[str]:
    inventory = InventoryManager(None, parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group=group)
    try:
        # One by one, since Ansible only warns of a part that matches nothing.
        for pattern in patterns:
            name = pattern.lstrip("!&")
            # That warning would quote it.
            is_misplaced = may_be_secret(name) and not name.startswith("~") and name not in (*groups, *groups["all"])
            if is_misplaced or not inventory.get_hosts(name):
                raise Refusal(f"cleanjoin_hosts has {shown(pattern)}, which matches no host of the inventory.")
        return {host.name for host in inventory.get_hosts(patterns)}
    except AnsibleError as error:
        raise Refusal(f"cleanjoin_hosts is wrong: {gist(error.message)}") from None
