"""Just enough of the protobuf wire format for the few etcd and CRI messages that we use."""

from __future__ import annotations

from typing import Union

from ._errors import Failure

Value = Union[int, str, bytes]

_VARINT, _FIXED64, _LENGTH, _FIXED32 = 0, 1, 2, 5


def encode(*fields: tuple[int, Value]) -> bytes:
    """Encode (field number, value) pairs. A nested message is given as its bytes."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3 | _VARINT) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | _LENGTH) + varint(len(data)) + data
    return encoded


class Message:
    """A decoded message. A field that is absent has its type's zero value."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._blobs: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            tag, position = _read_varint(data, position)
            number, kind = tag >> 3, tag & 7
            if kind == _VARINT:
                self._numbers[number], position = _read_varint(data, position)
                continue
            if kind == _LENGTH:
                size, position = _read_varint(data, position)
            elif kind in (_FIXED64, _FIXED32):
                size = 8 if kind == _FIXED64 else 4
            else:
                raise Failure(f"A protobuf message has the unknown wire type {kind}.")
            if position + size > len(data):
                raise Failure("A protobuf message is cut short.")
            self._blobs.setdefault(number, []).append(data[position : position + size])
            position += size

    def integer(self, number: int) -> int:
        return self._numbers.get(number, 0)

    def blob(self, number: int) -> bytes:
        return self._blobs.get(number, [b""])[-1]

    def text(self, number: int) -> str:
        return self.blob(number).decode()

    def texts(self, number: int) -> list[str]:
        return [blob.decode() for blob in self._blobs.get(number, [])]

    def message(self, number: int) -> Message:
        return Message(self.blob(number))

    def messages(self, number: int) -> list[Message]:
        return [Message(blob) for blob in self._blobs.get(number, [])]


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise Failure("A protobuf message is cut short.")
