"""Unpack what the operator gives as a backup: our archive, encrypted or not, or a plain snapshot of etcd."""

from __future__ import annotations

import os
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO

from .. import _progress
from .._errors import Refusal
from .._etcd import bolt, snapshots
from .._host import disk
from . import age, archive
from .archive import Description


def unpack(given: IO[bytes], passphrase: str, folder: Path) -> Description | None:
    """Into the empty folder, as tar would. It is checked first. A plain snapshot has no description."""
    size, head = os.fstat(given.fileno()).st_size, os.pread(given.fileno(), 512, 0)
    if (free := shutil.disk_usage(folder).free) < 3 * size:
        raise Refusal(f"{folder} has {free >> 20} MB free, and needs three times the backup's {size >> 20} MB.")
    if head.startswith(age.MAGIC):
        _progress.note("decrypting the backup")
        with disk.writing_to(folder), tempfile.TemporaryFile(dir=folder) as plain:
            plain.writelines(age.decrypted(given, passphrase))
            plain.seek(0)
            return unpack(plain, passphrase, folder)
    _progress.note("checking the backup")
    if bolt.is_database(head):
        try:
            snapshots.read(given, 0, size)
        except snapshots.Damaged as damage:
            raise Refusal(f"The backup is damaged, or is a member's own file, which has no hash: {damage}.") from None
        given.seek(0)
        _write(given, folder / archive.SNAPSHOT)
        return None
    description = archive.check(given)
    given.seek(0)
    with tarfile.open(fileobj=given, mode="r:") as tar:
        for entry in filter(tarfile.TarInfo.isfile, tar):
            path, content = disk.mirrored(os.path.normpath(f"/{entry.name}"), folder), tar.extractfile(entry)
            assert content
            _write(content, path)
            path.chmod(entry.mode & 0o777)
            os.chown(path, entry.uid, entry.gid)
    return description


def _write(content: IO[bytes], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with disk.writing_to(path), path.open("xb") as file:
        shutil.copyfileobj(content, file, 1 << 20)
    disk.flush(path)
