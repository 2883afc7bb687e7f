"""Notice a lost SSH link. With Ansible's defaults, a task on a host that has lost power waits for hours."""

from __future__ import annotations

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable

_INTERVAL, _MISSES = 5, 3
_KEEP_ALIVE = f"-o ServerAliveInterval={_INTERVAL} -o ServerAliveCountMax={_MISSES}"
# Through the shared connection or not at all: these never log in.
_SHARED_ONLY = (b"-o", b"ControlMaster=no", b"-o", b"ProxyCommand=false")


@contextmanager
def watched(connection: Any) -> Iterator[None]:
    """Within this, silence ends the connection. A user who has set ServerAliveInterval has their own idea of it."""
    if not _is_openssh(connection) or "serveraliveinterval" in _arguments(connection).lower():
        yield
        return
    usual = connection.get_option("ssh_common_args")
    connection.set_option("ssh_common_args", f"{usual or ''} {_KEEP_ALIVE}")
    done = threading.Event()
    try:
        threading.Thread(target=_watch_shared, args=(*_command(connection), done), daemon=True).start()
        yield
    finally:
        done.set()
        connection.set_option("ssh_common_args", usual)


def reader(connection: Any, path: str) -> Callable[[], str]:
    """Reads a file on the host beside a running module. It gets nothing where there is no connection to share."""
    ssh, host = _command(connection) if _is_openssh(connection) else ([], b"")

    def read() -> str:
        with suppress(OSError, subprocess.TimeoutExpired):
            if connection.transport == "local":
                return Path(path).read_text(errors="replace")
            if ssh:
                argv = [*ssh, host, b"cat", os.fsencode(path)]
                done = subprocess.run(
                    argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_INTERVAL, check=False
                )
                return done.stdout.decode(errors="replace")
        return ""

    return read


def _is_openssh(connection: Any) -> bool:
    return connection.transport == "ssh" and hasattr(connection, "_build_command")  # Mitogen says "ssh" too.


def _arguments(connection: Any) -> str:
    return " ".join(connection.get_option(name) or "" for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"))


def _command(connection: Any) -> tuple[list[bytes], bytes]:
    connection.host = connection.get_option("host") or connection.host
    program = connection.get_option("ssh_executable")
    argv = connection._build_command(program, "ssh")
    options = argv[argv.index(os.fsencode(program)) + 1 :]  # without sshpass
    return [os.fsencode(program), *_SHARED_ONLY, *options], os.fsencode(connection.host)


def _watch_shared(ssh: list[bytes], host: bytes, done: threading.Event) -> None:
    """A shared connection that an earlier task has opened keeps that task's options, and sends no keep-alives."""
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    while not done.wait(2 * _INTERVAL):
        try:
            subprocess.run([*ssh, host, b"true"], timeout=_INTERVAL * (_MISSES + 1), check=False, **quiet)
        except subprocess.TimeoutExpired:
            if not done.is_set():
                with suppress(subprocess.TimeoutExpired):
                    subprocess.run([*ssh, b"-O", b"exit", host], timeout=_INTERVAL, check=False, **quiet)
