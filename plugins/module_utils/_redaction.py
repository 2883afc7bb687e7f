"""Keep credentials out of logs and messages."""

from __future__ import annotations

import re

_CREDENTIAL = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|\b[0-9a-fA-F]{64}\b|\beyJ[\w+/=-]{40,}")


def redact(text: str) -> str:
    """Hide whatever is shaped like a bootstrap token, a certificate key or the snap's token."""
    return _CREDENTIAL.sub("********", text)
