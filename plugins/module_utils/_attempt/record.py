"""The cluster's record of an attempt, which holds the one commit point.

Four keys in etcd, outside Kubernetes' own prefix, or in one Secret where the datastore is not the control planes' etcd:

- attempts/NODE is the record. It is there from before the first change until both halves are done. A departure
  has attempts/NODE/departure, since a committed join's record must outlast a departure that is aborted.
  A maintenance has attempts/NODE/maintenance, since it may have to outlast a renewal.
- undecided/ATTEMPT is consumed by the commit or by the abort, so only one of them happens. The abort
  is a delete, which etcd accepts even when it is out of space.
- live/ATTEMPT is under an etcd lease, which each step renews. Without it, another run may abort the attempt.
  It comes first, in a step of its own, and the abort deletes it. So no step that outlives the abort opens a record.
- claim names the attempt that may change the membership. It outlives the lease, because a dead run's member
  is a change that is still under way.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from .._errors import Failure, Pending, Refusal
from .._etcd.model import Member
from .._rules.attempt import CONTROL_PLANE, MAINTAIN, Attempt, Before, Leaver, may_pass
from .._rules.results import DONE
from .stored import Unreadable, parse_stored, to_stored

PREFIX = "/cleanjoin/"
CLAIM = f"{PREFIX}claim"
RECONFIGURATION = f"{PREFIX}reconfiguration/"  # See reconfiguration.py.
_RECORDS, _UNDECIDED, _LIVE = f"{PREFIX}attempts/", f"{PREFIX}undecided/", f"{PREFIX}live/"
_RENEWAL_INTERVAL = 5
_FIRST_STEP = "claim"


class Aborted(Failure):
    """The attempt has lost its claim, so its step stops."""


class KeyValues(Protocol):
    def get(self, key: str) -> str | None: ...

    def transact(
        self,
        expect: Mapping[str, str | None],
        put: Mapping[str, str] = ...,
        delete: Sequence[str] = ...,
        ttl: int = ...,
    ) -> bool: ...


@dataclass(frozen=True)
class Record:
    attempt: Attempt
    committed: bool = False
    peer_url: str = ""  # set once it is known that no member had it before
    leases_before: list[str] = field(default_factory=list)  # API server identities
    certificates: dict[str, Any] = field(default_factory=dict)  # see credentials.Upload
    taints: list[dict[str, str]] = field(default_factory=list)  # owed to the Node at the commit
    leaver: dict[str, Any] = field(default_factory=dict)  # see model.Leaver; written by a departure's commit
    before: dict[str, Any] = field(default_factory=dict)  # see model.Before
    was_vacant: bool = False  # Our own join has found no Node and no member in the host's place.
    member_id: str = ""  # Our own join writes it before the member first starts.
    was_in_use: bool = False  # A later run has found it so.
    was_ready: bool = False  # of the Node that is to take a change
    node_uid: str = ""  # of the same
    in_maintenance: bool = False  # The reboot or the user's tasks may have begun.
    is_drained: bool = False
    stored_version: str = ""  # of the cluster, when an upgrade has claimed
    annotations: dict[str, str] = field(default_factory=dict)  # that the distribution had put on the Node by then

    @classmethod
    def parse(cls, key: str, text: str) -> Record:
        return parse_stored(text, f"The record {key}", cls._from_json)

    @classmethod
    def _from_json(cls, data: dict[str, Any]) -> Record:
        Leaver(**data.get("leaver", {}))
        if data.get("before"):
            Before(**data["before"])
        return cls(**{**data, "attempt": Attempt.from_json(data["attempt"]), "committed": data["committed"]})

    @property
    def may_have_served(self) -> bool:
        """Whether the attempt has come far enough for its host to run an API server."""
        return self.attempt.kind == CONTROL_PLANE and bool(self.peer_url or self.certificates or self.before)

    def owns(self, member: Member) -> bool:
        """Of a member that has the attempt's peer URL, which a later join of the host would have too."""
        if self.member_id:
            return member.id == self.member_id
        return not (self.was_vacant and member.name)

    def to_text(self) -> str:
        return to_stored(asdict(self))


def describe_all(items: Mapping[str, str]) -> dict[str, Any]:
    """From every key under PREFIX: the unfinished attempts, and what is wrong with the records that cannot be read."""
    attempts, unreadable = [], {}
    for key in filter(lambda key: key.startswith(_RECORDS), items):
        try:
            found = Record.parse(key, items[key])
            attempts.append(
                {
                    "attempt": asdict(found.attempt),
                    "decided": _UNDECIDED + found.attempt.id not in items,
                    "committed": found.committed,
                    "has_lease": _LIVE + found.attempt.id in items,
                    "peer_url": found.peer_url or found.leaver.get("peer_url", ""),
                    "leaver": found.leaver,
                }
            )
        except Unreadable as problem:
            unreadable[key] = str(problem)
    reconfiguration = [it.removeprefix(RECONFIGURATION) for it in items if it.startswith(RECONFIGURATION)]
    return {"attempts": attempts, "unreadable": unreadable, "reconfiguration": reconfiguration}


def live_claimant(store: KeyValues) -> tuple[str, str] | None:
    """Who holds the claim, in words and as an attempt's ID, unless that attempt's lease is over."""
    holder = store.get(CLAIM) or ""
    attempt_id = holder.rpartition(" ")[2].rstrip(")")
    return (holder, attempt_id) if holder and store.get(_LIVE + attempt_id) else None


class Ledger:
    """One attempt's view of those keys. Every method may be repeated after a lost reply."""

    def __init__(self, store: KeyValues, attempt: Attempt) -> None:
        self._store = store
        self._attempt = attempt
        keys = [f"{_RECORDS}{attempt.node_name}{ending}" for ending in ("", "/departure", "/maintenance")]
        self._key = keys.pop(1 if attempt.departure else 2 if attempt.change == MAINTAIN else 0)
        self._counterparts = keys
        self._undecided = _UNDECIDED + attempt.id
        self._live = _LIVE + attempt.id
        self._renewed: float | None = None
        self._claimant = f"{attempt.host} (attempt {attempt.id})"

    def read(self) -> Record | None:
        return self._own()[1]

    def is_anothers(self) -> bool:
        """Whether another attempt has the Node name now."""
        text, own = self._own()
        return text is not None and not own

    def announce(self) -> None:
        self._store.transact({self._live: None}, {self._live: _FIRST_STEP}, ttl=self._attempt.lease)

    def open(self) -> None:
        found = {key: self._store.get(key) for key in (self._key, *self._counterparts)}
        others = {key: Record.parse(key, text) for key, text in found.items() if text is not None}
        if any(other.attempt.id == self._attempt.id for other in others.values()):
            return
        for key, other in others.items():
            operation = self._attempt.departure or self._attempt.change
            if may_pass(operation, other.attempt.change) and not self._store.get(_UNDECIDED + other.attempt.id):
                continue
            has_joined = other.committed and not (other.attempt.departure or other.attempt.change)
            # This machine's journal has let a new join begin, so an earlier commit of its own is complete.
            is_its_own = other.attempt.machine.is_same_as(self._attempt.machine)
            if not (has_joined and (self._attempt.departure or is_its_own)):
                raise Refusal(
                    f"Attempt {other.attempt.id} of {other.attempt.host} is not finished, and holds the record {key}."
                )
        put = {self._key: Record(self._attempt).to_text(), self._undecided: self._attempt.node_name}
        if not self._store.transact({**found, self._live: _FIRST_STEP}, put):
            raise Pending("the record changed meanwhile") if self._store.get(self._live) else self._aborted()

    def keep_alive(self, step: str, extra_seconds: int = 0) -> None:
        """Fails once the attempt is decided, so that a step stops whose run has died or has given up on it."""
        now = time.monotonic()
        if not extra_seconds and self._renewed is not None and now - self._renewed < _RENEWAL_INTERVAL:
            is_undecided = self._is_undecided()
        else:
            expect = {self._undecided: self._attempt.node_name}
            is_undecided = self._store.transact(expect, {self._live: step}, ttl=self._attempt.lease + extra_seconds)
            self._renewed = now
        if not is_undecided:
            raise self._aborted()

    def note_done(self, step: str) -> None:
        """For a run that will go straight on to its next step, so that a short silence shows it to be over."""
        with suppress(Failure):  # Without it, the lease only has to run out.
            self._store.transact({self._live: step}, {self._live: step + DONE}, ttl=self._attempt.lease)

    def pulse(self) -> str | None:
        """The step that last renewed the lease. Empty if that has run out, and None once the attempt is decided."""
        step = self._store.get(self._live) or ""
        return step if self._is_undecided() else None

    def claim(self) -> tuple[str, str] | None:
        """Take the claim, or say who holds it and at which step that is, if its run is alive."""
        if self._store.transact({CLAIM: None, self._undecided: self._attempt.node_name}, {CLAIM: self._claimant}):
            return None
        holder = self._store.get(CLAIM)
        if not self._is_undecided():
            raise self._aborted()
        if holder is None:
            raise Pending("it has just been released")
        if holder == self._claimant:
            return None
        return holder, self._store.get(_LIVE + holder.rpartition(" ")[2].rstrip(")")) or ""

    def holds_claim(self) -> bool:
        return self._store.get(CLAIM) == self._claimant

    def amend(self, **changes: Any) -> None:
        """Write down an intent. Fails once the attempt is decided, so that a late step does not act."""
        if not self._write_while_undecided(changes, decide=False):
            raise self._aborted()

    def commit(self, taints: Sequence[dict[str, str]] = (), **changes: Any) -> Record:
        self._write_while_undecided({"committed": True, "taints": list(taints), **changes}, decide=True)
        record = self.read()
        if not (record and record.committed):
            raise Failure(f"Attempt {self._attempt.id} was aborted before it could commit.")
        return record

    def abort(self, *, unless_live: bool = False) -> Record | None:
        """Rule out a commit from now on. The record says whether one came first."""
        if not self._store.transact({self._live: None} if unless_live else {}, delete=[self._undecided, self._live]):
            raise Pending("its run may be alive")
        return self.read()

    def note_use(self, *, commit: bool = False) -> None:
        """Only the operator asks for this commit, which stands also after an abort that has taken nothing away."""
        text, record = self._own()
        if record:
            put = {self._key: replace(record, was_in_use=True, committed=commit or record.committed).to_text()}
            if not self._store.transact({self._key: text}, put, [self._undecided, self._live] if commit else []):
                raise Pending("the record changed meanwhile")

    def release_claim(self) -> None:
        self._store.transact({CLAIM: self._claimant}, delete=[CLAIM])

    def close(self) -> None:
        self.release_claim()
        text, record = self._own()
        if record and not self._store.transact({self._key: text}, delete=[self._key, self._undecided, self._live]):
            raise Pending("the record changed meanwhile")

    def forget_join(self) -> None:
        """For a departure that is complete. While its record is there, no join of that name can have begun."""
        text, record = self._own()
        if record:
            self._store.transact({self._key: text}, delete=self._counterparts)

    def _is_undecided(self) -> bool:
        return self._store.get(self._undecided) is not None

    def _aborted(self) -> Aborted:
        return Aborted(f"Attempt {self._attempt.id} has been aborted.")

    def _own(self) -> tuple[str | None, Record | None]:
        text = self._store.get(self._key)
        record = None if text is None else Record.parse(self._key, text)
        return text, record if record and record.attempt.id == self._attempt.id else None

    def _write_while_undecided(self, changes: Mapping[str, Any], *, decide: bool) -> bool:
        text, record = self._own()
        if not record:
            return False
        expect = {self._key: text, self._undecided: self._attempt.node_name}
        put = {self._key: replace(record, **changes).to_text()}
        return self._store.transact(expect, put, [self._undecided, self._live] if decide else [])
