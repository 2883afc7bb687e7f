"""The limit on the size of a variable, and of a file that one names."""

from __future__ import annotations

import json
from typing import Any

MOST_BYTES = 2**20
TOO_LARGE = "is larger than the limit of 1 MiB"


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
