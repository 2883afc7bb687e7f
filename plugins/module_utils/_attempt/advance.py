"""The steps on a host from its journal to the commit. Each is written down before it acts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from .._errors import Failure, Pending
from .._host import disk, kubelet, programs
from .._host.crashes import CrashLoop, Watch
from .._kube.local import connect_as, connect_local
from .._kubeadm import layout, written
from .._kubeadm.phases import Phases
from .._waiting import Deadline, wait_for
from . import credentials, node
from .journal import ABANDONED, COMMITTED, COMMITTING, OPEN, Journal
from .model import BOOTSTRAP, TAINT, Result, Target

Checkpoint = Callable[[], None]


def found(journal: Journal) -> Result:
    with _step(journal, "found", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.init()
        journal.note("founded")
        _await_control_plane(journal, checkpoint)
    return {"changed": True}


def join_worker(journal: Journal) -> Result:
    with _step(journal, "join_worker", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.join_worker()
        _await_registration(journal, checkpoint)
    return {"changed": True}


def write_certificates(journal: Journal) -> Result:
    with _step(journal, "write_certificates") as (phases, _):
        phases.write_certificates()
    return {"changed": True, "peer_url": journal.peer_url}


def start_etcd(journal: Journal, initial_cluster: str, target: dict[str, Any]) -> Result:
    from . import catching_up  # Only this step needs an etcd client compiled.

    with _step(journal, "start_etcd") as (phases, checkpoint):
        phases.start_etcd(initial_cluster)
        disk.write_atomically(journal.places.etcd_manifest, written.text_of(layout.manifest("etcd")))
        catching_up.wait(journal, Target(**target), checkpoint)
        if len({member.partition("=")[0] for member in initial_cluster.split(",")}) <= 2:
            # Once it is one of two voters, quorum needs this etcd to come back after a reboot. In a larger cluster,
            # the claim was granted only with enough working voters to do without it.
            journal.snapshot.lift_guard()
    return {"changed": True}


def start_control_plane(journal: Journal) -> Result:
    with _step(journal, "start_control_plane", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.start_control_plane()
        # From then on it knows the kubelet's token, though it is ready only a little later.
        _await_control_plane(journal, checkpoint, only_check="informer-sync")
        if not layout.KUBELET_CONF.exists() or not _is_registered(journal):
            # It has been knocking at this API server since etcd started, and has backed off for many seconds.
            kubelet.systemctl("restart")
        phases.finish_control_plane()
        _await_control_plane(journal, checkpoint)
    # Only a live run may lift the guard, and this step may have outlived its run. A second voter has no guard left.
    is_ready_to_seal = not (journal.attempt.tasks_timeout or kubelet.is_guarded())
    return seal(journal) if is_ready_to_seal else {"changed": True}


def seal(journal: Journal) -> Result:
    """The last step before the commit: from here on the host survives a reboot."""
    with _step(journal, "seal"):
        # Our flag hid the taints of the kubelet's configuration file, as only the user's own flag should.
        if written.flag(written.text_of(layout.KUBELET_FLAGS), "register-with-taints") == TAINT:
            journal.taints = written.configured_taints(written.text_of(layout.KUBELET_CONFIG))
        journal.save()
        journal.snapshot.lift_guard()
    return {"changed": True, "reached": "seal", "taints": journal.taints}


def close(journal: Journal) -> Result:
    """Follow the cluster's decision to commit. For a bootstrap, this is the decision."""
    if journal.state == COMMITTED:
        return {"changed": False, "state": COMMITTED}
    if journal.state == OPEN and journal.attempt.kind == BOOTSTRAP:
        _require_unfenced(journal)
    elif journal.state not in (OPEN, COMMITTING):
        raise Failure(f"Attempt {journal.attempt.id} is {journal.state}, and cannot be committed.")
    journal.state = COMMITTING
    journal.save()
    _remove_marks(journal)
    # Someone may have reset the host while its commit was unfinished.
    journal.finish(COMMITTED if layout.KUBELET_CONF.exists() else ABANDONED)
    return {"changed": True, "state": journal.state}


def abandon(journal: Journal) -> Result:
    """End an attempt that did not commit, on a host that others have built on since."""
    journal.snapshot.lift_guard()
    _remove_marks(journal)
    journal.finish(ABANDONED)
    return {"changed": True}


def _remove_marks(journal: Journal) -> None:
    attempt, flags = journal.attempt, written.text_of(layout.KUBELET_FLAGS)
    if attempt.label not in flags:
        return
    if attempt.kind == BOOTSTRAP:
        api, deadline = connect_local(), Deadline(attempt.undo_timeout)
        wait_for("the Node to lose its joining taint", lambda: node.unmark(api, attempt, journal.taints), deadline)
        wait_for("the token to be revoked", lambda: credentials.revoke_token(api, attempt), deadline)
    flags = written.without_item(
        written.without_item(flags, "node-labels", attempt.label), "register-with-taints", TAINT
    )
    disk.write_atomically(layout.KUBELET_FLAGS, flags, layout.KUBELET_FLAGS.stat().st_mode & 0o777)


@contextlib.contextmanager
def _step(journal: Journal, name: str, tasks_timeout: int = 0) -> Iterator[tuple[Phases, Checkpoint]]:
    """`tasks_timeout` is how long the user's tasks may take after this step."""
    _require_unfenced(journal)
    attempt = journal.attempt
    journal.expect_back(attempt.lease)
    journal.note(name)
    watch = Watch(
        journal.snapshot.runtime, layout.COMPONENTS, journal.snapshot.pod_ids, lambda: _configured_at(journal)
    )

    def checkpoint() -> None:
        _require_unfenced(journal)
        watch.check()

    def run(argv: Sequence[str]) -> None:
        log = journal.places.logs / "kubeadm.log"
        programs.run(argv, attempt.step_timeout, owner=attempt.id, log=log, checkpoint=checkpoint)

    try:
        yield Phases(journal.places.volatile, run), checkpoint
    except CrashLoop:
        raise
    except Failure as failure:
        raise Failure(f"{failure}{watch.clues()}") from failure
    finally:
        journal.expect_back(attempt.lease + tasks_timeout)
        with contextlib.suppress(OSError):  # A full disk must not hide the step's own error.
            journal.save()


def _require_unfenced(journal: Journal) -> None:
    if journal.state != OPEN or journal.places.fence.exists():
        raise Failure(f"Attempt {journal.attempt.id} is being reverted, so this step stops.")
    if not journal.places.volatile.exists():
        raise Failure("The host has rebooted since the attempt began.")


def _configured_at(journal: Journal) -> float | None:
    is_ours = journal.attempt.label in written.text_of(layout.KUBELET_FLAGS)
    return layout.KUBELET_FLAGS.stat().st_mtime if is_ours else None


def _await_registration(journal: Journal, checkpoint: Checkpoint) -> None:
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


def _await_control_plane(journal: Journal, checkpoint: Checkpoint, only_check: str = "") -> None:
    def look() -> None:
        checkpoint()
        running = {container.name for container in journal.snapshot.runtime.running_containers()}
        missing = [component for component in layout.COMPONENTS if component not in running]
        if missing:
            raise Pending(f"no container runs for {', '.join(missing)}")
        connect_local().ready(only_check)

    wait_for("the host's control plane to start", look, Deadline(journal.attempt.step_timeout), interval=0.1)


def _is_registered(journal: Journal) -> bool:
    try:
        return node.own(connect_local(), journal.attempt) is not None
    except Pending:
        return False
