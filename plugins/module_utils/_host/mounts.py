"""What is mounted where."""

from __future__ import annotations

import os
import re
from pathlib import Path


def mount_points() -> list[str]:
    """Every mount point, oldest first, and once for each mount that is stacked on it."""
    lines = Path("/proc/self/mountinfo").read_bytes().splitlines()
    return [os.fsdecode(re.sub(rb"\\([0-7]{3})", _unescape, line.split(b" ")[4])) for line in lines]


def mounts_within(folder: str) -> list[str]:
    return [point for point in mount_points() if is_within(point, folder)]


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _unescape(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 8)])
