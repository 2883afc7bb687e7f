"""Where one lab keeps its state, and who may change it."""

from __future__ import annotations

import fcntl
import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from tests.lab import given_etcd, images
from tests.lab.build import Build, current
from tests.lab.commands import LabError
from tests.lab.network import Switch


class State:
    def __init__(self, folder: Path, kubernetes: str, etcd: str | None = None) -> None:
        self.folder = folder.resolve()
        self.kubernetes = kubernetes
        self.etcd = given_etcd.image(etcd) if etcd else None
        self.images = images.tags(kubernetes) | ({"etcd": self.etcd.name} if self.etcd else {})
        # Cgroups are the only names that labs in different folders could have in common.
        self.name = f"cleanjoin-lab-{hashlib.sha256(bytes(self.folder)).hexdigest()[:8]}"
        self.disks = self.folder / "disks"
        self.snapshots = self.folder / (f"snapshots-{self.etcd.archive.parent.name}" if self.etcd else "snapshots")
        self.running = self.folder / "running"
        self.sockets = self.folder / "ssh"
        self.switch = Switch(self.folder / "network")
        self._mutex = threading.Lock()
        self._holds = 0
        self._lock = -1

    @cached_property
    def build(self) -> Build:
        require_root()
        return current(self.kubernetes)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps every other Lab from starting or stopping these hosts. It nests, also across threads."""
        with self._mutex:
            if not self._holds:
                self._lock = self._acquire()
            self._holds += 1
        try:
            yield
        finally:
            with self._mutex:
                self._holds -= 1
                if not self._holds:
                    os.close(self._lock)

    def _acquire(self) -> int:
        require_root()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = os.open(self.folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(lock)
            raise LabError(f"The lab in {self.folder} is in use by another run.") from None
        return lock


def require_root() -> None:
    if os.geteuid():
        raise LabError("The lab needs root, to make namespaces, mounts and cgroups.")
