"""Whether the host's controller manager and scheduler are healthy."""

from __future__ import annotations

import http.client
import re
import ssl
from contextlib import closing
from typing import Callable

from . import layout

PORTS = {"kube-controller-manager": layout.CONTROLLER_MANAGER_PORT, "kube-scheduler": layout.SCHEDULER_PORT}

_TIMEOUT = 3
_LOOPBACK_FOR = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


def problem_of(name: str, flag: Callable[[str, str], str]) -> str:
    """As the kubelet asks: unverified, since it signs its own certificate. No credential is sent."""
    address = flag(name, "bind-address")
    address, port = _LOOPBACK_FOR.get(address, address), flag(name, "secure-port") or PORTS[name]
    if not str(port).isdigit() or not int(port):
        return ""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with closing(http.client.HTTPSConnection(address, int(port), timeout=_TIMEOUT, context=context)) as connection:
            connection.request("GET", "/healthz")
            response = connection.getresponse()
            checks = re.findall(r"\[-\](\S+) failed", response.read(65536).decode(errors="replace"))
    except (OSError, ValueError, OverflowError, http.client.HTTPException) as error:
        return f"it does not answer on port {port} of {address} ({getattr(error, 'strerror', None) or error})"
    return f"its health checks fail: {', '.join(checks) or response.reason}" if response.status >= 500 else ""
