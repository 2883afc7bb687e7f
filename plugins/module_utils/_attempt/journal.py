"""The host's journal: what an attempt is about to do, written before it does it."""

from __future__ import annotations

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .._errors import Failure, Pending, Refusal
from .._host import disk, identity, kubelet, services
from .._host.layout import Layout
from .._host.snapshot import Snapshot
from .._rules.attempt import BOOTSTRAP, RESTORE, WORKER, Attempt, Leaver, Renewal, Restoring, Teardown
from .._rules.results import ABANDONED, COMMITTED, COMMITTING, OPEN, REVERTED
from .._rules.update import Update
from .._waiting import Deadline, wait_for
from .stored import Unreadable, parse_stored, to_stored

STORE = Path("/var/lib/cleanjoin").resolve()
BACKUPS = STORE / "backups"
VOLATILE = Path("/run/cleanjoin")
KEPT_ATTEMPTS = 5
BY_HAND = f"run `kubeadm reset` on the host, delete {kubelet.guard()} and run `systemctl daemon-reload`"
WITHOUT_IT = (
    "Nothing is undone on its word."
    f" To go on without it, move its folder out of {STORE} and run recover. Then {BY_HAND}."
)
_ON_A_COPY = (
    "Nothing is undone on its word. If this is that machine, give it back what differs. If that cannot be, or its disk"
    f" is a copy, move the journal's folder out of {STORE}, delete {kubelet.guard()} and run"
    " cleanjoin.k8s.cleanup for this host. Do not run `kubeadm reset` on a copy: it would remove the original's etcd"
    " member."
)


@dataclass(frozen=True)
class Places:
    """Where an attempt keeps things on its host."""

    attempt_id: str

    @property
    def folder(self) -> Path:
        return STORE / self.attempt_id

    @property
    def journal(self) -> Path:
        return self.folder / "journal.json"

    @property
    def copies(self) -> Path:
        return self.folder / "before"

    @property
    def aside(self) -> Path:
        return self.folder / "aside"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    @property
    def etcd_manifest(self) -> Path:
        return self.folder / "etcd.yaml"

    @property
    def etcd_data(self) -> Path:
        """The copy that restore_quorum makes."""
        return self.folder / "etcd-data"

    @property
    def unpacked(self) -> Path:
        """The backup that is being restored."""
        return self.folder / "unpacked"

    @property
    def unpacked_snapshot(self) -> Path:
        return self.unpacked / "etcd.db"

    @property
    def volatile(self) -> Path:
        """Gone after a reboot, which is what the kubelet's guard tests for."""
        return VOLATILE / self.attempt_id

    @property
    def stop_mark(self) -> Path:
        return self.volatile / "fenced"

    @property
    def early_stop_mark(self) -> Path:
        """For an attempt that is given up before it has a journal."""
        return VOLATILE / f"{self.attempt_id}.fenced"

    def make(self, *further: Path) -> None:
        """They will hold secrets, so they are root's alone."""
        for folder in (STORE, self.folder, self.logs, *further):
            folder.mkdir(mode=0o700, exist_ok=True)


@dataclass
class Journal:
    attempt: Attempt
    peer_url: str  # empty unless the host joins as a control plane
    layout: Layout
    snapshot: Snapshot
    began: float
    state: str = OPEN
    intents: list[str] = field(default_factory=list)  # the steps that were started
    live_until: float = 0  # until when its run may be expected back
    volumes: dict[str, bool] = field(default_factory=dict)  # its Pods' hostPaths, and whether each was writable
    taints: list[dict[str, str]] = field(default_factory=list)  # owed to the Node at the commit
    failed_step: str = ""
    taken_back: float = 0  # when a join that was handed over had ended
    was_in_use: bool = False  # or may have been, while its run was stalled
    leaver: Leaver | None = None  # as a departure has committed it
    restoring: Restoring | None = None
    renewal: Renewal | None = None
    teardown: Teardown | None = None
    update: Update | None = None

    @classmethod
    def load(cls, attempt_id: str) -> Journal | None:
        path = Places(attempt_id).journal
        if not path.exists():
            return None
        try:
            journal = parse_stored(path.read_text(errors="replace"), f"The journal {path}", cls._from_json)
            if not journal.finished and journal.attempt.id != attempt_id:
                raise Unreadable(f"The journal {path} is foreign: it is of attempt {journal.attempt.id}.")
        except Unreadable as unreadable:
            raise Unreadable(f"{unreadable} {WITHOUT_IT}") from None
        # A finished one may have come with the image that the host was cloned from, and asks for nothing.
        if not journal.finished and not journal.attempt.machine.is_same_as(here := identity.here()):
            raise Unreadable(
                f"The journal {path} is foreign: it was written on {journal.attempt.machine.in_words()}, and this is"
                f" {here.in_words()}. {_ON_A_COPY}"
            )
        return journal

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Journal:
        if data["state"] not in (OPEN, COMMITTING, COMMITTED, REVERTED, ABANDONED):
            raise ValueError("no such state")
        parts: dict[str, Any] = {
            "attempt": Attempt.from_json(data["attempt"]),
            "layout": Layout(**data["layout"]),
            "snapshot": Snapshot.from_json(data["snapshot"]),
            "intents": list(data["intents"]),
            "leaver": Leaver(**data["leaver"]) if data.get("leaver") else None,
            "restoring": Restoring(**data["restoring"]) if data.get("restoring") else None,
            "renewal": Renewal(**data["renewal"]) if data.get("renewal") else None,
            "teardown": Teardown(**data["teardown"]) if data.get("teardown") else None,
            "update": Update(**data["update"]) if data.get("update") else None,
        }
        return cls(**{**data, **parts})

    @property
    def places(self) -> Places:
        return Places(self.attempt.id)

    @property
    def finished(self) -> bool:
        return self.state in (COMMITTED, REVERTED, ABANDONED)

    @property
    def its_update(self) -> Update:
        """Of a journal that is known to be an update's."""
        assert self.update
        return self.update

    def save(self) -> None:
        disk.write_atomically(self.places.journal, to_stored(asdict(self)))

    def note(self, step: str) -> None:
        if step not in self.intents:
            self.intents.append(step)
        self.save()

    def expect_back(self, seconds: float) -> None:
        self.live_until = time.time() + seconds

    @property
    def can_advance(self) -> bool:
        """False once it is decided or being reverted, and after a reboot."""
        return self.state == OPEN and self.places.volatile.exists() and not self.places.stop_mark.exists()

    @property
    def is_overdue(self) -> bool:
        """Whether its run has been silent for so long that people may have carried on without it."""
        return time.time() > self.live_until and "stop" not in self.intents

    def finish(self, state: str, *, keep_copies: bool = False) -> None:
        disk.delete_folder(self.places.volatile)
        self.state = state
        self.save()
        if not keep_copies:
            disk.delete_folder(self.places.copies)
        prune(spare=self.places.folder)


def start_kubelet(places: Places, command: str, unit: str = kubelet.UNIT) -> None:
    """Also after a reboot, when the guard holds it back. A revert deletes any Node that it registers."""
    places.volatile.mkdir(mode=0o700, exist_ok=True)
    places.stop_mark.touch()
    services.systemctl(command, unit)


def prune(spare: Path) -> None:
    for old in folders()[:-KEPT_ATTEMPTS]:
        if old != spare and not _may_hold_the_only_copy(Places(old.name)):
            disk.delete_folder(old)


def _may_hold_the_only_copy(places: Places) -> bool:
    """Of a cluster's data, of its CA's keys, or of what a workload wrote. A failed join has only copies."""
    try:
        journal = Journal.load(places.attempt_id)
    except Unreadable:
        return True
    if not journal:
        return places.etcd_data.exists() or places.aside.exists()
    attempt = journal.attempt
    was_control_plane = attempt.kind in (BOOTSTRAP, RESTORE) or (attempt.departure and attempt.kind != WORKER)
    return not journal.finished or bool((was_control_plane or journal.was_in_use) and places.aside.exists())


def unfinished() -> Journal | None:
    """A host has at most one, since none begins while another is unfinished."""
    journals = (Journal.load(folder.name) for folder in folders())
    return next((journal for journal in journals if journal and not journal.finished), None)


def require_none_unfinished(but: str = "") -> None:
    journal = unfinished()
    if journal and journal.attempt.id != but:
        raise Refusal(f"Attempt {journal.attempt.id} is not finished on this host.")


@contextmanager
def host_lock(timeout: float) -> Iterator[None]:
    """One step at a time on a host, whichever run it belongs to."""
    VOLATILE.mkdir(mode=0o700, exist_ok=True)
    with open(VOLATILE / "lock", "w") as lock:

        def take() -> None:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise Pending("it still runs") from error

        wait_for("another step on this host to end", take, Deadline(timeout))
        yield


def step_is_running() -> bool:
    try:
        with host_lock(0):
            return False
    except Failure:
        return True


def folders() -> list[Path]:
    """Oldest first: an attempt's ID starts with its time."""
    return sorted(STORE.glob("[0-9]*T[0-9]*Z-*"))
