"""Listen on ports that nothing uses yet, so that other hosts can try whether they reach them.

The listener outlives its module. It answers with its name, and ends when the file of that name is deleted.
The file holds its process ID, by which it can be told whether it still runs.
"""

from __future__ import annotations

import errno
import os
import secrets
import select
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

FOLDER = Path("/run/cleanjoin-listeners")
_TICK = 0.05


def start(ports: Sequence[int], seconds: float) -> str:
    """Returns its name. `seconds` ends it should its run be cancelled. It forks, so there must be no other thread."""
    sockets = [_bound(port) for port in ports]
    for each in sockets:
        each.listen(64)
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    marker = FOLDER / secrets.token_hex(8)
    marker.touch()
    child = os.fork()
    if not child:
        try:
            _detach(keep=[each.fileno() for each in sockets])
            _serve(sockets, marker, seconds)
        finally:
            os._exit(0)
    marker.write_text(str(child))
    for each in sockets:
        each.close()
    return marker.name


def end_all() -> None:
    markers = list(FOLDER.glob("*"))
    for marker in markers:
        marker.unlink(missing_ok=True)
    if markers:
        time.sleep(10 * _TICK)


def is_in_use(port: int) -> bool:
    try:
        _bound(port).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return True
    return False


def _bound(port: int) -> socket.socket:
    """On every address. It does not listen yet, so no load balancer's health check can take it for a server."""
    is_dual = socket.has_dualstack_ipv6()
    bound = socket.socket(socket.AF_INET6 if is_dual else socket.AF_INET)
    try:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if is_dual:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        bound.bind(("", port))
    except OSError:
        bound.close()
        raise
    return bound


def _detach(keep: Sequence[int]) -> None:
    """Ansible waits for the module's output to close, and a lock lasts as long as its descriptor."""
    os.setsid()
    os.chdir("/")
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))).difference(keep):
        with suppress(OSError):
            os.close(descriptor)


def _serve(sockets: Sequence[socket.socket], marker: Path, seconds: float) -> None:
    end = time.monotonic() + seconds
    while marker.exists() and time.monotonic() < end:
        for ready in select.select(sockets, [], [], _TICK)[0]:
            ready.setblocking(False)
            with suppress(OSError), ready.accept()[0] as caller:
                caller.sendall(marker.name.encode())
    marker.unlink(missing_ok=True)
