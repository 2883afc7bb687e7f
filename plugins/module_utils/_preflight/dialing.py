"""Try whether this host reaches a port."""

from __future__ import annotations

import socket
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Enough for a lost SYN to be sent again.
TIMEOUT = 2.5
# A host that has accepted the call may be too busy to answer at once.
_ANSWER_TIMEOUT = 10
_AT_ONCE = 100


def dial(address: str, port: int, name: str = "") -> str:
    """What went wrong, if anything. With a `name`, our listener of that name must answer."""
    try:
        with socket.create_connection((address, port), TIMEOUT) as connection:
            connection.settimeout(_ANSWER_TIMEOUT)
            is_right = not name or connection.recv(len(name), socket.MSG_WAITALL) == name.encode()
    except OSError as error:
        return in_words(error)
    return "" if is_right else "something else answers"


def dial_all(calls: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The calls that have failed, each with its `error`."""
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        errors = pool.map(lambda call: dial(call["address"], call["port"], call.get("name", "")), calls)
        return [{**call, "error": error} for call, error in zip(calls, errors) if error]


def closed_kubelet_port(callers: str, port: int, address: str) -> str:
    return (
        f"{callers} cannot reach the kubelet's port {port} on {address}."
        " Open it, or `kubectl logs` and `kubectl exec` will fail."
    )


def in_words(error: OSError) -> str:
    return "no answer" if isinstance(error, socket.timeout) else (error.strerror or str(error)).lower()
