"""What the steps on a host share, and the last before the commit. Each is written down before it acts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from .._attempt import node
from .._attempt.journal import OPEN, Journal
from .._attempt.model import CONTROL_PLANE, TAINT, Result
from .._errors import Failure, Pending
from .._kube.local import connect_as
from .._kubeadm import layout, written
from .._waiting import Checkpoint, Deadline, wait_for


@contextlib.contextmanager
def step(journal: Journal, name: str, tasks_timeout: int = 0) -> Iterator[None]:
    """`tasks_timeout` is how long the user's tasks may take after this step."""
    require_unfenced(journal)
    journal.was_in_use |= bool(journal.intents) and journal.is_overdue
    journal.expect_back(journal.attempt.lease)
    journal.note(name)
    try:
        yield
    except Failure:
        if not journal.places.fence.exists():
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


def require_unfenced(journal: Journal) -> None:
    if journal.state != OPEN or journal.places.fence.exists():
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
    wait_for(what, look, Deadline(journal.attempt.step_timeout), interval=0.1)


def seal(journal: Journal) -> Result:
    """The last step before the commit: from here on the host survives a reboot."""
    with step(journal, "seal"):
        # Our flag hid the taints of the kubelet's configuration file, as only the user's own flag should.
        if written.flag(written.text_of(layout.KUBELET_FLAGS), "register-with-taints") == TAINT:
            journal.taints = written.configured_taints(written.text_of(layout.KUBELET_CONFIG))
        journal.save()
        journal.snapshot.lift_guard()
    return {"changed": True, "reached": "seal", "taints": journal.taints}
