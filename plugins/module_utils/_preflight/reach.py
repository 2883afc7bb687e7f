"""Whether this host reaches the cluster."""

from __future__ import annotations

import base64
import socket
import ssl
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from . import dialing

# A load balancer takes a while to notice a back end that is dead.
_TRIES = 4


def of_members(peer_urls: Sequence[str], client_urls: Sequence[str]) -> Iterator[str]:
    urls = [(kind, urlsplit(url)) for kind, urls in (("peer", peer_urls), ("client", client_urls)) for url in urls]
    calls = [{"kind": kind, "address": url.hostname, "port": url.port} for kind, url in urls]
    for call in dialing.dial_all(calls):
        yield (
            f"It cannot reach etcd's {call['kind']} port {call['port']} on {call['address']} ({call['error']})."
            " Open that port from this host to the control planes."
        )


def of_endpoint(server: str, authority_data: str) -> Iterator[str]:
    url = urlsplit(server)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=base64.b64decode(authority_data).decode())
    for _ in range(_TRIES):
        try:
            connection = socket.create_connection((url.hostname, url.port or 443), dialing.TIMEOUT)
        except OSError as error:
            yield (
                f"It cannot reach the cluster's endpoint {url.netloc} ({dialing.in_words(error)})."
                " Check that the endpoint resolves and is up, and open its port from this host."
            )
            return
        with connection:
            address = connection.getpeername()[0]
            try:
                context.wrap_socket(connection, server_hostname=url.hostname).close()
            except OSError as error:
                trouble = getattr(error, "verify_message", "") or dialing.in_words(error)
            else:
                return
    yield (
        f"The endpoint {url.netloc} leads it to {address}, which does not answer as the cluster's API server"
        f" ({trouble}). Check /etc/hosts, DNS and the load balancer."
    )
