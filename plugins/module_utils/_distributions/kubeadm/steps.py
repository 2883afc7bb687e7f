"""The steps forward on a host of kubeadm."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..._attempt import advance, node
from ..._attempt.advance import advertised_address
from ..._attempt.journal import Journal
from ..._errors import Failure, Pending
from ..._host import disk, endpoint, kubelet, layout, network, programs, services, written
from ..._host.crashes import Stuck, Watch
from ..._host.files import Tree
from ..._host.layout import Layout
from ..._kube.local import connect_local
from ..._redaction import redact
from ..._rules.attempt import CONTROL_PLANE, ETCD, TAINT, WORKER, Secrets, Target
from ..._waiting import Checkpoint, Deadline, wait_for
from . import config
from .config import Documents, Registration
from .phases import Phases


def prepare(journal: Journal, secrets: Secrets, address: str, target: Target | None) -> None:
    attempt, documents = journal.attempt, Documents(secrets.documents)
    if not journal.snapshot.kubelet_service.enabled:
        services.systemctl("enable", kubelet.UNIT)  # or the committed host would not survive a reboot
    if attempt.join_tasks:
        return
    _move_old_certificate_aside(journal)
    advertised = advertised_address(attempt.kind, address, target)
    node_ip = address or ("" if not advertised or network.is_default(advertised) else advertised)
    moot_checks, has_own_taints = _moot_checks(journal.layout), "taints" in attempt.labels_and_taints
    host = Registration(attempt.node_name, advertised, node_ip, attempt.label, TAINT, moot_checks, has_own_taints)
    phases = Phases(journal.places.volatile, programs.run)
    if target:
        certificate_key = secrets.certificate_key if attempt.kind == CONTROL_PLANE else ""
        join = documents.for_join(host, str(phases.discovery_path), certificate_key)
        server = endpoint.to_join_through(target.server, target.own_server, control_plane=attempt.kind != WORKER)
        phases.prepare_join(join, config.discovery(server, target.authority_data, secrets.token), target.configuration)
        for_etcd = config.for_manifests(join, target.configuration) if attempt.kind == CONTROL_PLANE else []
    else:
        for_etcd = documents.for_init(host, secrets.token, attempt.token_description)
        phases.prepare_init(for_etcd)
    if journal.layout.etcd_data and (folder := phases.patched_etcd_data(for_etcd)):
        _follow_etcd_data(journal, folder)


def _move_old_certificate_aside(journal: Journal) -> None:
    """The kubelet would present one that is left from an earlier cluster, in place of asking for its own."""
    current = Path(os.path.realpath(layout.KUBELET_FLAGS.with_name("pki")), "kubelet-client-current.pem")
    if os.path.lexists(current):
        disk.move_aside(str(current), journal.places.aside)


def _moot_checks(folders: Layout) -> list[str]:
    """kubeadm takes a new disk's lost+found for etcd's data. The host has been found to have no more there."""
    is_own_disk = folders.etcd_data and os.path.isdir(f"{folders.etcd_data}/lost+found")
    return [f"DirAvailable-{folders.etcd_data.replace('/', '-')}"] if is_own_disk else []


def _follow_etcd_data(journal: Journal, folder: str) -> None:
    moved = replace(journal.layout, etcd_data=folder)
    if moved.traces():
        raise Failure(f"A patch puts etcd's data into {folder}, which is not empty. Move what is there away.")
    journal.layout = moved
    journal.snapshot.trees.append(Tree.take(folder, journal.places.copies))
    journal.save()


def found(journal: Journal) -> None:
    with _step(journal, "found", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.init()
        journal.note("founded")
        _await_control_plane(journal, checkpoint)
        deadline = Deadline(journal.attempt.step_timeout)
        wait_for("the Node to be tainted", lambda: node.mark(connect_local(), journal.attempt), deadline)


def join(journal: Journal, token: str) -> None:
    with _step(journal, "join_worker", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.join_worker()
        advance.await_registration(journal, checkpoint)


def write_certificates(journal: Journal) -> None:
    with _step(journal, "write_certificates") as (phases, _):
        # A kubelet that starts without it would see etcd's manifest only at its next poll, 20 s later.
        layout.MANIFESTS.mkdir(mode=0o700, parents=True, exist_ok=True)
        phases.write_certificates()


def start_etcd(journal: Journal, initial_cluster: str, target: Target) -> None:
    from . import catching_up

    with _step(journal, "start_etcd") as (phases, checkpoint):
        phases.start_etcd(initial_cluster)
        disk.write_atomically(journal.places.etcd_manifest, written.text_of(layout.manifest("etcd")))
        catching_up.wait(journal, target, checkpoint)
        others = len({member.partition("=")[0] for member in initial_cluster.split(",")}) - 1
        _lift_guard_for_quorum(journal, others)


def start_control_plane(journal: Journal) -> None:
    with _step(journal, "start_control_plane", journal.attempt.tasks_timeout) as (phases, checkpoint):
        phases.start_control_plane()
        # From then on it knows the kubelet's token, though it is ready only a little later.
        _await_control_plane(journal, checkpoint, only_check="informer-sync")
        if not layout.KUBELET_CONF.exists() or not _is_registered(journal):
            # It has been knocking at this API server since etcd started, and has backed off for many seconds.
            services.systemctl("restart", kubelet.UNIT)
        phases.finish_control_plane()
        _await_control_plane(journal, checkpoint)


def hand_over(journal: Journal, voters: int) -> None:
    """To the user's join tasks, which promote the member when they see fit."""
    with advance.handing_over(journal):
        if journal.attempt.has_member:
            _lift_guard_for_quorum(journal, voters)


def take_back(journal: Journal) -> None:
    journal.taken_back = time.time()
    with _step(journal, "take_back", journal.attempt.tasks_timeout) as (_, checkpoint):
        if not layout.KUBELET_FLAGS.exists():
            raise Failure("The join tasks have ended, and kubeadm has not configured the host's kubelet.")
        if journal.attempt.kind == CONTROL_PLANE:
            _await_control_plane(journal, checkpoint)
        advance.await_registration(journal, checkpoint)


def _lift_guard_for_quorum(journal: Journal, other_voters: int) -> None:
    """Once it is one of two voters, quorum needs this etcd to come back after a reboot.

    In a larger cluster, the claim was granted only with enough working voters to do without it.
    """
    if other_voters <= 1:
        journal.snapshot.lift_guard()


@contextlib.contextmanager
def _step(journal: Journal, name: str, tasks_timeout: int = 0) -> Iterator[tuple[Phases, Checkpoint]]:
    """One that ends early when it is certain to fail."""
    attempt, snapshot = journal.attempt, journal.snapshot
    watch = Watch(snapshot.runtime, _components(journal), snapshot.pod_ids, lambda: _configured_at(journal))

    def checkpoint() -> None:
        advance.require_not_stopped(journal)
        watch.check()

    def run(argv: Sequence[str]) -> None:
        log = journal.places.logs / "kubeadm.log"
        programs.run(argv, attempt.step_timeout, owner=attempt.id, log=log, checkpoint=checkpoint)

    phases = Phases(journal.places.volatile, run)
    with advance.step(journal, name, tasks_timeout):
        try:
            yield phases, checkpoint
        except Stuck:
            raise
        except Failure as failure:
            if journal.places.stop_mark.exists():
                raise
            raise Failure(_with_causes(str(failure), journal, watch, phases)) from failure


def _with_causes(error: str, journal: Journal, watch: Watch, phases: Phases) -> str:
    """They go first, as the error is often no more than a timeout."""
    from . import signing

    causes = [signing.hold_up(phases.discovery_path, journal.attempt.node_name), *watch.causes()]
    folder = written.setting(written.text_of(layout.KUBELET_CONFIG), "staticPodPath")
    if journal.attempt.kind != WORKER and folder and os.path.realpath(folder) != os.path.realpath(layout.MANIFESTS):
        causes.append(f"kubeadm writes to {layout.MANIFESTS}, but the kubelet's staticPodPath is {folder}.")
    awaited = "etcd" if "learner" in error else "kube-apiserver" if re.search("API server|apiserver", error) else ""
    return redact("\n".join(filter(None, (*causes, error, *watch.clues(awaited)))))


def _components(journal: Journal) -> Sequence[str]:
    return layout.COMPONENTS if journal.attempt.datastore == ETCD else layout.API_COMPONENTS


def _configured_at(journal: Journal) -> float | None:
    flags = written.text_of(layout.KUBELET_FLAGS)
    is_ours = flags and (journal.attempt.join_tasks or journal.attempt.label in flags)
    return layout.KUBELET_FLAGS.stat().st_mtime if is_ours else None


def _await_control_plane(journal: Journal, checkpoint: Checkpoint, only_check: str = "") -> None:
    def look() -> None:
        checkpoint()
        journal.snapshot.runtime.require_running(_components(journal))
        connect_local().ready(only_check)

    wait_for("the host's control plane to start", look, Deadline(journal.attempt.step_timeout), interval=0.1)


def _is_registered(journal: Journal) -> bool:
    try:
        return node.named(connect_local(), journal.attempt) is not None
    except Pending:
        return False
