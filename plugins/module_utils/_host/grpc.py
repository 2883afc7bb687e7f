"""One gRPC call on a connection of its own: hosts have neither crictl nor a gRPC library.

Headers and trailers are not decoded, as that takes HPACK's tables. A call that fails just lacks its replies.
"""

from __future__ import annotations

import socket
import struct
import time
from collections.abc import Iterator
from typing import BinaryIO

from .._errors import Pending
from .._protobuf import varint

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_END_STREAM = _ACK = 1
_END_HEADERS, _PADDED = 4, 8
_INITIAL_WINDOW_SIZE, _MAX_FRAME_SIZE = 4, 5
_CONNECTION, _CALL = 0, 1  # the streams
_WINDOW, _LARGEST_FRAME = 1 << 24, 1 << 20
_MESSAGE_PREFIX = struct.Struct(">?I")


def call(socket_path: str, method: str, request: bytes, timeout: float) -> bytes:
    """The one reply, from a Unix socket."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(socket_path)
            found = [*replies(connection, "http://localhost", method, request)]
    except OSError as error:
        raise Pending(f"{socket_path} does not answer ({error.strerror or error})") from error
    if not found:
        raise Pending(f"{socket_path} answered {method.rpartition('/')[2]} with an error; its own log says which")
    return found[0]


def replies(connection: socket.socket, origin: str, method: str, request: bytes) -> Iterator[bytes]:
    """As they arrive. Raises OSError, also when none has come for as long as the connection's timeout."""
    connection.sendall(_opening(origin, method, request))
    received = bytearray()
    with connection.makefile("rb") as incoming:
        for data in _body(connection, incoming):
            received += data
            while len(received) >= (start := _MESSAGE_PREFIX.size):
                if len(received) < (end := start + _MESSAGE_PREFIX.unpack_from(received)[1]):
                    break
                yield bytes(received[start:end])
                del received[:end]


def _opening(origin: str, method: str, request: bytes) -> bytes:
    scheme, _, authority = origin.partition("://")
    headers = {
        ":method": "POST",
        ":scheme": scheme,
        ":path": method,
        ":authority": authority,
        "content-type": "application/grpc",
        "te": "trailers",
    }
    block = b"".join(b"\0" + _literal(name) + _literal(value) for name, value in headers.items())
    settings = struct.pack(">HIHI", _INITIAL_WINDOW_SIZE, _WINDOW, _MAX_FRAME_SIZE, _LARGEST_FRAME)
    return (
        _PREFACE
        + _frame(_SETTINGS, 0, _CONNECTION, settings)
        + _widening(_CONNECTION, _WINDOW)
        + _frame(_HEADERS, _END_HEADERS, _CALL, block)
        + _frame(_DATA, _END_STREAM, _CALL, _MESSAGE_PREFIX.pack(False, len(request)) + request)
    )


def _body(connection: socket.socket, incoming: BinaryIO) -> Iterator[bytes]:
    used, heard, timeout = 0, time.monotonic(), connection.gettimeout()
    while True:
        kind, flags, payload = _read_frame(incoming)
        if kind == _DATA:
            yield payload[1 : len(payload) - payload[0]] if flags & _PADDED else payload
            used, heard = used + len(payload), time.monotonic()
        if kind in (_DATA, _HEADERS) and flags & _END_STREAM:
            return
        if kind in (_SETTINGS, _PING) and not flags & _ACK:
            connection.sendall(_frame(kind, _ACK, _CONNECTION, payload if kind == _PING else b""))
        # A server that goes away names the last call that it will still finish.
        elif kind == _RESET or (kind == _GO_AWAY and int.from_bytes(payload[:4], "big") < _CALL):
            raise OSError("the call was cut off")
        if used >= _WINDOW // 2:
            connection.sendall(_widening(_CONNECTION, used) + _widening(_CALL, used))
            used = 0
        if timeout and time.monotonic() - heard > timeout:  # Pings alone would keep the socket from noticing.
            raise socket.timeout("timed out")


def _read_frame(incoming: BinaryIO) -> tuple[int, int, bytes]:
    header = _read_exactly(incoming, 9)
    if (size := int.from_bytes(header[:3], "big")) > _LARGEST_FRAME:  # as any text would be
        raise OSError("the answer is not HTTP/2")
    return header[3], header[4], _read_exactly(incoming, size)


def _read_exactly(incoming: BinaryIO, size: int) -> bytes:
    data = incoming.read(size)
    if len(data) < size:
        raise OSError("the connection was closed")
    return data


def _widening(stream: int, size: int) -> bytes:
    return _frame(_WINDOW_UPDATE, 0, stream, struct.pack(">I", size))


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _literal(text: str) -> bytes:
    """An HPACK string. From 127 on, its length goes on in further bytes, as a number of protobuf does."""
    size = len(data := text.encode())
    return (bytes([size]) if size < 127 else b"\x7f" + varint(size - 127)) + data
