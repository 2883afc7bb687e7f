"""The transport for a kubeconfig as kubeadm writes it: plain HTTPS, with no kubectl to start for each request."""

from __future__ import annotations

import base64
import http.client
import re
import ssl
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from .._errors import Failure, Pending
from .transport import Rejection, timeout_for

_PARTS = ("certificate-authority", "client-certificate", "client-key")


class Direct:
    def __init__(self, server: str, context: ssl.SSLContext, timeout: float, token: str = "") -> None:
        self._server = urlsplit(server)
        self._context = context
        self._timeout = timeout
        self._headers = {"Accept": "application/json, */*", "Content-Type": "application/json"}
        self._headers.update({"Authorization": f"Bearer {token}"} if token else {})

    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        timeout = timeout_for(method, self._timeout)
        try:
            connection = http.client.HTTPSConnection(self._server.netloc, timeout=timeout, context=self._context)
            with closing(connection):
                connection.request(method, self._server.path.rstrip("/") + path, body, self._headers)
                response = connection.getresponse()
                answer = response.read()
        except ssl.SSLCertVerificationError as error:
            raise Failure(f"The API server's certificate cannot be verified: {error.verify_message}") from error
        except (OSError, http.client.HTTPException) as error:
            raise Pending(f"The API server did not answer: {error}") from error
        if not 200 <= response.status < 300:
            raise Rejection.of(response.status, answer)
        return answer


def context_of(kubeconfig: str) -> ssl.SSLContext | None:
    """None unless the file has just one CA, certificate and key. Anything else is for kubectl to understand."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        text = Path(kubeconfig).read_text()
        authority, certificate, key = (pem_of(text, part) for part in _PARTS)
        context.load_verify_locations(cadata=authority)
        # OpenSSL wants a path. This file has no name, and lies in memory.
        with tempfile.TemporaryFile("w", dir="/run") as pair:
            print(certificate, key, sep="\n", file=pair, flush=True)
            context.load_cert_chain(f"/proc/self/fd/{pair.fileno()}", password="")
    except (OSError, ValueError):
        return None
    return context


def pem_of(kubeconfig: str, part: str) -> str:
    """Raises ValueError unless it has just one."""
    [(data, path)] = re.findall(rf"^ +{part}(?:-data: (\S+)|: (\S+))$", kubeconfig, re.MULTILINE)
    if path and not path.startswith("/"):
        raise ValueError("not as kubeadm writes it")
    return Path(path).read_text() if path else base64.b64decode(data).decode()
