"""The cluster's record of an attempt, which holds the one commit point.

Three keys in etcd, outside Kubernetes' own prefix:

- attempts/NODE is the record. It is there from before the first change until both halves are done.
- undecided/ATTEMPT is consumed by the commit or by the abort, so only one of them happens. The abort
  is a delete, which etcd accepts even when it is out of space.
- claim names the attempt that may change the membership.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from .._errors import Failure, Pending, Refusal
from .model import Attempt, parse_stored, to_stored

PREFIX = "/cleanjoin/"
CLAIM = f"{PREFIX}claim"


class KeyValues(Protocol):
    def get(self, key: str) -> str | None: ...

    def transact(
        self, expect: Mapping[str, str | None], put: Mapping[str, str] = ..., delete: Sequence[str] = ...
    ) -> bool: ...


@dataclass(frozen=True)
class Record:
    attempt: Attempt
    committed: bool = False
    peer_url: str = ""  # set once it is known that no member had it before
    leases_before: list[str] = field(default_factory=list)  # API server identities
    certificates: dict[str, Any] = field(default_factory=dict)  # see credentials.Upload
    taints: list[dict[str, str]] = field(default_factory=list)  # owed to the Node at the commit

    @classmethod
    def parse(cls, text: str) -> Record:
        data = parse_stored(text, f"A record under {PREFIX} in etcd")
        return cls(**{**data, "attempt": Attempt(**data["attempt"])})

    def to_text(self) -> str:
        return to_stored(asdict(self))


class Ledger:
    """One attempt's view of those keys. Every method may be repeated after a lost reply."""

    def __init__(self, store: KeyValues, attempt: Attempt) -> None:
        self._store = store
        self._attempt = attempt
        self._key = f"{PREFIX}attempts/{attempt.node_name}"
        self._undecided = f"{PREFIX}undecided/{attempt.id}"
        self._claimant = f"{attempt.host} (attempt {attempt.id})"

    def read(self) -> Record | None:
        return self._own()[1]

    def open(self) -> None:
        text = self._store.get(self._key)
        other = None if text is None else Record.parse(text)
        if other and other.attempt.id == self._attempt.id:
            return
        # This machine's journal has let a new attempt begin, so an earlier commit of its own is complete.
        if other and not (other.committed and other.attempt.machine_id == self._attempt.machine_id):
            raise Refusal(
                f"Attempt {other.attempt.id} of {other.attempt.host} is not finished, and holds {self._key} in etcd."
            )
        put = {self._key: Record(self._attempt).to_text(), self._undecided: self._attempt.node_name}
        if not self._store.transact({self._key: text}, put):
            raise Pending("the record changed meanwhile")

    def claim(self) -> None:
        """Fails once the attempt is decided, so that a step that its run has given up on stops waiting."""
        if self._store.transact({CLAIM: None, self._undecided: self._attempt.node_name}, {CLAIM: self._claimant}):
            return
        holder = self._store.get(CLAIM)
        if self._store.get(self._undecided) is None:
            raise Failure(f"Attempt {self._attempt.id} has been aborted.")
        if holder != self._claimant:
            raise Pending(f"it is held by {holder or 'a run that has just ended'}")

    def amend(self, **changes: Any) -> None:
        """Write down an intent. Fails once the attempt is decided, so that a late step does not act."""
        if not self._write_while_undecided(changes, decide=False):
            raise Failure(f"Attempt {self._attempt.id} has been aborted.")

    def commit(self, taints: list[dict[str, str]]) -> Record:
        self._write_while_undecided({"committed": True, "taints": taints}, decide=True)
        record = self.read()
        if not (record and record.committed):
            raise Failure(f"Attempt {self._attempt.id} was aborted before it could commit.")
        return record

    def abort(self) -> Record | None:
        """Rule out a commit from now on. The record says whether one came first."""
        self._store.transact({}, delete=[self._undecided])
        return self.read()

    def release_claim(self) -> None:
        self._store.transact({CLAIM: self._claimant}, delete=[CLAIM])

    def close(self) -> None:
        self.release_claim()
        text, record = self._own()
        if record and not self._store.transact({self._key: text}, delete=[self._key, self._undecided]):
            raise Pending("the record changed meanwhile")

    def _own(self) -> tuple[str | None, Record | None]:
        text = self._store.get(self._key)
        record = None if text is None else Record.parse(text)
        return text, record if record and record.attempt.id == self._attempt.id else None

    def _write_while_undecided(self, changes: Mapping[str, Any], *, decide: bool) -> bool:
        text, record = self._own()
        if not record:
            return False
        expect = {self._key: text, self._undecided: self._attempt.node_name}
        put = {self._key: replace(record, **changes).to_text()}
        return self._store.transact(expect, put, [self._undecided] if decide else [])
