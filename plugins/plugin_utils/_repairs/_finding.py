"""What the audit finds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """A fault, which fails the audit, or a warning, which does not."""

    kind: str
    subject: str  # a host of the inventory, a Node, a member's ID, an attempt's ID, or "cluster"
    message: str
    command: str
