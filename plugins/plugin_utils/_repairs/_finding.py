"""What the audit finds."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._rules.attempt import RENEW
from .._outcome import playbook_command


@dataclass(frozen=True)
class Finding:
    """A fault, which fails the audit, or a warning, which does not."""

    kind: str
    subject: str  # a host of the inventory, a Node, a member's ID, an attempt's ID, or "cluster"
    message: str
    command: str


def with_renewal(by_hand: str, certificates: Sequence[Mapping[str, Any]]) -> str:
    """The command for certificates that have a problem."""
    is_ours = all(it.get("is_renewable") for it in certificates)
    return f"{playbook_command(RENEW)}; or by hand, {by_hand}" if is_ours else by_hand
