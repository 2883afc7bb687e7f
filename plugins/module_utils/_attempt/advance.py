"""The steps on a host from its journal to the commit. Each is written down before it acts."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from .._errors import Failure, Pending
from .._host import disk, kubelet, programs
from .._kube.local import connect_local
from .._kubeadm import layout, written
from .._kubeadm.phases import Phases
from .._waiting import Deadline, wait_for
from . import credentials, node
from .journal import ABANDONED, COMMITTED, COMMITTING, OPEN, Journal
from .model import BOOTSTRAP, TAINT, Result


def found(journal: Journal) -> Result:
    with _step(journal, "found", journal.attempt.tasks_timeout) as phases:
        phases.init()
        journal.note("founded")
        _await_control_plane(journal)
    return {"changed": True}


def join_worker(journal: Journal) -> Result:
    with _step(journal, "join_worker", journal.attempt.tasks_timeout) as phases:
        phases.join_worker()
    return {"changed": True}


def write_certificates(journal: Journal) -> Result:
    with _step(journal, "write_certificates") as phases:
        phases.write_certificates()
    return {"changed": True}


def start_etcd(journal: Journal, initial_cluster: str) -> Result:
    with _step(journal, "start_etcd") as phases:
        phases.start_etcd(initial_cluster)
        disk.write_atomically(journal.places.etcd_manifest, written.text_of(layout.manifest("etcd")))
        if len({member.partition("=")[0] for member in initial_cluster.split(",")}) <= 2:
            # Once it is one of two voters, quorum needs this etcd to come back after a reboot. In a larger cluster,
            # the claim was granted only with enough working voters to do without it.
            journal.snapshot.lift_guard()
    return {"changed": True}


def start_control_plane(journal: Journal) -> Result:
    with _step(journal, "start_control_plane", journal.attempt.tasks_timeout) as phases:
        phases.start_control_plane()
        _await_control_plane(journal)
        if not layout.KUBELET_CONF.exists() or not _is_registered(journal):
            # It has been knocking at this API server since etcd started, and has backed off for many seconds.
            kubelet.systemctl("restart")
        phases.finish_control_plane()
    return {"changed": True}


def seal(journal: Journal) -> Result:
    """The last step before the commit: from here on the host survives a reboot."""
    with _step(journal, "seal"):
        # Our flag hid the taints of the kubelet's configuration file, as only the user's own flag should.
        if written.flag(written.text_of(layout.KUBELET_FLAGS), "register-with-taints") == TAINT:
            journal.taints = written.configured_taints(written.text_of(layout.KUBELET_CONFIG))
        journal.save()
        journal.snapshot.lift_guard()
    return {"changed": True, "taints": journal.taints}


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
def _step(journal: Journal, name: str, tasks_timeout: int = 0) -> Iterator[Phases]:
    """`tasks_timeout` is how long the user's tasks may take after this step."""
    _require_unfenced(journal)
    attempt = journal.attempt
    journal.expect_back(attempt.lease)
    journal.note(name)

    def run(argv: Sequence[str]) -> None:
        log = journal.places.logs / "kubeadm.log"
        programs.run(
            argv, attempt.step_timeout, owner=attempt.id, log=log, checkpoint=lambda: _require_unfenced(journal)
        )

    try:
        yield Phases(journal.places.volatile, run)
    finally:
        journal.expect_back(attempt.lease + tasks_timeout)
        with contextlib.suppress(OSError):  # A full disk must not hide the step's own error.
            journal.save()


def _require_unfenced(journal: Journal) -> None:
    if journal.state != OPEN or journal.places.fence.exists():
        raise Failure(f"Attempt {journal.attempt.id} is being reverted, so this step stops.")
    if not journal.places.volatile.exists():
        raise Failure("The host has rebooted since the attempt began.")


def _await_control_plane(journal: Journal) -> None:
    def look() -> None:
        _require_unfenced(journal)
        running = {container.name for container in journal.snapshot.runtime.running_containers()}
        missing = [component for component in layout.COMPONENTS if component not in running]
        if missing:
            raise Pending(f"no container runs for {', '.join(missing)}")
        connect_local().ready()

    wait_for("the host's control plane to start", look, Deadline(journal.attempt.step_timeout))


def _is_registered(journal: Journal) -> bool:
    try:
        return node.own(connect_local(), journal.attempt) is not None
    except Pending:
        return False
