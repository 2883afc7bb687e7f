"""A snapshot over plain gRPC, with nothing installed. The gateway's JSON takes several times as long."""

from __future__ import annotations

import socket
from collections.abc import Generator, Iterator
from contextlib import contextmanager

from .._errors import Pending
from .._host import grpc
from .._protobuf import Message
from .rpc import SNAPSHOT
from .tls import Certificates
from .urls import split_url


def snapshot(url: str, certificates: Certificates | None, silence: float) -> Generator[bytes, None, bool]:
    """Its blocks. Returns False if it was turned down before the first, for a reason that we cannot read."""
    has_begun = False
    try:
        with _connected(url, certificates, silence) as connection:
            for reply in grpc.replies(connection, url, f"/etcdserverpb.{SNAPSHOT.grpc_name}", b""):
                has_begun = True
                yield Message(reply).blob(SNAPSHOT.reply["blob"][0])
    except socket.timeout as error:
        raise Pending(f"{url}: timed out") from error
    except OSError as error:
        if has_begun:
            raise Pending(f"{url}: the snapshot broke off ({error.strerror or error})") from error
    return has_begun


@contextmanager
def _connected(url: str, certificates: Certificates | None, timeout: float) -> Iterator[socket.socket]:
    scheme, host, port = split_url(url)
    with socket.create_connection((host.strip("[]"), port), timeout) as plain:
        if scheme == "http":
            yield plain
            return
        assert certificates
        context = certificates.load()  # Not the gateway's, which must not offer HTTP/2.
        context.set_alpn_protocols(["h2"])
        with context.wrap_socket(plain, server_hostname=host.strip("[]")) as secured:
            yield secured
