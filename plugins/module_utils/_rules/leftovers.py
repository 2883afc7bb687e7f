"""What a host that has left its cluster still holds."""

from __future__ import annotations

from dataclasses import dataclass, field

from .results import Cleared


@dataclass(frozen=True)
class Cleaned(Cleared):
    wiped: list[str] = field(default_factory=list)  # the folders that cleanjoin_wipe has deleted
    held: list[str] = field(default_factory=list)  # the folders and backups with keys or data that are still there
