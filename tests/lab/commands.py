"""Running programs so that a failure explains itself."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path


class LabError(Exception):
    """The lab refuses something, or could not do it."""


class CommandFailed(subprocess.CalledProcessError, LabError):
    """A CalledProcessError whose message includes the program's output."""

    def __str__(self) -> str:
        return f"{self.cmd} exited with {self.returncode}\n{self.stdout[-2000:]}{self.stderr}".rstrip()


def capture(
    argv: Sequence[str | Path],
    *,
    input: str | None = None,
    check: bool = True,
    timeout: float | None = None,
    shown_as: str | None = None,
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in argv]
    done = subprocess.run(words, input=input or "", capture_output=True, text=True, errors="replace", timeout=timeout)
    if check and done.returncode:
        raise CommandFailed(done.returncode, shown_as or shlex.join(words), done.stdout, done.stderr)
    return done


def run(*argv: str | Path, input: str | None = None) -> str:
    """The output of a program of the real machine."""
    return capture(argv, input=input).stdout
