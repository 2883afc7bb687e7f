"""The host's half of a revert. Each step acts on what it observes, and is safe to repeat."""

from __future__ import annotations

import os
from collections.abc import Mapping

from .._errors import Pending
from .._host import disk, kubelet
from .._host.runtime import Container
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for
from .journal import REVERTED, Journal
from .model import Result

_PATIENCE = 60


def withdraw(journal: Journal) -> Result:
    """Take the API server out before its etcd goes, so that no client is left with a broken one."""
    _note_volumes(journal, {})
    for manifest in map(layout.manifest, layout.API_COMPONENTS):
        if manifest.exists():
            disk.move_aside(f"{os.path.realpath(manifest.parent)}/{manifest.name}", journal.places.aside / "withdrawn")

    def stop_containers() -> None:
        running = [container for container in _containers(journal) if container.name in layout.API_COMPONENTS]
        if running:
            journal.snapshot.runtime.stop_containers(running)
            raise Pending(f"{running[0].name} was still running")

    wait_for("the host's API server to stop", stop_containers, Deadline(_PATIENCE), interval=0.1)
    return {"changed": True}


def stop(journal: Journal, volumes: Mapping[str, bool]) -> Result:
    """Stop the kubelet, and remove the Pods that were not there before."""
    if not journal.intents:
        return {"changed": False}
    kubelet.systemctl("stop")  # First, since it needs no room on the disk.
    _note_volumes(journal, volumes)
    journal.note("stop")
    if journal.attempt.departure:  # It has had no guard, and must not register again if it reboots now.
        disk.delete_folder(journal.places.volatile)
        kubelet.set_guard(marker=journal.places.volatile)

    def remove_pods() -> None:
        # A sandbox that the runtime cannot remove runs nothing. `restore` goes ahead, and lists it.
        journal.snapshot.runtime.remove_pods(journal.snapshot.new_pods())
        running = _containers(journal)
        if running:
            raise Pending(f"{running[0].name} still runs")

    wait_for("the attempt's Pods to stop", remove_pods, Deadline(_PATIENCE))
    return {"changed": True}


def restore(journal: Journal, cluster_is_clean: bool) -> Result:
    """Put the files and services back. The journal stays unfinished for as long as anything is left."""
    places = journal.places
    # Once more, for a Pod that the kubelet asked for with its last breath.
    journal.snapshot.runtime.remove_pods(journal.snapshot.new_pods() if journal.intents else [])
    # Only keys that we have made are deleted.
    keys = [] if journal.attempt.departure else journal.layout.credentials()
    findings = journal.snapshot.restore(journal.volumes, keys, places.copies, places.aside)
    if cluster_is_clean and not findings.residue:
        journal.finish(REVERTED)
    return {"changed": True, "residue": findings.residue, "never_undone": findings.never_undone}


def _containers(journal: Journal) -> list[Container]:
    running = journal.snapshot.runtime.running_containers()
    return [container for container in running if container.pod_id not in journal.snapshot.pod_ids]


def _note_volumes(journal: Journal, volumes: Mapping[str, bool]) -> None:
    """Remembered, because the Pods and manifests that name them are about to go."""
    manifests = "".join(written.text_of(layout.manifest(component)) for component in layout.COMPONENTS)
    known = {**dict.fromkeys(written.host_paths(manifests), False), **journal.volumes, **volumes}
    if known != journal.volumes:
        journal.volumes = known
        journal.save()
