"""Run the host's programs under a deadline, with credentials kept out of what they print."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Callable

from .. import _progress
from .._errors import Failure
from .._redaction import redact
from .._waiting import Checkpoint, Deadline

_OWNER_VARIABLE = "CLEANJOIN_ATTEMPT"
_TELLING_LINES = 12
_ERROR = re.compile(r"\s*\[ERROR |error[ :]")  # as kubeadm begins to tell of one


def extend_path() -> None:
    """Add the folders that sudo's and sshd's PATH tend to lack."""
    usual = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/bin", "/snap/bin")
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys((*os.get_exec_path(), *usual)))


def run(
    argv: Sequence[str],
    timeout: float = 60,
    *,
    owner: str = "",
    log: Path | None = None,
    checkpoint: Checkpoint = lambda: None,
    environment: Mapping[str, str] | None = None,
) -> str:
    """Run a program and return its output. Output counts as progress against `timeout`.

    `owner` lets `kill_owned` find the program later, and `checkpoint` may raise to stop it. The last line
    of a program that has a `log` is shown as progress.
    """
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(environment or {}), "LC_ALL": "C", _OWNER_VARIABLE: owner},
            start_new_session=True,
        )
    except OSError as error:
        raise Failure(f"Cannot run {argv[0]}: {error.strerror}.") from error

    received = bytearray()
    deadline = Deadline(timeout)
    finished = False

    def take(chunk: bytes) -> None:
        received.extend(chunk)
        if log:
            last_line = received.rstrip().rpartition(b"\n")[2].decode(errors="replace")
            _progress.note(redact(f"waiting for `{_command_name(argv)}`: {last_line}"))

    try:
        finished = _read_until_exit(process, take, deadline, checkpoint)
    finally:
        if not finished:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=5)
        output = received.decode(errors="replace")
        if log:
            _progress.note("")
            with contextlib.suppress(OSError), log.open("a") as file:
                file.write(redact(f"$ {' '.join(argv)}\n{output}"))

    if finished and process.returncode == 0:
        return output
    ending = f"exited with {process.returncode}" if finished else f"was stopped after {deadline.elapsed:.0f} s"
    raise Failure(redact(f"`{_command_name(argv)}` {ending}:\n{_telling_lines(output)}"))


def kill_owned(owner: str) -> None:
    """Kill the programs that were started for `owner`, known by their environment and not by a stale pid."""
    mark = f"{_OWNER_VARIABLE}={owner}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)


def running() -> dict[int, list[str]]:
    """The command line of each process, by its ID."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found[int(process.name)] = os.fsdecode((process / "cmdline").read_bytes()).rstrip("\0").split("\0")
    return found


def _read_until_exit(
    process: subprocess.Popen[bytes], take: Callable[[bytes], None], deadline: Deadline, checkpoint: Checkpoint
) -> bool:
    assert process.stdout
    while deadline.remaining:
        checkpoint()
        if select.select([process.stdout], [], [], 0.2)[0]:
            chunk = os.read(process.stdout.fileno(), 65536)
            if not chunk:
                return True
            take(chunk)
            deadline.note_progress()
    return False


def _command_name(argv: Sequence[str]) -> str:
    return " ".join(word for word in argv if not word.startswith(("-", "/")))


def _telling_lines(output: str) -> str:
    lines = [line for line in output.splitlines() if line.strip() and "stack trace of this error" not in line]
    errors = [*itertools.dropwhile(lambda line: not _ERROR.match(line), lines)]
    return "\n".join(errors[:_TELLING_LINES] or lines[-_TELLING_LINES:])
