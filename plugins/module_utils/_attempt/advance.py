"""What the steps forward on a host share. Each is written down before it acts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._errors import Failure, Pending
from .._host import layout, network
from .._kube.local import connect_as
from .._rules.attempt import CONTROL_PLANE, Target
from .._rules.results import OPEN
from .._waiting import Checkpoint, Deadline, wait_for
from . import node
from .journal import Journal


@contextlib.contextmanager
def step(journal: Journal, name: str, tasks_timeout: int = 0) -> Iterator[None]:
    """`tasks_timeout` is how long the user's tasks may take after this step."""
    require_not_stopped(journal)
    journal.was_in_use |= bool(journal.intents) and journal.is_overdue
    journal.expect_back(journal.attempt.lease)
    journal.note(name)
    try:
        yield
    except Failure:
        if not journal.places.stop_mark.exists():
            journal.failed_step = name
        raise
    finally:
        journal.expect_back(journal.attempt.lease + tasks_timeout)
        with contextlib.suppress(OSError):  # A full disk must not hide the step's own error.
            journal.save()


@contextlib.contextmanager
def handing_over(journal: Journal) -> Iterator[None]:
    """The step after which a join goes on out of our sight, so that all of it counts as begun."""
    attempt = journal.attempt
    journal.intents += ["start_etcd"] * attempt.has_member + ["start_control_plane"] * (attempt.kind == CONTROL_PLANE)
    with step(journal, "hand_over", attempt.tasks_timeout):
        yield


def require_not_stopped(journal: Journal) -> None:
    if journal.state != OPEN or journal.places.stop_mark.exists():
        raise Failure(f"Attempt {journal.attempt.id} is being reverted, so this step stops.")
    if not journal.places.volatile.exists():
        raise Failure("The host has rebooted since the attempt began.")


def await_registration(journal: Journal, checkpoint: Checkpoint) -> None:
    """Here, where a kubelet that crashes is seen. Whose Node it is, the helper judges."""

    def look() -> None:
        checkpoint()
        api = connect_as(layout.KUBELET_CONF)
        try:
            is_missing = api and not node.named(api, journal.attempt)
        except Failure:
            return
        if is_missing:
            raise Pending("there is no such Node")

    what = f"the kubelet to register Node {journal.attempt.node_name}"
    wait_for(what, look, Deadline(journal.attempt.step_timeout), interval=0.3)


def advertised_address(kind: str, given: str, target: Target | None) -> str:
    """Empty leaves it to the distribution."""
    return given or (network.address_towards(target.member_addresses) if target and kind == CONTROL_PLANE else "")
