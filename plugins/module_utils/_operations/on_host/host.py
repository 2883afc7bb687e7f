"""An attempt's own host, as its steps get it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ..._attempt.journal import Journal, host_lock
from ..._distributions import choice as distributions
from ..._distributions.base import Distribution
from ..._errors import Failure, Refusal
from ..._host import identity
from ..._rules.attempt import Attempt

# A step that is told to stop does so within one call to the runtime or to systemd.
_LOCK_PATIENCE = 150


class Host:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt = attempt

    @property
    def distribution(self) -> Distribution:
        return distributions.named(self.attempt.distribution)

    def require_its_machine(self) -> None:
        if not self.attempt.machine.is_same_as(identity.here()):
            raise Refusal(f"The connection to {self.attempt.host} leads to another machine than the attempt's.")

    @contextmanager
    def alone(self) -> Iterator[None]:
        self.require_its_machine()
        with host_lock(_LOCK_PATIENCE):
            yield

    def any_journal(self) -> Journal | None:
        return Journal.load(self.attempt.id)

    def journal(self) -> Journal:
        """It must be unfinished. The host may have joined anew since, and an old snapshot would undo that."""
        journal = self.any_journal()
        if not journal:
            raise Failure(f"The journal of attempt {self.attempt.id} is gone from the host.")
        if journal.finished:
            raise Refusal(f"Attempt {self.attempt.id} is already {journal.state}.")
        return journal
