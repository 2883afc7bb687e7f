"""Snapshot folders, and put them back as they were."""

from __future__ import annotations

import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from .._errors import Failure
from . import disk
from .mounts import is_within, mount_points


@dataclass(frozen=True)
class Entry:
    kind: str  # file, folder, link, mount or special
    content: str = ""  # a file's digest, or a link's target
    mode: int = 0
    uid: int = 0
    gid: int = 0


@dataclass(frozen=True)
class Tree:
    """A folder as it was. Where `names_only`, as for logs, only what is new counts as a change."""

    root: str
    names_only: bool
    entries: dict[str, Entry]
    missing_parents: list[str]

    @classmethod
    def take(cls, folder: str, copies: Path, *, names_only: bool = False, follow: bool = True) -> Tree:
        root = os.path.realpath(folder) if follow else folder
        entries = _scan(root, names_only)
        for path, entry in entries.items():
            if entry.kind == "file" and not names_only:
                copy = disk.mirrored(path, copies)
                copy.parent.mkdir(parents=True, exist_ok=True)
                disk.copy_file(path, str(copy))
        return cls(root, names_only, entries, [str(parent) for parent in Path(root).parents if not parent.exists()])

    @classmethod
    def without(cls, folder: str, patterns: Sequence[str]) -> Tree:
        """As if what matches, and all below it, had never been there. A disk that is mounted there stays."""
        root = os.path.realpath(folder)
        entries = _scan(root, names_only=True)

        def is_made(path: str) -> bool:
            relative = os.path.relpath(path, root)
            return path != root and any(fnmatch(f"{relative}/", f"{pattern}/*") for pattern in patterns)

        def is_disk(path: str) -> bool:
            return entries[path].kind == "mount" and os.path.dirname(path) == root

        return cls(root, True, {path: it for path, it in entries.items() if is_disk(path) or not is_made(path)}, [])

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Tree:
        return cls(**{**data, "entries": {path: Entry(**entry) for path, entry in data["entries"].items()}})

    def changes(self) -> list[str]:
        """What differs now, in words. A new or missing folder stands for all that is in it."""
        now = _scan(self.root, self.names_only)
        found = [f"{path} is new" for path in _topmost(now.keys() - self.entries.keys())]
        if not self.names_only:
            missing = (path for path in self.entries.keys() - now.keys() if self.entries[path].kind != "special")
            found += [f"{path} is missing" for path in _topmost(missing)]
            found += [f"{path} has changed" for path in sorted(now) if self.entries.get(path, now[path]) != now[path]]
        return found

    def restore(self, copies: Path, aside: Path, secrets: Sequence[str] = ()) -> list[str]:
        """Move what is new or rewritten aside, and bring back what was there. Returns what went wrong.

        Such files at or below a path in `secrets` are deleted instead.
        """
        errors: list[str] = []
        now = _scan(self.root, self.names_only)
        intruders = {path for path, entry in now.items() if self._is_intruder(path, entry)}
        for path in sorted(intruders):
            if now[path].kind == "file" and any(is_within(path, secret) for secret in secrets):
                with _noting(errors, f"{path} could not be deleted"):
                    disk.require_direct(path)
                    os.unlink(path)
                    intruders.remove(path)
        for path in _topmost(intruders):
            with _noting(errors, f"{path} could not be moved aside"):
                disk.move_aside(path, aside)
        if not self.names_only:
            for path, entry in sorted(self.entries.items()):
                if now.get(path) != entry:
                    with _noting(errors, f"{path} could not be restored"):
                        _bring_back(path, entry, copies)
        disk.remove_empty_folders(self.missing_parents)
        return errors

    def _is_intruder(self, path: str, entry: Entry) -> bool:
        before = self.entries.get(path)
        if before is None:
            return True
        return not self.names_only and (before.kind, before.content) != (entry.kind, entry.content)


def _scan(root: str, names_only: bool) -> dict[str, Entry]:
    """Never follows a symlink, and enters no mount but the root itself."""
    mounts = set(mount_points()) - {root}
    entries = {}
    waiting = [root]
    while waiting:
        path = waiting.pop()
        try:
            entry = Entry("mount") if path in mounts else _describe(path, names_only)
            if entry.kind == "folder":
                waiting += [os.path.join(path, name) for name in os.listdir(path)]
        except (FileNotFoundError, NotADirectoryError):
            continue
        entries[path] = entry
    return entries


def _describe(path: str, names_only: bool) -> Entry:
    status = os.lstat(path)
    if stat.S_ISLNK(status.st_mode):
        kind, content = "link", os.readlink(path)
    elif stat.S_ISREG(status.st_mode):
        kind, content = "file", "" if names_only else digest(path)
    else:
        kind, content = "folder" if stat.S_ISDIR(status.st_mode) else "special", ""
    return Entry(kind, content, stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)


def digest(path: str) -> str:
    found = hashlib.sha256()
    with open(path, "rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            found.update(block)
    return found.hexdigest()


def _bring_back(path: str, entry: Entry, copies: Path) -> None:
    if entry.kind in ("mount", "special"):
        return
    disk.require_direct(path)
    if os.path.lexists(path):
        if path in mount_points() and entry.kind == "file":
            raise Failure("it is a mount point")
        if _describe(path, names_only=True).kind != entry.kind:
            raise Failure("something else is in its place")
    elif entry.kind == "folder":
        os.mkdir(path, 0o700)
    elif entry.kind == "link":
        os.symlink(entry.content, path)
    else:
        shutil.copy2(disk.mirrored(path, copies), path)
        disk.flush(Path(path))
    os.chown(path, entry.uid, entry.gid, follow_symlinks=False)
    if entry.kind != "link":
        os.chmod(path, entry.mode)


def _topmost(paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(paths, key=lambda path: path.split("/")):
        if not kept or not is_within(path, kept[-1]):
            kept.append(path)
    return kept


@contextmanager
def _noting(errors: list[str], what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, Failure) as error:
        errors.append(f"{what}: {error}")
