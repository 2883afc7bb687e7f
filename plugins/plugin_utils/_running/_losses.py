"""Say that a host is lost, and remember if that was during the user's tasks."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleConnectionFailure


def in_words(host: object, error: AnsibleConnectionFailure) -> str:
    """Ansible's own end in a colon where ssh has said nothing."""
    why = error.message.strip()
    return f"{host} cannot be reached: {'SSH has ended, and has given no reason.' if why.endswith(':') else why}"


def note_loss(joiner: str, message: str) -> None:
    """For the run to find, since `ignore_errors` or a `rescue` among the user's tasks may swallow the failure."""
    _mark(joiner).write_text(json.dumps([time.time(), message]))


def loss_since(joiner: str, moment: float) -> str:
    when, message = json.loads(_mark(joiner).read_text()) if _mark(joiner).exists() else (0, "")
    return str(message) if when >= moment else ""


def _mark(joiner: str) -> Path:
    """In the folder that Ansible makes for each run, and deletes after it."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"cleanjoin-lost-{hashlib.sha256(joiner.encode()).hexdigest()}")
