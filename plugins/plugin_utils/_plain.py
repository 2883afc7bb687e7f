"""Ansible hands over lazy containers, which can be neither copied nor stored.

Before 2.19 it hands over a kind of text that pathlib may refuse, and passes a mapping on only if it is plain data.
"""

from __future__ import annotations

import json
from typing import Any


def plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
