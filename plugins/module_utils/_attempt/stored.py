"""The format in which a journal and a record are stored."""

from __future__ import annotations

import json
from typing import Any, Callable, TypeVar

from .._errors import Refusal

FORMAT = 7  # Earlier ones lack only fields whose defaults mean what those formats meant.
T = TypeVar("T")


class Unreadable(Refusal):
    """A journal or a record on whose word nothing may be undone."""


def parse_stored(text: str, what: str, build: Callable[[dict[str, Any]], T]) -> T:
    """Read a journal or a record."""
    try:
        data = json.loads(text)
        found = data.pop("format")
        if found in range(1, FORMAT + 1):
            return build(data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreadable(f"{what} is damaged, or is not ours.") from error
    raise Unreadable(
        f"{what} has format {found}, and this release reads formats up to {FORMAT}. Upgrade cleanjoin.k8s."
    )


def to_stored(data: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **data}, sort_keys=True)
