"""The host's half of a revert. Each step acts on what it observes, and is safe to repeat."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from .._errors import Failure, Pending
from .._etcd.connection import connect_local
from .._etcd.store import Store
from .._host import disk, kubelet, programs
from .._kubeadm import layout, written
from .._waiting import Deadline, wait_for
from .journal import OPEN, REVERTED, Journal, Places
from .model import BOOTSTRAP, CONTROL_PLANE, Result

_NODE_KEYS = "/registry/minions/"
# Enough for an API server to take itself out of the `kubernetes` Service.
_GRACE_SECONDS = 2
_PATIENCE = 60


def stop_running_step(attempt_id: str) -> None:
    """Done before the host's lock is taken, since that step holds it."""
    with contextlib.suppress(FileNotFoundError):
        Places(attempt_id).fence.touch()
    programs.kill_owned(attempt_id)


def fence(journal: Journal) -> Result:
    """Save the logs, and say how far the attempt got."""
    is_open = journal.state == OPEN
    if is_open:
        _save_logs(journal)
        if journal.attempt.kind == CONTROL_PLANE and layout.manifest("etcd").exists():
            # Its etcd may be a voter that quorum needs. The guard still holds back a host that rebooted.
            with contextlib.suppress(Failure):
                kubelet.systemctl("start")
    return {
        "changed": is_open,
        "state": journal.state,
        "intents": journal.intents,
        "peer_url": journal.peer_url,
        "logs": str(journal.places.logs),
        "objection": _objection_to_reverting(journal) if is_open and journal.attempt.kind == BOOTSTRAP else "",
    }


def withdraw(journal: Journal) -> Result:
    """Take the API server out before its etcd goes, so that no client is left with a broken one."""
    _note_volumes(journal, {})
    for manifest in map(layout.manifest, layout.API_COMPONENTS):
        if manifest.exists():
            disk.move_aside(os.path.realpath(manifest.parent) + f"/{manifest.name}", journal.places.aside)
    runtime = journal.snapshot.runtime

    def stop_containers() -> None:
        pods = {pod.id for pod in journal.snapshot.new_pods()}
        running = [it for it in runtime.running_containers() if it.pod_id in pods and it.name in layout.API_COMPONENTS]
        for container in running:
            runtime.stop_container(container, _GRACE_SECONDS)
        if running:
            raise Pending(f"{running[0].name} was still running")

    wait_for("the host's API server to stop", stop_containers, Deadline(_PATIENCE))
    return {"changed": True}


def stop(journal: Journal, volumes: Mapping[str, bool] | None = None) -> Result:
    """Stop the kubelet, and remove the Pods that were not there before."""
    if not journal.intents:
        return {"changed": False}
    _note_volumes(journal, volumes or {})
    journal.note("stop")
    kubelet.systemctl("stop")

    def remove_pods() -> None:
        pods = journal.snapshot.new_pods()
        errors = []
        for pod in pods:
            try:
                journal.snapshot.runtime.remove_pod(pod)
            except Pending as error:
                errors.append(f"Pod {pod.name}: {error}")
        if pods:
            raise Pending("; ".join(errors) or "more keep appearing")

    wait_for("the attempt's Pods to be removed", remove_pods, Deadline(_PATIENCE), interval=0.1)
    return {"changed": True}


def restore(journal: Journal, cluster_is_clean: bool) -> Result:
    """Put the files and services back. The journal stays unfinished for as long as anything is left."""
    places = journal.places
    findings = journal.snapshot.restore(journal.volumes, places.copies, places.aside)
    _discard_credentials(journal)
    if cluster_is_clean and not findings.residue:
        journal.finish(REVERTED)
    return {"changed": True, "residue": findings.residue, "never_undone": findings.never_undone}


def _note_volumes(journal: Journal, volumes: Mapping[str, bool]) -> None:
    """Remembered, because the Pods and manifests that name them are about to go."""
    manifests = "".join(written.text_of(layout.manifest(component)) for component in layout.COMPONENTS)
    known = {**dict.fromkeys(written.host_paths(manifests), False), **journal.volumes, **volumes}
    if known != journal.volumes:
        journal.volumes = known
        journal.save()


def _discard_credentials(journal: Journal) -> None:
    """Data is kept aside, but no key that the attempt brought to the host."""
    for path in journal.layout.credentials():
        copy = disk.mirrored(path, journal.places.aside)
        if not disk.is_direct(str(copy)):
            continue
        for moved in (copy, *copy.parent.glob(f"{copy.name}.[0-9]*")):
            if moved.is_dir() and not moved.is_symlink():
                disk.delete_folder(moved)
            elif os.path.lexists(moved):
                moved.unlink()


def _save_logs(journal: Journal) -> None:
    """As far as it goes: a full disk must not stop the revert."""
    logs = journal.places.logs
    units = (f"--unit={unit}" for unit in ("kubelet", "containerd", "crio", "cri-docker"))
    with contextlib.suppress(Failure):
        since = f"--since=@{int(journal.began)}"
        programs.run(["journalctl", "--no-pager", "--lines=10000", since, *units], 10, log=logs / "services.log")
    for source in Path("/var/log/pods").glob("*/*/*.log"):
        with contextlib.suppress(OSError):
            if source.stat().st_mtime >= journal.began:
                copy = logs / source.relative_to("/var/log")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, copy)


def _objection_to_reverting(journal: Journal) -> str:
    """A cluster that others have joined is no longer the attempt's to destroy."""
    if not layout.manifest("etcd").exists() or "stop" in journal.intents:
        return ""
    try:
        etcd = connect_local()
        members = etcd.members()
        others = [member.name or member.id for member in members] if len(members) > 1 else []
        others += [key.removeprefix(_NODE_KEYS) for key in Store(etcd).keys(_NODE_KEYS, limit=10)]
    except Failure as failure:
        # Nobody can have joined a cluster that never came up.
        return f"Its etcd cannot say whether others have joined: {failure}" if "founded" in journal.intents else ""
    others = sorted(set(others) - {journal.attempt.node_name})
    return f"Others have joined its cluster: {', '.join(others)}." if others else ""
