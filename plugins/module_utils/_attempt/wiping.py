"""cleanjoin_wipe: delete what this cluster's attempts have moved aside on the host, and nothing else."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._errors import Failure
from .._host import disk, layout, mounts
from .._rules.leftovers import Cleaned
from . import journal as journals
from .journal import Journal, Places
from .stored import Unreadable


def wipe(journal: Journal) -> Cleaned:
    """For a host that has left, and is clean. Its own folder goes last, as the CA there tells which others are due."""
    if mounted := on_mounts(journal):
        return Cleaned(residue=mounted)
    earlier = [it for it in _attempts() if it != journal.places and _is_of_its_cluster(it, journal)]
    wiped: list[str] = []
    for folder in (folder for places in (*earlier, journal.places) for folder in _folders_of(places)):
        try:
            disk.delete_folder(folder)
            disk.flush(folder.parent)  # or a power cut could bring it back after the journal is closed
        except (OSError, Failure) as error:
            return Cleaned(residue=[f"{folder} could not be deleted: {error}"], wiped=wiped)
        wiped.append(str(folder))
    return Cleaned(wiped=wiped)


def held() -> list[str]:
    """All that may have a cluster's keys or data, and that no later step takes away."""
    moved_aside = (folder for places in _attempts() for folder in _folders_of(places))
    of_upgrades = (layout.CONFIG / "tmp").glob("kubeadm-backup-*")
    return [str(it) for it in (*moved_aside, *sorted(of_upgrades), *sorted(journals.BACKUPS.glob("[!.]*")))]


def _attempts() -> Iterator[Places]:
    return (Places(folder.name) for folder in journals.folders())


def _folders_of(places: Places) -> list[Path]:
    return [it for it in (places.aside, places.etcd_data) if it.exists()]


def _is_of_its_cluster(places: Places, leaver: Journal) -> bool:
    """etcd's cluster ID proves nothing: a cluster that is founded anew at the same address gets the same."""
    try:
        earlier = Journal.load(places.attempt_id)
    except Unreadable:
        return False
    uid = leaver.attempt.cluster_uid
    if uid and earlier and earlier.attempt.cluster_uid:
        return earlier.attempt.cluster_uid == uid
    if databases := _databases(places):  # Clusters may share a CA, and this may be all that is left of one.
        if uid:
            return all(_has(database, uid) for database in databases)
        its = earlier.attempt.cluster_uid if earlier else ""
        return bool(its) and any(_has(database, its) for database in _databases(leaver.places))
    return bool(earlier and (authority := _authority_of(earlier)) and authority == _authority_of(leaver))


def _databases(places: Places) -> list[Path]:
    return [it for folder in _folders_of(places) for it in folder.rglob("member/snap/db")]


def on_mounts(journal: Journal) -> list[str]:
    """What could not be moved aside, as it is a disk of its own."""
    folders = journal.layout
    of_etcd = (Path(folders.etcd_data, "member"), Path(folders.certificates, "etcd")) if folders.etcd_data else ()
    disks = (it for it in (*of_etcd, layout.KUBELET / "pki") if os.path.realpath(it) in mounts.mount_points())
    return [f"{it} is a mount, and still has keys or data" for it in disks if set(os.listdir(it)) - {"lost+found"}]


def _has(database: Path, uid: str) -> bool:
    """kube-system is stored with its UID in plain text."""
    try:
        with database.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(uid.encode()) >= 0
    except (OSError, ValueError):
        return False


def _authority_of(journal: Journal) -> bytes:
    folder = disk.mirrored(os.path.realpath(journal.layout.certificates), journal.places.aside)
    with suppress(OSError):
        return (folder / "ca.crt").read_bytes()
    return b""
