"""Where a controlPlaneEndpoint leads, and what is there before any cluster should be. Silence is normal."""

from __future__ import annotations

import http.client
import ipaddress
import json
import re
import socket
import ssl
from urllib.parse import urlsplit

from . import network
from .layout import API_PORT

_TIMEOUT = 3


def describe(endpoint: str) -> dict[str, bool]:
    addresses = addresses_of(endpoint)
    port = (addresses and urlsplit(f"//{endpoint}").port) or API_PORT
    return {
        "is_endpoint": bool(set(addresses).intersection(network.addresses())),
        "endpoint_answers": any(_answers_as_kubernetes(address, port) for address in addresses),
    }


def to_join_through(server: str, other_server: str, *, control_plane: bool) -> str:
    """The endpoint's own host cannot join through the endpoint."""
    return other_server if control_plane and _awaits_this_host(server.partition("//")[2]) else server


def _awaits_this_host(endpoint: str) -> bool:
    """Whether it leads here, where nothing answers yet. A load balancer on this host would answer."""
    here = network.addresses()
    leads_here = any(it in here or ipaddress.ip_address(it).is_loopback for it in addresses_of(endpoint))
    return leads_here and not describe(endpoint)["endpoint_answers"]


def why_unresolved(endpoint: str) -> str:
    """Empty if it resolves, and for what is no name with a port, of which kubeadm says what is wrong."""
    try:
        if re.fullmatch(r"[\w.-]+(:\d+)?", endpoint):
            _resolve(endpoint)
    except OSError as error:
        return (error.strerror or str(error)).lower()
    except ValueError:
        pass
    return ""


def addresses_of(endpoint: str) -> list[str]:
    try:
        return _resolve(endpoint)
    except (OSError, ValueError):
        return []


def _resolve(endpoint: str) -> list[str]:
    target = urlsplit(f"//{endpoint}")
    found = socket.getaddrinfo(target.hostname, target.port or API_PORT) if target.hostname else []
    return sorted({str(entry[4][0]) for entry in found})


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
