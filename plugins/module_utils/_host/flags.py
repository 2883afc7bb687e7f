"""A program's flags, from a static Pod's manifest or from a file of arguments. Both have one flag to a line."""

from __future__ import annotations

import re
from pathlib import Path

_FLAG = re.compile(r"""(?m)^[ \t]*(?:-\s+)?["']?--([a-z-]+)[= ]["']?([^"'\n]*?)(?:["']|\s+#|\s*$)""")


def parse(text: str) -> dict[str, str]:
    """As for the program itself, the last one wins."""
    return dict(_FLAG.findall(text))


def read(path: Path) -> dict[str, str]:
    try:
        return parse(path.read_text(errors="replace"))
    except FileNotFoundError:
        return {}
