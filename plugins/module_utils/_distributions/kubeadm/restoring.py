"""A restore on a host of kubeadm. One that has its files keeps them, but for the data and the keys that go with it."""

from __future__ import annotations

import os
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..._attempt import node
from ..._attempt.journal import Journal, Places
from ..._errors import Failure, Pending, Refusal
from ..._etcd import data
from ..._host import disk, kubelet, layout, manifests, services, written
from ..._host.crashes import Watch
from ..._host.layout import Layout
from ..._host.snapshot import Snapshot
from ..._kube.local import connect_local
from ..._kube.resources import NODES
from ..._rules.attempt import Attempt, Restoring
from ..._rules.restoring import START
from ..._rules.results import Cleared
from ..._waiting import Checkpoint, Deadline
from ..base import Fit
from . import external_etcd, from_backup, named_files, replacing_pods, restore_tool, serving, stopping
from .distribution import Kubeadm
from .from_backup import Unpacked

_SIGNING_KEY = "service-account-signing-key-file"
_GO_WITH_THE_DATA = (_SIGNING_KEY, "service-account-key-file", named_files.ENCRYPTION)
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_LOGS_SIZE = 128 << 20  # which etcd sets aside for its log


def fit(attempt: Attempt, plan: Restoring, address: str) -> Fit:
    backup = Unpacked(Places(attempt.id))
    if plan.is_blank:
        found = from_backup.fit(backup, attempt, plan, address)
        if backup.has_data:
            _require_room(backup.folders.etcd_data, attempt)
        return found
    for problem, remedy in manifests.faults():
        raise Refusal(f"{problem} {remedy.capitalize()}.")
    own, etcd, theirs = manifests.of("kube-apiserver"), manifests.of("etcd").flags, backup.manifest("kube-apiserver")
    _require_a_place_for_the_data(backup, attempt)
    keys, encryption = dict(_keys_to_replace(backup)), own.flags.get(named_files.ENCRYPTION, "")
    has_changed = theirs.image not in ("", own.image)
    return Fit(
        member_name=etcd.get("name", ""),
        peer_url=etcd.get("initial-advertise-peer-urls", "").split(",")[0],
        encryption=encryption and written.text_of(keys.get(encryption, Path(encryption))),
        own_authority=own.flags.get("client-ca-file", ""),
        backups_authority=backup.named_by("client-ca-file"),
        has_its_signing_key=bool(theirs.command) and own.flags.get(_SIGNING_KEY) not in keys,
        earlier_peer_urls=re.findall(r"=(https?://[^,]+)", etcd.get("initial-cluster", "")),
        warnings=[f"The backup was taken under {theirs.image}, and the host stays at {own.image}."] * has_changed,
    )


def snapshot(places: Places, plan: Restoring) -> tuple[Layout, Snapshot]:
    if plan.is_blank:
        return from_backup.snapshot(Unpacked(places), places)
    folders, keys = (
        Kubeadm().installed_layout(with_etcd=Kubeadm().runs("etcd")),
        dict(_keys_to_replace(Unpacked(places))),
    )
    whole = Snapshot.take([*keys], folders.kubelet_root, Kubeadm().runtime_socket(), places.copies)
    return folders, replace(whole, trees=[it for it in whole.trees if not it.names_only], cni_trees=[])


def prepare_data(journal: Journal, member_name: str, initial_cluster: str, bump: int) -> None:
    backup = Unpacked(journal.places)
    if _plan(journal).is_blank:
        from_backup.prepare(backup, journal)
    if not journal.layout.etcd_data:
        return
    image = (backup.manifest("etcd") if _plan(journal).is_blank else manifests.of("etcd")).image
    options = [f"--name={member_name}", f"--initial-advertise-peer-urls={journal.peer_url}"]
    # The token gives the cluster an ID of its own, so that no member with the earlier data can ever talk to it.
    options += [f"--initial-cluster={initial_cluster}", f"--initial-cluster-token={journal.attempt.id}"]
    if not (_plan(journal).is_blank or _plan(journal).has_served):
        _hold_back(journal)
    services.systemctl("restart" if _plan(journal).is_blank else "start", kubelet.UNIT)
    restore_tool.run(journal, image, _restored(journal), [*options, f"--bump-revision={bump}", "--mark-compacted"])
    _release()
    journal.places.unpacked_snapshot.unlink()

    owner, like = data.owner_of(str(_restored(journal))), os.stat(journal.layout.etcd_data)
    if not owner:
        raise Failure(f"etcd's tool has left no data in {_restored(journal)}.")
    for path in _restored(journal).rglob("*"):
        os.chown(path, like.st_uid, like.st_gid)
        disk.flush(path)
    disk.flush_folders(_restored(journal))
    journal.restoring = replace(_plan(journal), etcd_id=owner.cluster_id, initial_cluster=initial_cluster)
    journal.save()


def stop(journal: Journal) -> None:
    """Their Pods go too, so that the kubelet starts them with no back-off."""
    services.systemctl("stop", kubelet.UNIT)
    deadline = Deadline(journal.attempt.undo_timeout)
    pods = replacing_pods.pods_of(journal, layout.COMPONENTS, deadline)
    stopping.stop(journal.snapshot.runtime, [it.id for it in pods], journal.layout.etcd_data, deadline)
    replacing_pods.remove(journal, pods, deadline)


def start(journal: Journal) -> None:
    backup, member = Unpacked(journal.places), Path(journal.layout.etcd_data, "member")
    if journal.layout.etcd_data and not _has_restored_data(journal):
        if member.exists():
            _rename(member, _earlier(journal))
        _rename(_restored(journal) / "member", member)
    if _plan(journal).is_blank:
        from_backup.install(backup, journal, _plan(journal).initial_cluster)
    else:
        for tree in journal.snapshot.trees:
            from_backup.put(dict(_keys_to_replace(backup, even_if_equal=True))[tree.root], tree.root, journal.places)
    services.systemctl("start", kubelet.UNIT)


def await_serving(journal: Journal, checkpoint: Checkpoint) -> None:
    since, runtime = time.time(), journal.snapshot.runtime
    components = layout.COMPONENTS if journal.layout.etcd_data else layout.API_COMPONENTS
    watch = Watch(runtime, components, journal.snapshot.pod_ids, lambda: since)

    def look() -> None:
        checkpoint()
        runtime.require_running(components)
        connect_local().ready()
        _mark_control_plane(journal.attempt)
        if _plan(journal).is_blank:
            from_backup.finish(journal)

    serving.await_components("the restored control plane", look, watch, Deadline(journal.attempt.step_timeout))


def set_aside(journal: Journal) -> list[str]:
    if not journal.layout.etcd_data:
        return []
    disk.delete_folder(_restored(journal))
    return _move_aside(_earlier(journal), journal.places)


def put_back(journal: Journal) -> Cleared:
    places, trees = journal.places, journal.snapshot.trees
    stays = _put_the_data_back(journal) if journal.layout.etcd_data else []
    errors = [error for tree in trees for error in tree.restore(places.copies, places.aside)]
    changes = [change for tree in trees for change in tree.changes()]
    return Cleared(residue=[*changes, *errors] if changes else [], never_undone=stays)


def _put_the_data_back(journal: Journal) -> list[str]:
    """Restored data that has run is kept too, since someone may have written to it."""
    places, member = journal.places, Path(journal.layout.etcd_data, "member")
    restore_tool.remove(journal)
    _release()
    if _has_restored_data(journal):
        _rename(member, _restored(journal) / "member")
    if _earlier(journal).exists():
        _rename(_earlier(journal), member)
    if START not in journal.intents:
        disk.delete_folder(_restored(journal))
    return [f"{it} has the restored data, and is yours to delete" for it in _move_aside(_restored(journal), places)]


def _move_aside(folder: Path, places: Places) -> list[str]:
    """From a disk of its own only if ours has ample room. Returns the folder if it stays."""
    if not folder.exists():
        return []
    size = sum(path.lstat().st_size for path in folder.rglob("*"))
    if folder.stat().st_dev != places.folder.stat().st_dev and shutil.disk_usage(places.folder).free < 2 * size:
        return [str(folder)]
    disk.move_aside(str(folder), places.aside)
    return []


def _require_a_place_for_the_data(backup: Unpacked, attempt: Attempt) -> None:
    etcd = manifests.of("etcd").flags
    if not Kubeadm().runs("etcd"):
        if backup.has_data:
            raise Refusal("It runs no etcd. Restore the data of an external one with etcd's own tools.")
        return external_etcd.require_the_cluster(backup.cluster_uid, manifests.of("kube-apiserver").flags, Path)
    if not backup.has_data:
        raise Refusal("The backup is of a cluster with an external etcd, and has no data for the host's own.")
    if not all(map(etcd.get, ("name", "initial-advertise-peer-urls", "data-dir"))) or etcd.get("wal-dir"):
        raise Refusal(
            "etcd's manifest must have --name, --initial-advertise-peer-urls and --data-dir, and no --wal-dir."
        )
    return _require_room(Kubeadm().etcd_data(), attempt)


def _require_room(folder: str, attempt: Attempt) -> None:
    """The earlier cluster may be writing there meanwhile."""
    free, needed = disk.free_space(Path(folder)), 2 * Places(attempt.id).unpacked_snapshot.stat().st_size + _LOGS_SIZE
    if free < needed:
        raise Refusal(f"{folder} has {free >> 20} MB free, and needs {needed >> 20} MB for the restored data.")


def _keys_to_replace(backup: Unpacked, *, even_if_equal: bool = False) -> Iterator[tuple[str, Path]]:
    """Each of the host's files, with the backup's. Tokens and Secrets need those of their time."""
    own, theirs = manifests.of("kube-apiserver").flags, backup.manifest("kube-apiserver").flags
    for flag in (it for it in _GO_WITH_THE_DATA if it in own and it in theirs and backup.path(theirs[it]).exists()):
        path, source = Path(own[flag]), backup.path(theirs[flag])
        if even_if_equal or not path.exists() or path.read_bytes() != source.read_bytes():
            yield from ((name, source) for name in {str(path), os.path.realpath(path)})


def _mark_control_plane(attempt: Attempt) -> None:
    """One that has joined since the backup registers anew, and a kubelet cannot give itself that role."""
    api = connect_local()
    if not (found := node.named(api, attempt)):
        raise Pending(f"the kubelet has not registered Node {attempt.node_name}")
    if _CONTROL_PLANE not in (labels := found["metadata"].setdefault("labels", {})):
        labels |= {_CONTROL_PLANE: "", "node.kubernetes.io/exclude-from-external-load-balancers": ""}
        taints = [it for it in found["spec"].get("taints", ()) if it["key"] != _CONTROL_PLANE]
        found["spec"]["taints"] = [*taints, {"key": _CONTROL_PLANE, "effect": "NoSchedule"}]
        api.replace(f"{NODES}/{attempt.node_name}", found)


def _hold_back(journal: Journal) -> None:
    """A control plane that does not serve must not run beside the tool.

    An etcd without data would found an empty cluster, and an API server without etcd keeps the kubelet waiting.
    """
    stop(journal)
    for manifest in filter(Path.exists, map(layout.manifest, layout.COMPONENTS)):
        _rename(manifest, _hidden(manifest))


def _release() -> None:
    if held := [it for it in map(layout.manifest, layout.COMPONENTS) if _hidden(it).exists()]:
        services.systemctl("stop", kubelet.UNIT)
    for manifest in held:
        _rename(_hidden(manifest), manifest)


def _hidden(manifest: Path) -> Path:
    """The kubelet passes such a name over."""
    return manifest.with_name(f".{manifest.name}.cleanjoin")


def _has_restored_data(journal: Journal) -> bool:
    owner = data.owner_of(journal.layout.etcd_data)
    return bool(owner and owner.cluster_id == _plan(journal).etcd_id)


def _rename(source: Path, target: Path) -> None:
    source.rename(target)
    for folder in {source.parent, target.parent}:
        disk.flush(folder)


def _restored(journal: Journal) -> Path:
    """Both lie in etcd's own folder, which may be a disk of its own. So the swap copies nothing."""
    return Path(os.path.realpath(journal.layout.etcd_data), f"restored-{journal.attempt.id}")


def _earlier(journal: Journal) -> Path:
    return _restored(journal).with_name(f"before-{journal.attempt.id}")


def _plan(journal: Journal) -> Restoring:
    assert journal.restoring
    return journal.restoring
