"""What a step is, and what it can know of the steps before it.

Every task compiles the files of all steps anew on its host. So a step imports what does its work only when it runs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Callable, ClassVar, Generic, Optional, TypeVar, cast

from .._errors import Failure
from .._rules.attempt import Secrets, Target
from .._rules.decision import Case
from .._rules.results import Done

if TYPE_CHECKING:
    from .in_cluster.cluster import Cluster
    from .on_host.host import Host

R = TypeVar("R", bound=Done)

FORWARD = 0  # The tries to finish an attempt after a failure count from 1.
ON_ANOTHER_HOST = "The restore stops, as it has failed on"


@dataclass(frozen=True)
class Step(Generic[R]):
    """Its fields are its request, which `due` makes on the controller. R is its result."""

    name: ClassVar[str]  # A task gives it as `step`, and registers __cleanjoin_NAME.
    begins: ClassVar[bool] = False  # With it, the attempt has something to undo.
    departs: ClassVar[bool] = False  # It commits a departure.
    closes: ClassVar[bool] = False  # It closes the journal of a change that has not ended by itself.
    chooses_helper: ClassVar[bool] = False  # Its task tries each control plane, until one can act for the cluster.

    @classmethod
    def due(cls, progress: Progress) -> Optional[Step[R]]:
        """None if it does not apply, or if what it depends on has failed."""
        return cls()


class HostStep(Step[R]):
    def take(self, host: Host) -> R:
        with host.alone():
            return self.run(host)

    def run(self, host: Host) -> R:
        raise NotImplementedError


class ClusterStep(Step[R]):
    """It runs on a healthy control plane, the helper."""

    def run(self, cluster: Cluster) -> R:
        raise NotImplementedError


class ModuleStep(Step[R]):
    """A task of a public module takes it."""


class EarlierFailure(Failure):
    """Of a step that could not fail its own task, as it was taken for a batch or on one helper after another."""

    def __init__(self, message: str, task: str) -> None:
        super().__init__(message)
        self.task = task


@dataclass(frozen=True)
class Taken:
    try_number: int
    result: Optional[Done]  # None if it has failed
    error: str = ""
    task: str = ""
    helper_left: bool = False


@dataclass(frozen=True)
class Progress:
    """How far a case has come. A step that has failed or was skipped proves nothing."""

    case: Case
    try_number: int = FORWARD
    taken: Mapping[type[Step[Any]], Taken] = field(default_factory=dict)
    helper: str = ""  # for this try
    why_no_helper: str = ""
    target: Optional[Target] = None
    secrets: Callable[[], Secrets] = Secrets
    is_batch: bool = False  # Its host goes in step with others.
    together: Sequence[Progress] = ()  # of each host of a restore, its own too

    def of(self, step: type[Step[R]]) -> Optional[R]:
        """Its result in this try."""
        return self.ever(step) if self.has_tried(step) else None

    def ever(self, step: type[Step[R]]) -> Optional[R]:
        return cast(Optional[R], self.taken[step].result) if step in self.taken else None

    def has_tried(self, step: type[Step[Any]]) -> bool:
        return step in self.taken and self.taken[step].try_number == self.try_number

    def has_failed(self, step: type[Step[Any]]) -> bool:
        return self.has_tried(step) and not self.taken[step].result

    def require(self, step: type[Step[R]]) -> R:
        if result := self.of(step):
            return result
        for failed in map(self.taken.__getitem__, self.errors):
            raise EarlierFailure(failed.error, failed.task)
        raise EarlierFailure(self.why_no_helper or f"The step {step.name} has failed; see Ansible's output.", "")

    def require_of_all(self, step: type[Step[R]]) -> list[R]:
        for other in (it for it in self.together if not it.of(step)):
            raise EarlierFailure(f"{ON_ANOTHER_HOST} {other.case.name}.", "")
        return [it.require(step) for it in self.together]

    @property
    def errors(self) -> dict[type[Step[Any]], str]:
        """Of this try."""
        return {step: it.error for step, it in self.taken.items() if self.has_failed(step)}
