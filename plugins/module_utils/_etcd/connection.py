"""From the connection options to a Cluster. Nothing is sent until the cluster is asked something."""

from __future__ import annotations

from collections.abc import Sequence

from .._errors import Failure
from .cluster import Cluster
from .local import find_local_etcd
from .tls import Certificates
from .transports import Transports
from .urls import CLIENT_PORT, normalise_url


def connect(
    endpoints: Sequence[str] | None = None, certificates: Certificates | None = None, transport: str = "auto"
) -> Cluster:
    """What is left out is taken from this host's own etcd."""
    if endpoints is None:
        local = find_local_etcd()
        return Cluster(Transports(transport, certificates or local.certificates), [local.endpoint], local.guesses)

    urls = [normalise_url(url, CLIENT_PORT) for url in endpoints]
    if not urls:
        raise Failure("endpoints is empty. List a voter's client URL, or leave it out to use this host's own etcd.")
    if not certificates and any(url.startswith("https:") for url in urls):
        certificates = find_local_etcd().certificates
    return Cluster(Transports(transport, certificates), urls)


def connect_local() -> Cluster:
    return connect()
