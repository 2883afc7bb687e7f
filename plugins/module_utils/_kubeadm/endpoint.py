"""What is at a controlPlaneEndpoint before any cluster should be. Silence is normal."""

from __future__ import annotations

import http.client
import json
import socket
import ssl
from urllib.parse import urlsplit

from .._host import network

_TIMEOUT = 3


def describe(endpoint: str) -> dict[str, bool]:
    try:
        target = urlsplit(f"//{endpoint}")
        host, port = target.hostname, target.port or 6443
        addresses = {entry[4][0] for entry in socket.getaddrinfo(host, port)} if host else set()
    except (OSError, ValueError):
        addresses = set()
    return {
        "is_endpoint": bool(addresses.intersection(network.addresses())),
        "endpoint_answers": any(_answers_as_kubernetes(str(address), port) for address in addresses),
    }


def _answers_as_kubernetes(address: str, port: int) -> bool:
    """Unverified, as there is no CA yet. No credential is sent, and the answer can only stop us."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection(address, port, timeout=_TIMEOUT, context=context)
    try:
        connection.request("GET", "/version")
        answer = json.loads(connection.getresponse().read(65536))
    except (OSError, ValueError, http.client.HTTPException):
        return False
    finally:
        connection.close()
    # A server that admits nobody anonymous refuses with a Status.
    return isinstance(answer, dict) and ("gitVersion" in answer or answer.get("kind") == "Status")
