"""Whether this host reaches the cluster."""

from __future__ import annotations

import base64
import http.client
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing
from urllib.parse import SplitResult, unquote, urlsplit

from .._errors import Failure, Pending
from .._waiting import Deadline, wait_for
from . import dialing

# A load balancer takes a while to notice a back end that is dead.
PATIENCE = 8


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
    try:
        wait_for("the cluster's endpoint", lambda: _try_endpoint(url, context), Deadline(PATIENCE))
    except Failure as failure:
        yield str(failure.__cause__)


def is_relayed(proxy: str, destination: str) -> bool:
    """Whether the proxy connects to it. One that does not speak plain HTTP gets the benefit of the doubt."""
    try:
        destination += "" if urlsplit(f"//{destination}").port else ":443"
        url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if url.scheme != "http":
            return True
        login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
        with closing(http.client.HTTPConnection(url.hostname or "", url.port, dialing.TIMEOUT)) as connection:
            headers = {"Host": destination, **({"Proxy-Authorization": f"Basic {login}"} if url.username else {})}
            connection.request("CONNECT", destination, headers=headers)
            return connection.getresponse().status == 200
    except (OSError, ValueError, http.client.HTTPException):
        return False


def _try_endpoint(url: SplitResult, context: ssl.SSLContext) -> None:
    try:
        connection = socket.create_connection((url.hostname, url.port or 443), dialing.TIMEOUT)
    except OSError as error:
        raise Pending(
            f"It cannot reach the cluster's endpoint {url.netloc} ({dialing.in_words(error)})."
            " Check that the endpoint resolves and is up, and open its port from this host."
        ) from error
    with connection:
        try:
            context.wrap_socket(connection, server_hostname=url.hostname).close()
        except OSError as error:
            trouble = getattr(error, "verify_message", "") or dialing.in_words(error)
            raise Pending(
                f"The endpoint {url.netloc} leads it to something other than the cluster's API server ({trouble})."
                " Check /etc/hosts, DNS and the load balancer."
            ) from error
