"""Write, move and delete files so that a power cut, a mount or a symlink does no harm."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import itertools
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from .._errors import Failure, Pending
from .._waiting import Deadline, wait_for
from .mounts import mounts_within


@contextlib.contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        _name_the_disk(error, path)
        raise


def _name_the_disk(error: BaseException | None, path: Path) -> None:
    """The error of a write has no path, and so would not say which disk is full or failing."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
        error.filename = error.filename or str(path)


def write_atomically(path: Path, text: str, mode: int = 0o600) -> None:
    draft = path.with_name(f".{path.name}.draft")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, mode)
    try:
        with writing_to(path), open(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
    draft.replace(path)
    flush(path.parent)


class Draft:
    """A large file for its owner alone, which gets its name only when it is whole.

    One process has it at a time. What a killed one has left, the next takes over.
    """

    def __init__(self, dest: Path, deadline: Deadline) -> None:
        self.path, self._dest, self._is_kept = dest.with_name(f".{dest.name}.draft"), dest, False
        self.file = wait_for(f"another run to finish {dest}", self._open, deadline)

    def __enter__(self) -> Draft:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        _name_the_disk(error, self._dest)
        if not self._is_kept:
            self.path.unlink()
        with contextlib.suppress(OSError):  # On a full disk it fails again, and would hide the first error.
            self.file.close()

    def to_disk(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def keep(self, dest: Path | None = None) -> None:
        self.to_disk()
        self.path.replace(dest or self._dest)
        self._is_kept = True
        flush(self._dest.parent)

    def _open(self) -> IO[bytes]:
        with contextlib.suppress(FileNotFoundError), _locked(self.path, os.O_WRONLY | os.O_NONBLOCK):
            self.path.unlink()  # Someone else may have made it, and be able to read it.
        with contextlib.suppress(FileExistsError):
            return _locked(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        raise Pending("it has just begun")


def _locked(path: Path, flags: int) -> IO[bytes]:
    file = os.fdopen(os.open(path, flags | os.O_NOFOLLOW, 0o600), "r+b", buffering=1 << 20)
    with contextlib.suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.lstat()):  # Its last holder may have renamed it.
            return file
    file.close()
    raise Pending("it is still writing")


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with writing_to(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def flush_folders(top: Path) -> None:
    """Write to the disk which names there are, in `top`, below it and above it."""
    for folder in (*(Path(inner) for inner, _, _ in os.walk(top)), *top.parents):
        flush(folder)


def free_space(path: Path) -> int:
    """On the disk on which it lies, or would."""
    return shutil.disk_usage(next(it for it in (path, *path.parents) if it.exists())).free


def mirrored(path: str, folder: Path) -> Path:
    """Where the absolute `path` lies in a copy of the file system under `folder`."""
    return folder / path.lstrip("/")


def move_aside(path: str, aside: Path) -> None:
    """Move a file, link or folder to its mirrored place under `aside`. Nothing there is overwritten."""
    _require_plain(path)
    wanted = mirrored(path, aside)
    wanted.parent.mkdir(parents=True, exist_ok=True)
    names = itertools.chain([str(wanted)], (f"{wanted}.{number}" for number in itertools.count(1)))
    shutil.move(path, next(name for name in names if not os.path.lexists(name)), copy_function=copy_file)


def copy_file(source: str, destination: str) -> None:
    """Copy a regular file to the disk, with its metadata. Sockets and pipes hold nothing to keep."""
    status = os.lstat(source)
    if stat.S_ISREG(status.st_mode):
        shutil.copy2(source, destination)
        os.chown(destination, status.st_uid, status.st_gid)
        flush(Path(destination))


def delete_folder(folder: Path) -> None:
    if folder.exists():
        _require_plain(str(folder))
        shutil.rmtree(folder)


def remove_empty_folders(folders: Iterable[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            require_direct(folder)
            os.rmdir(folder)


def require_direct(path: str) -> None:
    parent = os.path.dirname(path)
    if os.path.realpath(parent) != parent:
        raise OSError(f"{parent} leads through a symlink")


def _require_plain(path: str) -> None:
    require_direct(path)
    mounts = mounts_within(path)
    if mounts:
        raise Failure(f"{mounts[0]} is a mount point")
