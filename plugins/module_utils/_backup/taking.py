"""Take a backup on this control plane. It changes nothing in the cluster, so it needs no journal and no claim."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Optional

from .. import _progress
from .._attempt.journal import BACKUPS, STORE
from .._distributions import choice as distributions
from .._errors import Failure, Refusal
from .._etcd import snapshots
from .._etcd.client import Client
from .._etcd.connection import connect_local
from .._host import disk
from .._waiting import Deadline
from . import archive, outbox

KEPT = 5
_BEFORE = "-before-"


@dataclass(frozen=True, repr=False)
class Request:
    timeout: int
    passphrase: str = ""  # if a copy is to leave the host
    before: str = ""  # the point of no return that it is taken for, as its name has it


@dataclass(frozen=True)
class Taken:
    """Or, in check mode, as it would be."""

    path: str
    cluster_uid: str
    size: int
    deleted: list[str]  # older backups
    left_out: list[str]
    revision: int = 0  # none for an external etcd
    files: list[str] = field(default_factory=list)
    copy: Optional[outbox.Copy] = None
    first: str = ""  # of those for the same point of no return


class Backup:
    """To make one refuses what would fail, and changes nothing."""

    def __init__(self, request: Request, facts: Mapping[str, Any]) -> None:
        """`facts` are the survey's."""
        self._request, self._facts = request, facts
        self._cluster = _cluster_in(self._facts)
        self._distribution = distributions.named(self._facts["distribution"])
        self._prefix = f"cluster-{self._cluster['uid'][:8]}-"
        self._ending = f"{_BEFORE}{request.before}.tar" if request.before else ".tar"
        self._etcd = connect_local() if self._cluster["members"] else None
        self._size = self._etcd.ask(Client.status).database_size if self._etcd else 0
        _require_room(self._size, copies=2 if request.passphrase else 1)

    def foresee(self) -> Taken:
        rebuild, path = self._distribution.for_a_rebuild(), self._path(time.gmtime())
        return Taken(str(path), self._cluster["uid"], self._size, surplus(path), rebuild.left_out)

    def take(self) -> Taken:
        STORE.mkdir(mode=0o700, exist_ok=True)
        BACKUPS.mkdir(mode=0o700, exist_ok=True)
        with disk.Draft(BACKUPS / "backup", Deadline(self._request.timeout)) as draft:
            now = time.gmtime()
            description, files = self._write(draft.file, now)
            draft.to_disk()
            os.posix_fadvise(draft.file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # So that it is read from there.
            _progress.note("reading the archive back")
            if archive.check(draft.file) != description:
                raise Failure("The archive does not read back as it was written.")
            path, size = self._path(now), os.fstat(draft.file.fileno()).st_size
            revision = description.snapshot.revision if description.snapshot else 0
            taken = Taken(str(path), self._cluster["uid"], size, [], description.left_out, revision, files)
            if self._request.passphrase:
                taken = replace(taken, copy=outbox.put(draft.file, self._request.passphrase, self._request.timeout))
            draft.keep(path)
            taken = replace(taken, deleted=surplus(path), first=str(_of_its_kind(path)[0]))
            for old in taken.deleted:
                Path(old).unlink(missing_ok=True)
        return taken

    def _write(self, file: IO[bytes], now: time.struct_time) -> tuple[archive.Description, list[str]]:
        snapshot, cluster = None, self._cluster
        if self._etcd:
            with archive.room_for_the_snapshot(file):
                snapshot = snapshots.take(self._etcd, file, Deadline(self._request.timeout))
        rebuild = self._distribution.for_a_rebuild()  # Afterwards, as a new key is in its file before it is used.
        description = archive.Description(
            made=time.strftime("%Y-%m-%dT%H:%M:%SZ", now),
            node_name=self._facts["registered_name"] or self._facts["hostname"].lower(),
            cluster_uid=cluster["uid"],
            server=cluster["server"],
            configuration=cluster["configuration"],
            versions=rebuild.versions,
            members=[_in_brief(member) for member in cluster["members"]],
            nodes={node["name"]: node["uid"] for node in json.loads(cluster["nodes"])},
            left_out=rebuild.left_out,
            snapshot=snapshot,
        )
        archive.finish(file, description, rebuild.files)
        return description, rebuild.files

    def _path(self, now: time.struct_time) -> Path:
        return BACKUPS / f"{self._prefix}{time.strftime('%Y%m%dT%H%M%SZ', now)}{self._ending}"


def surplus(new: Path) -> list[str]:
    """Never another cluster's, which may be all that is left of it, nor a file that someone has renamed."""
    own = _of_its_kind(new)
    if _BEFORE not in new.name:
        return [*map(str, own[:-KEPT])]
    # The first try may have passed the point of no return, so that only its backup is from before.
    others = [it for it in _like(new, f"{_BEFORE}*.tar") if it not in own]
    return [*map(str, (*own[1:-1], *others[: 1 - KEPT]))]


def _of_its_kind(new: Path) -> list[Path]:
    return [*_like(new, new.name.partition("Z")[2]), new]


def _like(new: Path, ending: str) -> list[Path]:
    """Oldest first."""
    cluster = "-".join(new.name.split("-")[:2])
    return sorted({*new.parent.glob(f"{cluster}-{'[0-9]' * 8}T{'[0-9]' * 6}Z{ending}")} - {new})


def hand_out(name: str, request: Request) -> outbox.Copy:
    """One of this host's backups, for a restore."""
    with (BACKUPS / Path(name).name).open("rb") as file:
        return outbox.put(file, request.passphrase, request.timeout)


def _cluster_in(facts: Mapping[str, Any]) -> Mapping[str, Any]:
    name = facts["distribution"]
    if name not in distributions.SUPPORTED:
        raise Refusal(f"It has {name}, which is not supported.")
    if against := distributions.traits(name).against_backups:
        raise Refusal(against)
    if facts["unfinished"]:
        raise Refusal(f"Attempt {facts['unfinished']['attempt']['id']} is not finished on it.")
    if not facts["runs_api_server"]:
        raise Refusal("It is no control plane of any cluster.")
    if "cluster" not in facts:
        raise Refusal(f"Its cluster does not answer: {facts['cluster_problem']}")
    cluster: Mapping[str, Any] = facts["cluster"]
    return cluster


def _require_room(size: int, copies: int) -> None:
    """It is often etcd's own disk, which a backup must not fill."""
    free = disk.free_space(BACKUPS)
    if free < (needed := (copies + 1) * size):
        raise Refusal(
            f"{BACKUPS} has {free >> 20} MB free. With a database of {size >> 20} MB it needs {needed >> 20} MB,"
            " so that room is left for etcd."
        )


def _in_brief(member: Mapping[str, Any]) -> dict[str, Any]:
    return {**{key: member[key] for key in ("id", "name", "is_learner")}, "peer_urls": [*member["peer_urls"]]}
