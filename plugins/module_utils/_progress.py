"""Say what this process is waiting for. A module cannot print, so its action plugin reads that from a file."""

from __future__ import annotations

import atexit
import functools
import os
from contextlib import suppress

# Names the file. The action plugin sets it, to a name that nobody can foresee.
VARIABLE = "CLEANJOIN_PROGRESS"
_SIZE = 1024


def note(text: str) -> None:
    """In place of the last note. No work depends on it, so it never fails."""
    with suppress(KeyError, OSError):
        os.pwrite(_open(os.environ[VARIABLE]), " ".join(text.split()).encode()[:_SIZE].ljust(_SIZE), 0)


@functools.cache
def _open(path: str) -> int:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    atexit.register(os.unlink, path)
    os.fchown(descriptor, int(os.environ.get("SUDO_UID", -1)), -1)  # It is read without `become`.
    return descriptor
