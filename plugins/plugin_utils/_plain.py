"""Ansible hands over lazy containers, which can be neither copied nor stored."""

from __future__ import annotations

import json
from typing import Any


def plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
