"""Have a host run other files and programs.

`kubeadm upgrade` would wait five minutes for a Pod that crashes, and put back only its manifest. So the phases that it
is made of write the manifests, and the waiting is ours.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..._attempt.advance import require_not_stopped
from ..._attempt.journal import Journal, Places
from ..._errors import Failure, Refusal
from ..._host import disk, files, kubelet, layout, programs, services, serving_certificate
from ..._host.files import Tree
from ..._host.layout import Layout
from ..._host.snapshot import Snapshot
from ..._kube import local as kube
from ..._rules import releases
from ..._rules.results import COMMITTED
from ..._rules.update import (
    API_SERVER,
    ETCD,
    INSTALL_KUBEADM,
    INSTALL_KUBELET,
    KUBELET,
    Configuration,
    Update,
)
from . import (
    before_updating,
    config,
    installing,
    phases,
    putting_back,
    rendering,
    renewing,
    replacing_pods,
    sharing,
    subject_names,
)
from .distribution import Kubeadm
from .putting_back import earlier_text, state_files
from .rendering import Renderer, file_of

describe, examine, prepare = before_updating.describe, before_updating.examine, before_updating.prepare
store, upgrade_addons = sharing.store, sharing.upgrade_addons
use, is_past_return, complete = putting_back.use, putting_back.is_past_return, putting_back.complete
put_back_restarts_etcd, put_back = putting_back.put_back_restarts_etcd, putting_back.put_back

_CONTROLLERS = ("kube-controller-manager", "kube-scheduler")
_INSTANCE_CONFIG = "instance-config.yaml"


def installation() -> str:
    """Changes when the host is set up anew, and with no update."""
    authority = Path(Kubeadm().installed_layout(with_etcd=False).certificates, "ca.crt")
    return str(authority.stat().st_mtime_ns) if authority.exists() else ""


def snapshot(places: Places, update: Update) -> tuple[Layout, Snapshot, Update]:
    """Refuses if the files are no longer those of the plan."""
    if update.takes_back:
        update = _still_to_take_back(update)
    elif edited := [path for path, it in update.seen.items() if files.digest(path) != it]:
        raise Refusal(f"{edited[0]} has changed since this run looked at it. Run this again.")
    folders = Kubeadm().installed_layout(with_etcd=False)
    bare = Snapshot.without({}, folders.kubelet_root, Kubeadm().runtime_socket())
    trees = [Tree.take(str(it), places.copies) for it in dict.fromkeys(_files_of(update))]
    trees += [Tree.take(it, places.copies, follow=False) for it in installing.files_of(update)]
    before = replace(bare, trees=trees, pod_ids=[pod.id for pod in bare.runtime.pods()])
    return folders, before, replace(update, installation=installation(), held=installing.keep(places, update))


def install(journal: Journal, step: str) -> None:
    update = journal.its_update
    if step == INSTALL_KUBELET:  # Only now, after the drain.
        state = [Tree.take(it, journal.places.copies) for it in state_files(journal)]
        disk.flush_folders(journal.places.folder)
        journal.snapshot = replace(journal.snapshot, trees=[*journal.snapshot.trees, *state])
        journal.save()
    if not update.by_tasks:
        installing.install(journal, update, update.installed_by(step))


def not_installed(journal: Journal) -> list[str]:
    return installing.not_installed(journal.its_update, [*journal.its_update.programs])


def update_control_plane(journal: Journal, configuration: Configuration | None) -> bool:
    update = journal.its_update
    installing.require_installed(update, update.installed_by(INSTALL_KUBEADM))
    components = [it for it in update.components if it != KUBELET]
    if configuration:
        texts = {it: text for it in components if (text := _new_manifest(journal, it, configuration))}
        pairs = [subject_names.issue(name, configuration) for name in update.certificates]
    else:
        texts = {it: earlier_text(update.takes_back, file_of(it)) for it in components}
        pairs = [
            {it: earlier_text(update.takes_back, it) for it in subject_names.files_of(n)} for n in update.certificates
        ]
    for file, text in (each for pair in pairs for each in pair.items()):
        disk.write_atomically(file, text, file.stat().st_mode & 0o777)
    if configuration and _renews(update) and configuration.upgrade_option("certificateRenewal", True):
        _renew(journal, configuration)
    if ETCD in texts:
        texts.setdefault(API_SERVER, file_of(API_SERVER).read_text())
        replacing_pods.withdraw(journal, API_SERVER)
    for together in ([ETCD], [API_SERVER], _CONTROLLERS):  # Each crashes while the one before it is away.
        replacing_pods.replace(journal, {it: texts[it] for it in together if it in texts})
    return bool(texts or pairs) or _renews(update)


def update_kubelet(journal: Journal, configuration: Configuration | None) -> None:
    update, file = journal.its_update, file_of(KUBELET)
    installing.require_installed(update, [*update.programs])
    if configuration and update.version:
        _upgrade_node(journal, configuration)
    else:
        text = Renderer(configuration).wanted(KUBELET) if configuration else earlier_text(update.takes_back, file)
        disk.write_atomically(file, text, file.stat().st_mode & 0o777)
    services.systemctl("daemon-reload")
    services.systemctl("restart", kubelet.UNIT)
    if log := renewing.why_the_kubelet_ends():
        raise Failure(f"The kubelet does not stay up:\n{log}")


def require_shown(journal: Journal) -> None:
    update = journal.its_update
    for url, file in renewing.servers_of(update.certificates):
        serving_certificate.require(url, file)
    for component in (it for it in update.components if it != KUBELET):
        replacing_pods.require_healthy(component)
    if update.version and API_SERVER in update.components:
        shown = str(kube.require(kube.connect_local(), "/version").get("gitVersion"))
        if releases.of(shown) != releases.of(update.version):
            raise Failure(f"The API server says that it is {shown}, and not {update.version}.")


def kubelet_started() -> float:
    return kubelet.runs().started


def written(journal: Journal) -> dict[str, str]:
    return {path: files.digest(path) for path in journal.its_update.seen}


def _files_of(update: Update) -> Iterator[Path]:
    yield from map(Path, update.seen)
    if update.pauses_api_server:
        yield file_of(API_SERVER)
    if _renews(update):
        yield from renewing.files_of_all()
    if update.drains:
        yield from (layout.KUBELET_FLAGS, layout.KUBELET / _INSTANCE_CONFIG, layout.KUBELET_CONF)


def _still_to_take_back(update: Update) -> Update:
    taken = Journal.load(update.takes_back)
    if not (taken and taken.update and taken.finished):
        raise Refusal(f"The host has no finished journal of attempt {update.takes_back}, and so no earlier files.")
    now = {path: files.digest(path) for path in update.seen} if taken.state == COMMITTED else {}
    due = [path for path, it in now.items() if it != taken.update.seen[path]]
    for path in (it for it in due if now[it] != taken.update.written.get(it) and not update.discards_edits):
        raise Refusal(f"{path} has been edited since attempt {update.takes_back}. cleanjoin_in_use decides.")
    return replace(
        update,
        components=[it for it in update.components if str(file_of(it)) in due],
        certificates=[it for it in update.certificates if str(subject_names.files_of(it)[1]) in due],
    )


def _new_manifest(journal: Journal, component: str, configuration: Configuration) -> str:
    """Empty if the one that is there stays."""
    update, live = journal.its_update, file_of(component).read_text()
    moves_etcd = bool(update.version) and component == ETCD
    tag = config.lookup(configuration.cluster, "etcd", "local", "imageTag") or "" if moves_etcd else None
    text = Renderer(configuration).wanted(component, version=update.version, etcd_tag=tag)
    settings = rendering.settings_in(component, text)
    if moves_etcd:  # Only now can the new kubeadm say which it wants.
        new = releases.of(releases.tag_of(settings["image"]))
        if new <= releases.of(rendering.tag_of(ETCD)):
            return ""
        if why := releases.against_etcd(new, update.etcd_versions):
            raise Failure(why)
        before_updating.pull(settings["image"], configuration, journal.attempt.step_timeout)
    return "" if settings == rendering.settings_in(component, live) else text


def _renews(update: Update) -> bool:
    return bool(update.version) and API_SERVER in update.components


def _renew(journal: Journal, configuration: Configuration) -> None:
    documents = Renderer(configuration).documents(configuration.cluster, {})
    with phases.private_folder() as folder:
        _kubeadm(journal, "certs", "renew", "all", phases.write_config(folder / "source.yaml", documents))
    for file in filter(Path.exists, renewing.files_of_all()):
        disk.flush(file)  # kubeadm does not.


def _upgrade_node(journal: Journal, configuration: Configuration) -> None:
    """The phases that concern the kubelet."""
    is_control_plane = file_of(API_SERVER).exists()
    gates = configuration.cluster.get("featureGates") or {}
    if is_control_plane and gates.get("ControlPlaneKubeletLocalMode", True):
        # Through the endpoint, the new kubelet could reach an older API server.
        disk.write_atomically(layout.KUBELET_CONF, phases.for_own_server(layout.KUBELET_CONF))
    options = {"patches": Renderer(configuration).patches or None}
    skipped = ("preflight", "control-plane", "addon")
    with sharing.upgrade_command("node", configuration, options, skipped, as_admin=is_control_plane) as arguments:
        _kubeadm(journal, *arguments)
    for file in filter(Path.exists, _files_of(journal.its_update)):
        disk.flush(file)


def _kubeadm(journal: Journal, *arguments: str) -> None:
    attempt, log = journal.attempt, journal.places.logs / "kubeadm.log"
    argv: Sequence[str] = ["kubeadm", *arguments]
    programs.run(argv, attempt.step_timeout, owner=attempt.id, log=log, checkpoint=lambda: require_not_stopped(journal))
