"""A private filter that keeps the hosts that a run is not for out of its play. Each would cost a fork in every task."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from ..module_utils._errors import Refusal
from ..plugin_utils._input import _patterns, _settings
from ..plugin_utils._plain import plain


def play_hosts(given: Any, groups: Mapping[str, list[str]]) -> str:
    """All of them wherever the roles have something to say of cleanjoin_hosts, or Ansible would misread a name."""
    try:
        patterns = _settings.parse({"cleanjoin_hosts": plain(given)}).hosts
        named = _patterns.matching(_patterns.parts(patterns, groups), groups) if patterns else set()
    except Refusal:
        return "all"
    names = [name for name in groups["all"] if name in named]
    is_safe = all(_patterns.is_plain(name) and name not in groups for name in names)
    return ",".join([*names, ""]) if is_safe and 0 < len(names) < len(groups["all"]) else "all"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_play_hosts": play_hosts}
