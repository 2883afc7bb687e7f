"""The limits on the size of a variable, and of a file that one names."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import yaml

MOST_BYTES = 2**20
MOST_VALUES = 20_000  # Each costs Ansible and PyYAML far more than a byte does.
TOO_LARGE = "is larger than the limit of 1 MiB"
TOO_MANY = f"is larger than the limit of {MOST_VALUES:,} values"


class Excess(ValueError):
    """Its message quotes nothing, and follows the name of the variable."""


class CountingLoader(yaml.SafeLoader):
    """Stops reading at the limit. An alias counts as all that it stands for, which is what a merge key copies."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._count = 0
        self._weights: dict[yaml.Node, int] = {}

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        before, is_alias = self._count, self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        if is_alias and node not in self._weights:
            raise Excess("holds itself")
        self._count += self._weights[node] if is_alias else 1
        if self._count > MOST_VALUES:
            raise Excess(TOO_MANY)
        self._weights[node] = self._count - before
        return node


def require_few(value: Any) -> None:
    """Before Ansible walks through it for templates."""
    waiting, count = [value], 1
    while waiting:
        last = waiting.pop()
        if isinstance(last, (Mapping, list, tuple)):
            count += len(last)
            if count > MOST_VALUES:
                raise Excess(TOO_MANY)
            waiting += last.values() if isinstance(last, Mapping) else last


def limited(value: Any) -> Any:
    """A copy as JSON data. It is measured while it is written, since a few YAML aliases can stand for gigabytes."""
    chunks, size = [], 0
    try:
        for chunk in json.JSONEncoder(default=_as_text, ensure_ascii=False).iterencode(value):
            size += len(chunk)
            chunks.append(chunk)
            if size > MOST_BYTES:
                break
    except (ValueError, RecursionError):
        raise ValueError("holds itself, or is nested too deeply") from None
    except TypeError:
        raise ValueError("has a key that is no text") from None
    if size > MOST_BYTES:
        raise ValueError(TOO_LARGE)
    return json.loads("".join(chunks))


def _as_text(value: Any) -> str:
    """YAML's timestamps, and strings from a vault."""
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
