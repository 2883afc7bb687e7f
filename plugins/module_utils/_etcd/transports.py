"""Chooses how to talk to each endpoint."""

from __future__ import annotations

from collections.abc import Iterator

from . import streaming
from .channel import Channel
from .gateway import Gateway, NoGateway
from .handshake import naming_faults
from .rpc import STATUS, HungUp, Json, Method, Transport, Unusable
from .tls import Certificates

CHOICES = ("auto", "gateway", "etcd3")


class Transports:
    """A Transport that settles on the gateway or on gRPC for each endpoint, by a probe that changes nothing."""

    def __init__(self, choice: str, certificates: Certificates | None) -> None:
        self._certificates = certificates
        # Loading names a bad file at once, which gRPC would not.
        self._gateway = Gateway(certificates.load() if certificates else None)
        self._fixed: Transport | None = None
        if choice != "auto":
            self._fixed = self._gateway if choice == "gateway" else Channel(certificates)
        self._chosen: dict[str, Transport] = {}

    def call(self, url: str, method: Method, request: Json, timeout: float) -> Json:
        if url.startswith("https:") and not self._certificates:
            raise Unusable(f"{url}: it needs ca_cert, client_cert and client_key")
        if method is not STATUS:  # which is the first request to any endpoint, and the next after a failure
            return self._call(url, method, request, timeout)
        with naming_faults(url, self._certificates, timeout):
            return self._call(url, method, request, timeout)

    def snapshot(self, url: str, silence: float) -> Iterator[bytes]:
        if self._fixed:
            yield from self._fixed.snapshot(url, silence)
        elif not (yield from streaming.snapshot(url, self._certificates, silence)):
            # This gets through a proxy that has no HTTP/2, or else can tell what etcd has against it.
            yield from self._chosen[url].snapshot(url, silence)

    def page(self, url: str, path: str, timeout: float) -> str:
        # etcd serves these over HTTP alone, and also where its gateway is off.
        return self._gateway.page(url, path, timeout)

    def _call(self, url: str, method: Method, request: Json, timeout: float) -> Json:
        if not self._fixed and url not in self._chosen:
            self._chosen[url], status = self._probe(url, timeout)
            if method is STATUS:
                return status
        return (self._fixed or self._chosen[url]).call(url, method, request, timeout)

    def _probe(self, url: str, timeout: float) -> tuple[Transport, Json]:
        try:
            return self._gateway, self._gateway.call(url, STATUS, {}, timeout)
        except (NoGateway, HungUp) as problem:
            try:
                channel = Channel(self._certificates)
            except Unusable as missing:
                raise type(problem)(f"{problem}, and {missing}") from problem
        return channel, channel.call(url, STATUS, {}, timeout)
