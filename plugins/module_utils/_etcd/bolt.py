"""Read the database in a snapshot, with no etcd. It is bbolt's file: buckets, each a B+ tree of pages."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from typing import IO

_MAGIC = 0xED0CDAED
_PAGE = struct.Struct("=8xHHI")  # its kind, its number of elements, and the pages over which it goes on
# The magic number, the size of a page, the page that lists the buckets, and the transaction's number
_META = struct.Struct("=16xI4xI4xQ24xQ")
_BRANCH = struct.Struct("=8xQ")  # the child's page
_LEAF = struct.Struct("=4xIII")  # the distance to its key, and the sizes of that and of the value after it
_BUCKET = struct.Struct("=Q8x")  # its root page, or 0 if that follows here
_IS_BRANCH = 1

Item = tuple[bytes, bytes]


def is_database(head: bytes) -> bool:
    return len(head) >= _META.size and _META.unpack_from(head)[0] == _MAGIC


class Database:
    """It begins at `start` in the file, and its hash must have been checked. Nothing may write to it meanwhile."""

    def __init__(self, file: IO[bytes], start: int = 0) -> None:
        self._descriptor, self._start = file.fileno(), start
        self._page_size: int = _META.unpack(os.pread(self._descriptor, _META.size, start))[1]
        metas = (_META.unpack(os.pread(self._descriptor, _META.size, start + it)) for it in (0, self._page_size))
        _, _, root, _ = max(metas, key=lambda meta: meta[3])
        self.buckets = dict(self._walk(self._page(root), backwards=False))

    def items(self, bucket: bytes, *, backwards: bool = False) -> Iterator[Item]:
        """In the order of their keys."""
        if header := self.buckets.get(bucket):
            [root] = _BUCKET.unpack_from(header)
            yield from self._walk(self._page(root) if root else header[_BUCKET.size :], backwards)

    def _walk(self, page: bytes, backwards: bool) -> Iterator[Item]:
        kind, count, _ = _PAGE.unpack_from(page)
        positions = range(_PAGE.size, _PAGE.size + count * _LEAF.size, _LEAF.size)
        for position in reversed(positions) if backwards else positions:
            if kind == _IS_BRANCH:
                yield from self._walk(self._page(*_BRANCH.unpack_from(page, position)), backwards)
            else:
                distance, key_size, value_size = _LEAF.unpack_from(page, position)
                value = position + distance + key_size
                yield page[position + distance : value], page[value : value + value_size]

    def _page(self, number: int) -> bytes:
        position = self._start + number * self._page_size
        page = os.pread(self._descriptor, self._page_size, position)
        further = _PAGE.unpack_from(page)[2]
        return os.pread(self._descriptor, (1 + further) * self._page_size, position) if further else page
