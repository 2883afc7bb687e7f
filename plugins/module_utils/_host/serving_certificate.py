"""Which certificate a server on this host shows."""

from __future__ import annotations

import socket
import ssl
from pathlib import Path
from urllib.parse import urlsplit

from .._errors import Pending
from . import certificates

_TIMEOUT = 3


def require(url: str, file: Path) -> None:
    """It must be the very one in the file, which is stricter than any CA. etcd wants one back, and takes its own."""
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), urlsplit(url)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        context.load_cert_chain(file, file.with_suffix(".key"), password="")
        with socket.create_connection((server.hostname, server.port or 443), _TIMEOUT) as link:
            shown = context.wrap_socket(link).getpeercert(binary_form=True) or b""
    except OSError as error:
        raise Pending(f"there is no handshake with {url}: {error}") from error
    if certificates.parse(ssl.DER_cert_to_PEM_cert(shown)) != certificates.read(file)[:1]:
        raise Pending(f"{url} shows another certificate than {file}")
