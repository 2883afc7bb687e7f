"""One unary gRPC call over a Unix socket: hosts have neither crictl nor a gRPC library."""

from __future__ import annotations

import socket
import struct
from typing import BinaryIO

from .._errors import Pending

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SIZE = 4
_WINDOW = 1 << 30
_MESSAGE_PREFIX = struct.Struct(">?I")


def call(socket_path: str, method: str, request: bytes, timeout: float) -> bytes:
    """The reply's message. A server that fails a call sends none, so its trailers need no decoding."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(timeout)
            connection.connect(socket_path)
            connection.sendall(_opening(method, request))
            with connection.makefile("rb") as incoming:
                body = _read_body(connection, incoming)
    except OSError as error:
        raise Pending(f"{socket_path} does not answer ({error.strerror or error})") from error
    if len(body) < _MESSAGE_PREFIX.size:
        raise Pending(f"{socket_path} answered {method.rpartition('/')[2]} with an error; its own log says which")
    return body[_MESSAGE_PREFIX.size :]


def _opening(method: str, request: bytes) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": method,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    block = b"".join(b"\0" + _literal(name) + _literal(value) for name, value in headers.items())
    return (
        _PREFACE
        # A window this wide spares us flow control.
        + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, _WINDOW))
        + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW))
        + _frame(_HEADERS, _END_HEADERS, 1, block)
        + _frame(_DATA, _END_STREAM, 1, _MESSAGE_PREFIX.pack(False, len(request)) + request)
    )


def _read_body(connection: socket.socket, incoming: BinaryIO) -> bytes:
    body = bytearray()
    while True:
        header = _read_exactly(incoming, 9)
        kind, flags = header[3], header[4]
        payload = _read_exactly(incoming, int.from_bytes(header[:3], "big"))
        if kind == _DATA:
            body += payload
        elif kind == _SETTINGS and not flags & _ACK:
            connection.sendall(_frame(_SETTINGS, _ACK, 0, b""))
        elif kind in (_RESET, _GO_AWAY):
            raise OSError("the call was cut off")
        if kind in (_DATA, _HEADERS) and flags & _END_STREAM:
            return bytes(body)


def _read_exactly(incoming: BinaryIO, size: int) -> bytes:
    data = incoming.read(size)
    if len(data) < size:
        raise OSError("the connection was closed")
    return data


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _literal(text: str) -> bytes:
    """An HPACK string of under 127 bytes."""
    return bytes([len(text)]) + text.encode()
