"""End an update that has not committed: put the earlier files and programs back, or keep the new ones."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..._attempt.journal import Journal, Places
from ..._errors import Failure
from ..._etcd import connection as etcd
from ..._etcd import data
from ..._host import disk, kubelet, layout, services
from ..._host.runtime import Pod
from ..._rules import releases
from ..._rules.attempt import CONTROL_PLANE
from ..._rules.results import Cleared
from ..._rules.update import (
    API_SERVER,
    ETCD,
    ETCD_HAS_MOVED_ON,
    INSTALL_KUBELET,
    PUT_BACK,
    UPDATE_KUBELET,
)
from . import installing, rendering, replacing_pods
from .distribution import Kubeadm
from .rendering import file_of

# A kubelet does not start with one of these that it cannot read.
_STATE = ("cpu_manager", "memory_manager", "dra_manager", "pod_status_manager", "allocated_pods", "actuated_pods")


def use(journal: Journal) -> str:
    """A package gives its files the time at which it was built."""
    state = state_files(journal)
    for path in (it.root for it in journal.snapshot.trees if it.root not in state and os.path.lexists(it.root)):
        if os.lstat(path).st_ctime > journal.live_until:
            return f"{path} has been written since"
    return ""


def is_past_return(journal: Journal) -> bool:
    """Once every member runs etcd's next minor release, the earlier one refuses their data."""
    update = journal.its_update
    if not (update.version and ETCD in update.components):
        return False
    earlier = earlier_text(journal.attempt.id, file_of(ETCD))
    minor = releases.of(releases.tag_of(rendering.settings_in(ETCD, earlier)["image"]))[:2]
    if releases.of(rendering.tag_of(ETCD))[:2] <= minor:
        return False
    answers = [*map(_versions_at, update.etcd_urls)]
    are_all_new = bool(answers) and all(releases.of(it.get("etcdserver", ""))[:2] > minor for it in answers)
    told = [it["etcdcluster"] for it in answers if "etcdcluster" in it] or [data.cluster_version(Kubeadm().etcd_data())]
    return are_all_new or any(releases.of(it)[:2] > minor for it in told)


def complete(journal: Journal) -> None:
    """What a step, or a revert, has had away for a moment when it was cut off."""
    update = journal.its_update
    if update.pauses_api_server and not file_of(API_SERVER).exists():
        disk.write_atomically(file_of(API_SERVER), earlier_text(journal.attempt.id, file_of(API_SERVER)))
    if PUT_BACK in journal.intents:
        services.systemctl("start", kubelet.UNIT)
    installing.hold(journal, update.held)


def put_back_restarts_etcd(journal: Journal) -> bool:
    return ETCD in _to_replace(journal) and bool(_new_pods(journal, [ETCD]))


def put_back(journal: Journal) -> Cleared:
    """What is new is kept aside to look at, but for keys and programs, unless those may be someone else's."""
    update, places, trees = journal.its_update, journal.places, journal.snapshot.trees
    has_restarted_kubelet = not {INSTALL_KUBELET, UPDATE_KUBELET}.isdisjoint(journal.intents)
    replaced = _to_replace(journal)
    if restarts := has_restarted_kubelet or bool(replaced) or not services.is_running(kubelet.UNIT):
        services.systemctl("stop", kubelet.UNIT)  # It writes to some of the files, and starts anew with no back-off.
    try:
        never_undone = installing.put_back(journal, update)  # While the Pods still serve
        replacing_pods.remove(journal, _new_pods(journal, replaced))
        if is_past_return(journal):  # Only now can that change no more.
            raise Failure(ETCD_HAS_MOVED_ON)
        gone = [] if journal.was_in_use else [it.root for it in trees if not it.root.endswith((".yaml", "_state"))]
        errors = [error for tree in trees for error in tree.restore(places.copies, places.aside, gone)]
        for folder in filter(Path.exists, {Path(tree.root).parent for tree in trees}):
            disk.flush(folder)
        changes = [change for tree in trees for change in tree.changes()]
    finally:
        if restarts:
            services.systemctl("restart", kubelet.UNIT)
    return Cleared(residue=[*changes, *errors] if changes else [], never_undone=never_undone)


def earlier_text(attempt_id: str, file: Path) -> str:
    return disk.mirrored(os.path.realpath(file), Places(attempt_id).copies).read_text()


def state_files(journal: Journal) -> list[str]:
    root = Path(journal.snapshot.kubelet_root)
    return sorted(map(str, {*(root / f"{it}_state" for it in _STATE), *root.glob("*_state")}))


def _to_replace(journal: Journal) -> list[str]:
    """A new kubelet may have started each component anew, in a Pod that the earlier one does not know."""
    has_other_kubelet = INSTALL_KUBELET in journal.intents and journal.attempt.kind == CONTROL_PLANE
    manifests = {os.path.realpath(file_of(it)): it for it in layout.COMPONENTS}
    changed = [manifests[tree.root] for tree in journal.snapshot.trees if tree.root in manifests and tree.changes()]
    if ETCD in changed:  # Without etcd, it would hold up the restarted kubelet, and so etcd's start, for minutes.
        changed.append(API_SERVER)
    return [it for it in layout.COMPONENTS if has_other_kubelet or it in changed]


def _new_pods(journal: Journal, components: Sequence[str]) -> list[Pod]:
    return [it for it in replacing_pods.pods_of(journal, components) if it.id not in journal.snapshot.pod_ids]


def _versions_at(url: str) -> dict[str, str]:
    """What a member says of itself and of its cluster. Empty if it does not answer."""
    with suppress(Failure, ValueError):
        return dict(json.loads(etcd.connect([url]).page(url, "/version")))
    return {}
