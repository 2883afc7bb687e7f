"""etcd's snapshots: its database, and then the SHA-256 of that. `etcdutl snapshot status` does not check the hash."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from .. import _progress
from .._errors import Failure, Pending
from .._waiting import Deadline, wait_for
from . import bolt
from .client import Client
from .cluster import Cluster
from .rpc import Interrupted

_HASH_SIZE, _SECTOR, _BLOCK = 32, 512, 1 << 20


class Damaged(Failure):
    """It is cut short, has changed, or never was a snapshot."""


@dataclass(frozen=True)
class Snapshot:
    revision: int
    size: int
    checksum: str  # the SHA-256 of all of it, as sha256sum prints it


def take(cluster: Cluster, file: IO[bytes], deadline: Deadline) -> Snapshot:
    """Write one from the file's position on. A stream that breaks off is begun anew, from another voter if need be."""
    start = file.tell()

    def receive(client: Client) -> tuple[int, str]:
        client.prove_quorum()  # A voter that is cut off would give its stale state with no complaint.
        file.seek(start)
        file.truncate()
        try:
            return _checked(_written(client.snapshot(), file, client.status().database_size))
        except Damaged as damage:
            raise Interrupted(f"{client.url}: {damage}") from damage
        except Pending as problem:
            raise Interrupted(str(problem)) from problem

    size, checksum = wait_for("a snapshot", lambda: cluster.ask(receive), deadline)
    file.flush()
    return Snapshot(revision_of(bolt.Database(file, start)), size, checksum)


def read(file: IO[bytes], start: int, size: int) -> Snapshot:
    """Check the one that lies in this part of the file."""
    file.seek(start)
    size, checksum = _checked(file.read(min(left, _BLOCK)) for left in range(size, 0, -_BLOCK))
    return Snapshot(revision_of(bolt.Database(file, start)), size, checksum)


def looks_like_one(head: bytes, size: int) -> bool:
    """A member's own database has no hash, and so fills its last sector."""
    return bolt.is_database(head) and size % _SECTOR == _HASH_SIZE


def have_the_same_content(one: IO[bytes], other: IO[bytes]) -> bool:
    """Their bytes differ even if nothing was written between them."""

    def content(file: IO[bytes]) -> Iterator[tuple[bytes, bolt.Item]]:
        database = bolt.Database(file)
        # From the end, where they soonest differ. `meta` has only the position in the log.
        buckets = (name for name in database.buckets if name != b"meta")
        return ((name, item) for name in buckets for item in database.items(name, backwards=True))

    return all(ours == theirs for ours, theirs in itertools.zip_longest(content(one), content(other)))


def _written(blocks: Iterable[bytes], file: IO[bytes], expected: int) -> Iterator[bytes]:
    received = 0
    for block in blocks:
        file.write(block)
        if received // _BLOCK != (received := received + len(block)) // _BLOCK:
            _progress.note(f"receiving etcd's snapshot: {received >> 20} of {expected >> 20} MB")
        yield block


def _checked(blocks: Iterable[bytes]) -> tuple[int, str]:
    """Their size and checksum."""
    digest, size, head, held_back = hashlib.sha256(), 0, b"", b""
    for block in blocks:
        size, head = size + len(block), head or block
        if len(block) >= _HASH_SIZE:
            digest.update(held_back)
            held_back = block
        else:
            held_back += block
    digest.update(held_back[:-_HASH_SIZE])
    if not looks_like_one(head, size):
        raise Damaged("the snapshot is cut short, or is none")
    if digest.digest() != held_back[-_HASH_SIZE:]:
        raise Damaged("the snapshot does not match the hash at its end")
    digest.update(held_back[-_HASH_SIZE:])
    return size, digest.hexdigest()


def revision_of(database: bolt.Database) -> int:
    """The last write's, unless that was a deletion which has been compacted away. A new cluster is at 1."""
    last, _ = next(database.items(b"key", backwards=True), (b"", b""))
    compacted = dict(database.items(b"meta")).get(b"scheduledCompactRev", b"")
    return max(1, *(int.from_bytes(it[:8], "big") for it in (last, compacted)))
