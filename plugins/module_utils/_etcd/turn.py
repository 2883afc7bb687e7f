"""One key, by which changes of the membership take turns. etcd would accept two that are each safe only alone."""

from __future__ import annotations

import os
import secrets
import socket
from contextlib import suppress

from .._errors import Failure, Pending
from . import rpc
from .client import CHANGE_TIMEOUT
from .store import OutOfSpace, Store

KEY = "/cleanjoin/turn"
# A turn outlasts its request, and yet a killed module's is over well within the time that an undo waits.
SECONDS = int(CHANGE_TIMEOUT) + 5


class Turn:
    def __init__(self, store: Store, goal: str) -> None:
        self._store = store
        self._holder = f"process {os.getpid()} on {socket.gethostname()}, for {goal} (turn {secrets.token_hex(4)})"
        self._may_hold = False
        self.was_skipped = False  # since etcd is out of space, which must not stop a removal

    def take(self) -> None:
        """Raises Pending, and writes nothing, while it is another's."""
        holder = self._store.get(KEY)
        if holder not in (None, self._holder):
            raise Pending(f"another change has the turn: {holder}.", "If that was killed, its turn runs out by itself.")
        if not self._put(instead_of=holder):
            raise Pending("another change has just taken the turn.")

    def renew(self) -> None:
        """Raises Pending unless it has been ours ever since it was taken."""
        if not self.was_skipped and not self._put(instead_of=self._holder):
            raise Pending(f"the turn ran out during the checks, which may take {SECONDS} s.")

    def release(self) -> None:
        """Never fails, since the turn also runs out."""
        if self._may_hold:
            with suppress(Failure):
                self._store.transact({KEY: self._holder}, delete=[KEY])
                self._may_hold = False

    def _put(self, instead_of: str | None) -> bool:
        self._may_hold, self.was_skipped = True, False  # First, since the reply may be lost.
        try:
            return self._store.transact({KEY: instead_of}, {KEY: self._holder}, ttl=SECONDS)
        except OutOfSpace:
            self.was_skipped = True
            return self._store.get(KEY) == instead_of
        except rpc.Rejected as rejected:
            if rejected.reason != rpc.LEASE_NOT_FOUND:
                raise
            return False  # This process has stalled for the whole of the lease.
