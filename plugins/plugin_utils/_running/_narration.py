"""Say what a module is waiting for, while it runs. It is only read, so nothing here can affect its work."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Callable

from ansible.utils.display import Display

from ...module_utils import _progress
from ...module_utils._redaction import redact
from . import _link

_INTERVAL = 4
_REPEAT = 15  # seconds after which there is a line though nothing is new
_WIDTH = 240


@contextmanager
def narrated(task: Any, connection: Any, subject: str) -> Iterator[None]:
    path = f"/run/cleanjoin-progress-{secrets.token_hex(8)}"
    read, activity = _link.reader(connection, path), f"still at: {task.name or task.action}"
    usual, done, speaking = task.environment, threading.Event(), threading.Lock()

    def say(line: str) -> None:
        with speaking:
            if not done.is_set():
                Display().display(f"{subject}: {line}")

    given = usual if isinstance(usual, list) else [usual] if usual else []
    task.environment = [*given, {_progress.VARIABLE: path}]
    threading.Thread(target=_narrate, args=(read, say, activity, done), daemon=True).start()
    try:
        yield
    finally:
        with speaking:
            done.set()
        task.environment = usual


def _narrate(read: Callable[[], str], say: Callable[[str], None], activity: str, done: threading.Event) -> None:
    began = spoke = time.monotonic()
    last = ""
    while not done.wait(_INTERVAL):
        text, now = redact(read().strip()), time.monotonic()
        text = text if len(text) <= _WIDTH else f"{text[:_WIDTH].rpartition(' ')[0]} ..."
        if (text and text != last) or now - spoke >= _REPEAT:
            say(f"[{now - began:.0f} s] {text or activity}")
            last, spoke = text, now
