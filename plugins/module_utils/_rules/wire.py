"""Requests and results travel between the controller and a host as JSON."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args, get_type_hints

T = TypeVar("T")


def parse(kind: type[T], data: Mapping[str, Any]) -> T:
    """The reverse of `asdict`. Keys that are no field, such as Ansible's own, are left out."""
    given = ((name, inner, data[name]) for name, inner in _fields_of(kind).items() if name in data)  # type: ignore[arg-type]
    return kind(**{name: parse(inner, it) if inner and it is not None else it for name, inner, it in given})


@functools.cache
def _fields_of(kind: Any) -> dict[str, Any]:
    """For each, the dataclass that it holds, if any. Python 3.9 can read `Optional[X]`, and not `X | None`."""
    hints = get_type_hints(kind)
    return {
        it.name: next(filter(is_dataclass, (hints[it.name], *get_args(hints[it.name]))), None) for it in fields(kind)
    }
