"""Remember that a host was cut off during the user's tasks."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from ansible import constants


def note_loss(joiner: str, message: str) -> None:
    """For the run to find, since `ignore_errors` or a `rescue` among the user's tasks may swallow the failure."""
    _mark(joiner).write_text(json.dumps([time.time(), message]))


def loss_since(joiner: str, moment: float) -> str:
    when, message = json.loads(_mark(joiner).read_text()) if _mark(joiner).exists() else (0, "")
    return str(message) if when >= moment else ""


def _mark(joiner: str) -> Path:
    """In the folder that Ansible makes for each run, and deletes after it."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"cleanjoin-lost-{hashlib.sha256(joiner.encode()).hexdigest()}")
