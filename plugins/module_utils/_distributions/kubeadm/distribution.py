"""kubeadm, with the control plane in static Pods."""

from __future__ import annotations

import glob
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..._attempt import journal as journals
from ..._attempt.journal import Journal
from ..._errors import Failure, Pending
from ..._etcd.urls import PEER_PORT
from ..._host import disk, kubelet, layout, manifests, programs, runtime, services, written
from ..._host.layout import Layout
from ..._host.snapshot import Snapshot
from ..._kube import local as kube
from ..._rules.attempt import BOOTSTRAP, CONTROL_PLANE, ETCD, EXTERNAL, WORKER, Attempt, Candidate, Secrets, Target
from ..._rules.distributions import KUBEADM
from ..._waiting import Checkpoint, Deadline, wait_for
from ..base import ControlPlaneSteps, Distribution, Rebuild, RenewalSteps, RestoreSteps, Steps, UpdateSteps
from . import config, phases, steps
from .config import Documents
from .traits import TRAITS

if TYPE_CHECKING:
    from ..._kube.api import Api
    from ..._preflight.examination import Examination

_KUBELET_DEFAULTS = (Path("/etc/default/kubelet"), Path("/etc/sysconfig/kubelet"))
_WITH_ETCD = {"found", "start_etcd", "take_over"}
_LAST_STEPS = {BOOTSTRAP: "found", CONTROL_PLANE: "start_control_plane", WORKER: "join_worker"}
_PATIENCE = 60


def document_kind(kind: str) -> str:
    return config.INIT if kind == BOOTSTRAP else config.JOIN


class Kubeadm(Distribution):
    name = KUBEADM
    traits = TRAITS
    kubelet_unit = kubelet.UNIT
    logged_units = ("kubelet", "containerd", "crio", "cri-docker")

    def runs(self, component: str) -> bool:
        return layout.manifest(component).exists()

    def flag(self, component: str, name: str) -> str:
        if component != "kubelet":
            return manifests.of(component).flags.get(name, "")
        return written.flag(self.kubelet_flags(), name).strip("'")

    def kubelet_flags(self) -> str:
        text = "\n".join(map(written.text_of, (layout.KUBELET_FLAGS, *_KUBELET_DEFAULTS)))
        return re.sub(r"(?m)^\s*#.*$", "", text)

    def etcd_data(self) -> str:
        return self.flag("etcd", "data-dir") or layout.ETCD_DATA

    def runtime_socket(self) -> str:
        files = (layout.KUBELET / "instance-config.yaml", layout.KUBELET_CONFIG)
        configured = (written.setting(written.text_of(file), "containerRuntimeEndpoint") for file in files)
        given = self.flag("kubelet", "container-runtime-endpoint")
        return runtime.find_socket(given or next(filter(None, configured), ""))

    def traces(self, folders: Layout) -> list[str]:
        return folders.traces()

    def installed_layout(self, *, with_etcd: bool) -> Layout:
        authority = self.flag("kube-apiserver", "client-ca-file")
        authority = authority or written.setting(written.text_of(layout.KUBELET_CONFIG), "clientCAFile")
        return Layout(
            certificates=os.path.dirname(authority) or str(layout.PKI),
            kubelet_root=self.flag("kubelet", "root-dir") or str(layout.KUBELET),
            etcd_data=self.etcd_data() if with_etcd else "",
        )

    def fingerprint(self) -> str:
        files = (layout.KUBELET_FLAGS, layout.manifest("etcd"))
        return " ".join(str(file.stat().st_mtime_ns) if file.exists() else "-" for file in files)

    def running_installer(self) -> str:
        is_running = any(os.path.basename(argv[0]) == "kubeadm" for argv in programs.running().values())
        return "kubeadm" if is_running else ""

    def describe_cluster(self, api: Api) -> dict[str, Any]:
        kubeconfig = kube.require(api, "/api/v1/namespaces/kube-public/configmaps/cluster-info")["data"]["kubeconfig"]
        settings = kube.require(api, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")["data"][config.CLUSTER]
        return {
            "server": written.setting(kubeconfig, "server"),
            "authority_data": written.setting(kubeconfig, "certificate-authority-data"),
            "configuration": settings,
            "datastore": EXTERNAL if re.search(r"(?m)^ +external:\s*\n", settings) else ETCD,
            "snap_members": [],
        }

    def describe_for_joiners(self) -> dict[str, Any]:
        from ..._preflight import components
        from . import named_files

        api = kube.connect_local()
        return {
            **components.describe(api),
            "named_files": named_files.of_manifest(manifests.of("kube-apiserver")),
            "etcd_image": manifests.of("etcd").image,
            "lacks_kubelet_binding": components.lacks_kubelet_binding(api),
        }

    def for_a_rebuild(self) -> Rebuild:
        from . import rebuild

        return rebuild.of_host(self.installed_layout(with_etcd=False).certificates)

    def restore_steps(self) -> RestoreSteps:
        from . import restoring

        return restoring

    def renewal_steps(self) -> RenewalSteps:
        from . import renewing

        return renewing

    def update_steps(self) -> UpdateSteps:
        from . import updating

        return updating

    def await_serving(self, attempt: Attempt, also: Checkpoint, checkpoint: Checkpoint) -> None:
        from . import serving

        serving.await_it(attempt, runtime.Runtime(self.runtime_socket()), also, checkpoint)

    def examination(self, candidate: Candidate, target: Target | None) -> Examination:
        from .preflight import KubeadmExamination

        return KubeadmExamination(candidate, target, self.layout(candidate.kind, candidate.secrets, target), PEER_PORT)

    def layout(self, kind: str, secrets: Secrets, target: Target | None) -> Layout:
        documents = Documents(secrets.documents)
        cluster = target.configuration if target else documents.get(config.CLUSTER)
        return documents.layout(document_kind(kind), cluster, control_plane=kind != WORKER)

    def peer_port(self, target: Target | None) -> int:
        return PEER_PORT

    def snapshot(self, folders: Layout, kind: str, secrets: Secrets, copies: Path) -> Snapshot:
        socket_path = runtime.find_socket(Documents(secrets.documents).runtime_socket(document_kind(kind)))
        return Snapshot.take(folders.folders(), folders.kubelet_root, socket_path, copies)

    def prepare(self, journal: Journal, secrets: Secrets, address: str, target: Target | None) -> None:
        steps.prepare(journal, secrets, address, target)

    def steps(self) -> Steps:
        return steps

    def control_plane_steps(self) -> ControlPlaneSteps:
        return steps

    def share_certificates(self, configuration: dict[str, Any], key: str, timeout: int) -> None:
        documents = config.for_cluster(configuration, urlsplit(kube.local_server()).hostname or "", key)
        phases.upload_certificates(documents, timeout)

    def is_set_up_anew(self, journal: Journal, since: float) -> bool:
        written_flags = written.text_of(layout.KUBELET_FLAGS)
        # A file that a power cut has torn lacks the label too.
        is_rewritten = written_flags.rstrip().endswith('"') and layout.KUBELET_FLAGS.stat().st_mtime > since
        has_other_etcd = self.runs("etcd") and not _WITH_ETCD.intersection(journal.intents)
        return has_other_etcd or (is_rewritten and journal.attempt.label not in written_flags)

    def is_finished_by_hand(self, journal: Journal) -> bool:
        attempt = journal.attempt
        last_step = _LAST_STEPS[attempt.kind]
        if attempt.is_handed_over or (last_step in journal.intents and journal.failed_step != last_step):
            return False
        try:
            running = {container.name for container in journal.snapshot.new_containers()}
        except Failure:
            return False
        return services.is_running(kubelet.UNIT) and (attempt.kind == WORKER or running >= {*layout.API_COMPONENTS})

    def await_rest(self, journal: Journal) -> None:
        """kubeadm does nothing once it is killed."""

    def start_etcd_again(self, journal: Journal) -> None:
        if not self.runs("etcd") and journal.places.etcd_manifest.exists():
            disk.write_atomically(layout.manifest("etcd"), written.text_of(journal.places.etcd_manifest))
        # A kubelet that runs may be backing off from etcd's container for minutes.
        journals.start_kubelet(journal.places, "restart")
        with suppress(Pending):  # Without etcd, the API server would hold that kubelet up for minutes too.
            static = [it for it in journal.snapshot.runtime.static_containers() if it.is_running]
            journal.snapshot.runtime.stop_containers([it for it in static if it.name == "kube-apiserver"])

    def stop_api_server(self, journal: Journal) -> None:
        real = filter(Path.exists, map(layout.manifest, layout.API_COMPONENTS))
        for manifest in (*manifests.copies(layout.API_COMPONENTS), *real):
            disk.move_aside(f"{os.path.realpath(manifest.parent)}/{manifest.name}", journal.places.aside / "withdrawn")

        def running() -> list[runtime.Container]:
            return [it for it in journal.snapshot.new_containers() if it.name in layout.API_COMPONENTS]

        def stop_containers() -> None:
            journal.snapshot.runtime.stop_containers(running())
            runtime.require_none_left(running())

        wait_for("the host's API server to stop", stop_containers, Deadline(_PATIENCE), interval=0.1)

    def stop(self, journal: Journal) -> None:
        """All of it is in Pods."""

    def release_files(self, journal: Journal) -> None:
        """Only the kubelet writes to them."""

    def credentials(self, folders: Layout) -> list[str]:
        return folders.credentials()

    def snapshot_without(self, folders: Layout, *, with_etcd_keys: bool) -> Snapshot:
        made = folders.made_by_kubeadm(with_etcd_keys=with_etcd_keys)
        copies = manifests.copies(layout.COMPONENTS if with_etcd_keys else layout.API_COMPONENTS)
        made[str(layout.MANIFESTS)] += [glob.escape(copy.name) for copy in copies]
        return Snapshot.without(made, folders.kubelet_root, self.runtime_socket())
