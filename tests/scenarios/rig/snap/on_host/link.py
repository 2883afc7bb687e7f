"""Calls to a k8sd: one line of JSON each way."""

import json
import socket
from pathlib import Path

SNAP, COMMON = Path("/snap/k8s/current"), Path("/var/snap/k8s/common")
STATE = COMMON / "var/lib/k8sd/state"
SOCKET, PORT = STATE / "control.socket", 6400


class Error(Exception):
    pass


def call(host, method, /, **arguments):
    """With no host, to the local one."""
    try:
        with socket.create_connection((host, PORT), 3) if host else socket.socket(socket.AF_UNIX) as link:
            if not host:
                link.connect(str(SOCKET))
            link.settimeout(None)
            link.sendall(json.dumps([method, arguments]).encode() + b"\n")
            error, result = json.loads(link.makefile().readline())
    except (OSError, ValueError) as failure:
        raise Error(f"k8sd did not answer: {failure}") from failure
    if error:
        raise Error(error)
    return result
