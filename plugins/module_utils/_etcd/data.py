"""What lies in a data folder. Whose it is, is read from the write-ahead log, so etcd need not run."""

from __future__ import annotations

import fcntl
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import Failure
from .._protobuf import Message
from . import bolt

_METADATA = 1
_LONGEST_HEADER = 4096


@dataclass(frozen=True)
class Owner:
    member_id: str
    cluster_id: str


def logs(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("member/wal/*.wal"))


def database_size(folder: str) -> int:
    """With a snapshot that is being received."""
    size = 0
    for file in Path(folder).glob("member/snap/*"):
        with suppress(OSError):
            size += file.stat().st_size
    return size


def is_open(folder: str) -> bool:
    """etcd holds a lock on its database."""
    try:
        with open(f"{folder}/member/snap/db", "rb") as database:
            fcntl.flock(database, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def owner_of(folder: str) -> Owner | None:
    for log in logs(folder):
        with suppress(OSError, Failure, struct.error), log.open("rb") as file:
            return _owner_in(file.read(_LONGEST_HEADER))
    return None


def _owner_in(head: bytes) -> Owner:
    """A log begins with a checksum and then the metadata. Each frame's first word has its length and padding."""
    position = 0
    for _ in range(2):
        [word] = struct.unpack_from("<Q", head, position)
        length, padding = word & (1 << 56) - 1, word >> 56 & 7 if word >> 63 else 0
        record = Message(head[position + 8 : position + 8 + length])
        position += 8 + length + padding
    if record.integer(1) != _METADATA:
        raise Failure("The log has no metadata.")
    return Owner(f"{record.message(3).integer(1):x}", f"{record.message(3).integer(2):x}")


def cluster_version(folder: str) -> str:
    """As a member that does not run has last stored it. Empty if that cannot be read."""
    with suppress(OSError, struct.error), Path(folder, "member/snap/db").open("rb") as file:
        return dict(bolt.Database(file).items(b"cluster")).get(b"clusterVersion", b"").decode(errors="replace")
    return ""
