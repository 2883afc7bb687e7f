"""Faulty connections on loopback: to the client port of an etcd, and to its peer port."""

from __future__ import annotations

import asyncio
import math
import ssl
import threading
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from typing import Self
from urllib.parse import urlsplit

from tests.support.etcd_pki import Pki

# How each request shows in the bytes that a client sends: its gateway path, or its gRPC method.
_SIGNS = {
    "add": (b"/member/add", b"/MemberAdd"),
    "promote": (b"/member/promote", b"/MemberPromote"),
    "remove": (b"/member/remove", b"/MemberRemove"),
    "move": (b"/transfer-leadership", b"/MoveLeader"),
    "txn": (b"/kv/txn", b"/Txn"),
    "range": (b"/kv/range", b"/Range"),
    "list": (b"/member/list", b"/MemberList"),
    "status": (b"/maintenance/status", b"/Status"),
}


class _Listener(ABC):
    """Serves in a thread of its own while its context lasts."""

    def __init__(self, listen_url: str, target_url: str, tls: ssl.SSLContext | None = None) -> None:
        self._listen, self._target, self._tls = urlsplit(listen_url), urlsplit(target_url), tls
        self._stop = asyncio.Event()
        self._listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        assert self._listening.wait(60)
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        tasks = []  # asyncio itself holds them only weakly

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.append(asyncio.create_task(self._relay(reader, writer)))

        server = await asyncio.start_server(accept, self._listen.hostname, self._listen.port, ssl=self._tls)
        self._listening.set()
        await self._stop.wait()
        server.close()

    @abstractmethod
    async def _relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None: ...


class Cable(_Listener):
    """Carries TCP, slowly if told so, until it is cut. From then on, all bytes vanish."""

    is_cut = False
    bytes_per_second: float | None = None  # for each connection
    # A connection that has carried this much loses the rest, as if only small packets got through.
    stalls_after: float = math.inf
    carried = 0

    async def _relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        async def carry(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            total = 0
            with closing(sink), suppress(OSError):
                while data := await source.read(65536):
                    total += len(data)
                    if not self.is_cut and total <= self.stalls_after:
                        sink.write(data)
                        self.carried += len(data)
                    if self.bytes_per_second:
                        await asyncio.sleep(len(data) / self.bytes_per_second)

        with closing(to_client), suppress(OSError):
            from_etcd, to_etcd = await asyncio.open_connection(self._target.hostname, self._target.port)
            await asyncio.gather(carry(from_client, to_etcd), carry(from_etcd, to_client))


class Relay(_Listener):
    """Stands between a client and etcd, and can lose one reply or hold back one request, on either transport."""

    def __init__(self, listen_url: str, target_url: str, pki: Pki) -> None:
        self._pki = pki
        super().__init__(listen_url, target_url, self._context(ssl.PROTOCOL_TLS_SERVER, "h2"))
        self.seen: list[str] = []
        self.dropped: list[str] = []
        self.delivered_late: list[str] = []
        self.loses: str | None = None  # It hangs up on every such request, and delivers none.
        self._to_drop: str | None = None
        self._to_hold: str | None = None
        self._release = asyncio.Event()
        self._late_delivery = asyncio.Event()
        self._held: str | None = None

    def drop_reply_to(self, request: str) -> None:
        """When etcd next reports success for this request, hang up on the client instead."""
        self._to_drop = request

    def hold_back(self, request: str) -> None:
        """Hang up on the next such request, and deliver it only just ahead of the client's second try."""
        self._to_hold, self._release, self._late_delivery = request, asyncio.Event(), asyncio.Event()

    def _context(self, side: ssl._SSLMethod, protocol: str) -> ssl.SSLContext:
        context = ssl.SSLContext(side)
        context.load_verify_locations(self._pki.ca_cert)
        context.load_cert_chain(self._pki.server_cert, self._pki.server_key)
        context.set_alpn_protocols([protocol])
        return context

    async def _relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        protocol = to_client.get_extra_info("ssl_object").selected_alpn_protocol() or "http/1.1"
        request: str | None = None
        holding = False

        async def upstream() -> None:
            nonlocal request, holding
            while data := await from_client.read(65536):
                if not request and (request := _request_in(data)):
                    self.seen.append(request)
                    if request == self.loses:
                        to_client.transport.abort()
                        break
                    if request == self._to_hold:
                        holding, self._held, self._to_hold = True, request, None
                        while not _completes_request(protocol, data):
                            data += await from_client.read(65536)
                        to_client.transport.abort()
                        await self._release.wait()
                    elif request == self._held:
                        self._release.set()
                        await self._late_delivery.wait()
                to_etcd.write(data)
            if not holding:
                to_etcd.close()

        async def downstream() -> None:
            received = b""
            while data := await from_etcd.read(65536):
                received += data
                if request and _reports_success(protocol, received):
                    if holding:
                        self.delivered_late.append(request)
                        self._late_delivery.set()
                        return
                    if request == self._to_drop:
                        self._to_drop = None
                        self.dropped.append(request)
                        to_client.transport.abort()
                        return
                if not holding:
                    to_client.write(data)

        with closing(to_client), suppress(OSError):
            context = self._context(ssl.PROTOCOL_TLS_CLIENT, protocol)
            from_etcd, to_etcd = await asyncio.open_connection(self._target.hostname, self._target.port, ssl=context)
            sending = asyncio.create_task(upstream())
            try:
                await downstream()
            finally:
                sending.cancel()
                to_etcd.transport.abort()


def _request_in(data: bytes) -> str | None:
    return next((name for name, signs in _SIGNS.items() if any(sign in data for sign in signs)), None)


def _completes_request(protocol: str, data: bytes) -> bool:
    # gRPC writes a small request at once; http.client writes the body after the head.
    return protocol == "h2" or data.endswith(b"}")


def _reports_success(protocol: str, received: bytes) -> bool:
    if protocol != "h2":
        return received.startswith(b"HTTP/1.1 200")
    # gRPC reports an error in headers alone, so a DATA frame (type 0) means success.
    position = 0
    while position + 9 <= len(received):
        if received[position + 3] == 0:
            return True
        position += 9 + int.from_bytes(received[position : position + 3])
    return False
