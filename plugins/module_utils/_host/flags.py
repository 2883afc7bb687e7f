"""A program's flags, from a file of arguments with one to a line."""

from __future__ import annotations

import re
from pathlib import Path

_FLAG = re.compile(r"""(?m)^[ \t]*["']?--([a-z-]+)[= ]["']?([^"'\n]*?)(?:["']|\s+#|\s*$)""")


def read(path: Path) -> dict[str, str]:
    """As for the program itself, the last one wins."""
    try:
        return dict(_FLAG.findall(path.read_text(errors="replace")))
    except FileNotFoundError:
        return {}
