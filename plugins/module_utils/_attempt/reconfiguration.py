"""The cluster's record of a run of `reconfigure`, which has one commit point for all its hosts.

- reconfiguration/state is there from the first host's claim until the configuration is stored, or every host has its
  earlier one again.
- reconfiguration/hosts/NODE names the attempt with which that host has, or may have, taken the change.
- reconfiguration/live is under a lease. It shows that the run is alive between two hosts' attempts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from .._errors import Failure, Pending, Refusal
from .._rules.attempt import RECONFIGURE, Attempt
from .._rules.results import COMMITTED, OPEN, REVERTED
from .._rules.update import Update
from .record import PREFIX, RECONFIGURATION, KeyValues, describe_all
from .stored import parse_stored, to_stored

_STATE, _HOSTS, _LIVE = (f"{RECONFIGURATION}{it}" for it in ("state", "hosts/", "live"))
_AT_ONCE = 100  # etcd takes 128 operations in a transaction.


class Listable(KeyValues, Protocol):
    def items(self, prefix: str) -> dict[str, str]: ...


@dataclass(frozen=True)
class State:
    id: str
    state: str = OPEN  # or committed, or reverted while its hosts are taken back
    configuration: dict[str, Any] = field(default_factory=dict, repr=False)  # to store, once it has committed

    def to_text(self) -> str:
        return to_stored(asdict(self))


@dataclass(frozen=True)
class Taken:
    attempt: Attempt
    update: Update

    @classmethod
    def parse(cls, key: str, text: str) -> Taken:
        return parse_stored(
            text, f"The record {key}", lambda it: cls(Attempt.from_json(it["attempt"]), Update(**it["update"]))
        )


class Reconfiguration:
    """Every method may be repeated after a lost reply."""

    def __init__(self, store: Listable) -> None:
        self._store = store

    def read(self) -> State | None:
        text = self._store.get(_STATE)
        return parse_stored(text, f"The record {_STATE}", lambda it: State(**it)) if text else None

    def enter(self, attempt: Attempt, update: Update) -> None:
        """Before a host changes anything."""
        if update.takes_back:
            found = self.read()
            if not (found and found.state == REVERTED and self._of(attempt)):
                raise Refusal("Another run has taken it back.")
            return
        own = State(update.reconfiguration)
        if update.is_first:
            self._store.transact({_STATE: None}, {_STATE: own.to_text()})
        taken = {_HOSTS + attempt.node_name: to_stored(asdict(Taken(attempt, update)))}
        if not (self._show_life(own, attempt) and self._store.transact({_STATE: own.to_text()}, taken)):
            raise Refusal("Another run has begun a reconfiguration, or has ended this one.")

    def settle(self, attempt: Attempt, has_committed: bool, goes_on: bool) -> None:
        """When a host's attempt is over, and while it still has its own record."""
        taken, found = self._of(attempt), self.read()
        if not (taken and found):
            return
        is_taking_back = taken.attempt.id != attempt.id
        if is_taking_back == has_committed:
            self.forget([attempt.node_name])
        if goes_on:
            self._show_life(State(found.id), attempt)
        else:
            self._store.transact({}, delete=[_LIVE])

    def commit(self, run: str, has_begun: bool, configuration: Mapping[str, Any]) -> None:
        committed = State(run, COMMITTED, {**configuration})
        self._store.transact({_STATE: State(run).to_text() if has_begun else None}, {_STATE: committed.to_text()})
        found = self.read()
        if not found or (found.id, found.state) != (run, COMMITTED):
            raise Failure("Another run has begun a reconfiguration, or has ended this one.")

    def abort(self, found: State, *, unless_live: bool) -> bool:
        """False while a host's attempt is undecided, whose step may outlast any lease. Pending while its own lasts."""
        life = self._store.get(_LIVE)
        if unless_live and self.undecided():
            return False
        expect = {_STATE: State(found.id).to_text(), _LIVE: None if unless_live else life}
        if not self._store.transact(expect, {_STATE: State(found.id, REVERTED).to_text()}, [_LIVE]):
            raise Pending("its run may be alive")
        return True

    def hosts(self) -> list[Taken]:
        """In the order in which they are taken back: the workers first."""
        taken = (Taken.parse(key, text) for key, text in self._store.items(_HOSTS).items())
        return sorted(taken, key=lambda it: (it.attempt.kind, it.attempt.node_name), reverse=True)

    def undecided(self) -> list[str]:
        """The hosts that a live run may be at."""
        return [it["attempt"]["host"] for it in self._records() if not it["decided"]]

    def unfinished(self) -> set[str]:
        """The Nodes whose hosts still have an attempt of it."""
        return {it["attempt"]["node_name"] for it in self._records()}

    def forget(self, node_names: Sequence[str]) -> None:
        """The record goes with its last host, unless its run may bring more."""
        keys = [_HOSTS + it for it in node_names]
        for start in range(0, len(keys), _AT_ONCE):
            self._store.transact({}, delete=keys[start : start + _AT_ONCE])
        text, found = self._store.get(_STATE), self.read()
        if found and found.state != OPEN and not self._store.items(_HOSTS):
            self._store.transact({_STATE: text}, delete=[_STATE, _LIVE])

    def _of(self, attempt: Attempt) -> Taken | None:
        text = self._store.get(key := _HOSTS + attempt.node_name)
        return Taken.parse(key, text) if text else None

    def _show_life(self, own: State, attempt: Attempt) -> bool:
        return self._store.transact({_STATE: own.to_text()}, {_LIVE: attempt.id}, ttl=attempt.lease)

    def _records(self) -> list[dict[str, Any]]:
        records = describe_all(self._store.items(PREFIX))["attempts"]
        return [it for it in records if it["attempt"]["change"] == RECONFIGURE]
