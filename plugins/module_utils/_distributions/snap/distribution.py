"""Canonical Kubernetes, as the classic snap `k8s`."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable
from urllib.parse import urlsplit

from ..._attempt.advance import advertised_address
from ..._attempt.journal import Journal
from ..._errors import Failure, Pending
from ..._etcd.urls import PEER_PORT
from ..._host import disk, flags, layout, services, written
from ..._host.layout import Layout
from ..._host.services import Service
from ..._host.snapshot import Snapshot, Units
from ..._rules.attempt import ETCD, WORKER, Attempt, Candidate, Secrets, Target
from ..._rules.distributions import SNAP
from ..._waiting import Deadline, wait_for
from ..base import Distribution, Entry, Steps
from . import command, containerd, paths, roster, steps
from .settings import Settings
from .traits import TRAITS

if TYPE_CHECKING:
    from ..._kube.api import Api
    from ..._preflight.examination import Examination
    from ..base import Members

_DAEMON = paths.unit("k8sd")
_DQLITE = paths.unit("k8s-dqlite")  # a datastore of releases up to 1.35
_KUBECONFIGS = [f"{name}.conf" for name in ("admin", "controller", "proxy", "scheduler", "kubelet")]
_KEYS = (
    *("ca", "client-ca", "front-proxy-ca", "front-proxy-client", "serviceaccount", "kubelet"),
    *("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "etcd/ca", "etcd/server", "etcd/peer"),
    "etcd/client",
)
# All that it writes in its own folder. The rest holds the operator's images and volumes.
_OWN = ("args", "lock", "node-token", "var/lib/etcd", "var/lib/k8s-dqlite", "var/lib/k8sd")


class Snap(Distribution):
    name = SNAP
    traits = TRAITS
    kubelet_unit = paths.unit("kubelet")
    logged_units = ("snap.k8s.*",)

    def runs(self, component: str) -> bool:
        return paths.arguments(component).exists()

    def flag(self, component: str, name: str) -> str:
        return flags.read(paths.arguments(component)).get(name, "")

    def etcd_data(self) -> str:
        return self.flag("etcd", "data-dir") or str(paths.ETCD_DATA)

    def traces(self, folders: Layout) -> list[str]:
        files = (paths.IDENTITY, *map(paths.arguments, ("kubelet", "etcd", "kube-apiserver")))
        return [*folders.traces(), *(str(file) for file in files if file.exists())]

    def installed_layout(self, *, with_etcd: bool) -> Layout:
        kubelet_root = self.flag("kubelet", "root-dir") or str(layout.KUBELET)
        return Layout(str(layout.PKI), kubelet_root, self.etcd_data() if with_etcd else "")

    def fingerprint(self) -> str:
        return str(_set_up_at())

    def running_installer(self) -> str:
        return "k8s" if command.is_changing() else ""

    def describe_cluster(self, api: Api) -> dict[str, Any]:
        status, admin = command.status(), written.text_of(layout.ADMIN_CONF)
        return {
            "server": "https://localhost",  # There is no endpoint: each worker has a proxy to every control plane.
            "authority_data": written.setting(admin, "certificate-authority-data"),
            "configuration": json.dumps({"kubernetesVersion": command.kubernetes_version()}),
            "datastore": status.datastore,
            "snap_members": [*map(asdict, status.entries)],
        }

    def examination(self, candidate: Candidate, target: Target | None) -> Examination:
        from .preflight import SnapExamination

        settings = Settings.of(candidate.kind, candidate.secrets)
        peer_port = self.peer_port(target) if target else settings.port("etcd-peer-port", PEER_PORT)
        return SnapExamination(candidate, target, self.layout(candidate.kind, candidate.secrets, target), peer_port)

    def layout(self, kind: str, secrets: Secrets, target: Target | None) -> Layout:
        settings = Settings.of(kind, secrets)
        has_etcd = kind != WORKER and settings.datastore(target) == ETCD
        return Layout(
            certificates=str(layout.PKI),
            kubelet_root=settings.argument("kubelet", "--root-dir") or str(layout.KUBELET),
            etcd_data=(settings.argument("etcd", "--data-dir") or str(paths.ETCD_DATA)) if has_etcd else "",
            others=[it for base in containerd.bases(settings.containerd_base) for it in containerd.folders(base)],
        )

    def peer_port(self, target: Target | None) -> int:
        return (urlsplit(target.peer_urls[0]).port if target and target.peer_urls else None) or PEER_PORT

    def snapshot(self, folders: Layout, kind: str, secrets: Secrets, copies: Path) -> Snapshot:
        written_to = [*folders.folders(), *(str(paths.COMMON / it) for it in _OWN), "/etc/cni/net.d", "/opt/cni/bin"]
        settings, units = Settings.of(kind, secrets), self._units()
        address = settings.argument("containerd", "--address")
        own = [address] if address else [*map(containerd.socket_in, containerd.bases(settings.containerd_base))]
        socket_path = settings.argument("kubelet", "--container-runtime-endpoint").removeprefix("unix://") or own[0]
        if os.path.realpath(socket_path) not in map(os.path.realpath, own):
            units = replace(units, runtime="")  # Another runtime, which runs already and may have Pods.
        return Snapshot.take(written_to, folders.kubelet_root, socket_path, copies, units)

    def prepare(self, journal: Journal, secrets: Secrets, address: str, target: Target | None) -> None:
        folder, given = journal.places.volatile, secrets.snap_config.get(journal.attempt.kind)
        address = advertised_address(journal.attempt.kind, address, target)
        options = [f"--name={journal.attempt.node_name}", *([f"--address={address}"] if address else [])]
        if given:  # With any file, `k8s bootstrap` enables no feature that the file does not name.
            disk.write_atomically(folder / "config.yaml", json.dumps(given))
            options.append(f"--file={folder / 'config.yaml'}")
        disk.write_atomically(folder / steps.OPTIONS, json.dumps(options))

    def steps(self) -> Steps:
        return steps

    def issue_token(self, attempt: Attempt) -> str:
        is_worker = attempt.kind == WORKER
        return command.issue_token(
            attempt.node_name, worker=is_worker, lifetime=attempt.lease, timeout=attempt.step_timeout
        )

    def roster(self) -> list[Entry]:
        return command.status().entries

    def forget(self, find: Callable[[], Entry | None], api: Api, members: Members, timeout: int) -> bool:
        return roster.forget(find, api, members, timeout)

    def is_set_up_anew(self, journal: Journal, since: float) -> bool:
        return _set_up_at() > since

    def is_finished_by_hand(self, journal: Journal) -> bool:
        """Its one command has no phases: by hand, it sets the host up anew."""
        return False

    def await_rest(self, journal: Journal) -> None:
        self._await_own_revert(journal)
        containerd.locate(journal)
        with suppress(OSError):  # A full disk must not stop the revert.
            journal.save()

    def _await_own_revert(self, journal: Journal) -> None:
        """After a failure k8sd reverts by itself, also when its client is gone. A restart ends one that does not."""
        has_ended = not {"founded", "joined", "stop"}.isdisjoint(journal.intents)
        if has_ended or "hand_over" not in journal.intents or not journal.places.volatile.exists():
            return

        def look() -> None:
            is_up = services.state(_DAEMON).started
            if is_up and (paths.IDENTITY.exists() or command.is_in_a_cluster()):
                raise Pending("k8sd has not left the cluster")
            command.require_idle_snapd()

        try:
            wait_for("the snap to revert what it can", look, Deadline(journal.attempt.undo_timeout), interval=0.5)
        except Failure:
            services.systemctl("restart", _DAEMON)

    def start_etcd_again(self, journal: Journal) -> None:
        services.systemctl("restart", paths.unit("etcd"))

    def stop_api_server(self, journal: Journal) -> None:
        services.systemctl("disable", "--now", *map(paths.unit, layout.API_COMPONENTS))

    def stop(self, journal: Journal) -> None:
        """k8sd runs on, since microcluster may need it for its own quorum until it has left."""
        services.systemctl("disable", "--now", *map(paths.unit, paths.SERVICES))
        # Now, because `k8s remove-node` has k8sd delete it.
        member = os.path.join(os.path.realpath(journal.layout.etcd_data), "member")
        if journal.layout.etcd_data and os.path.isdir(member):
            disk.move_aside(member, journal.places.aside)

    def release_files(self, journal: Journal) -> None:
        services.systemctl("stop", _DAEMON)
        wait_for("snapd", command.require_idle_snapd, Deadline(journal.attempt.undo_timeout))
        services.systemctl("stop", self.kubelet_unit, *self._units().others)

    def credentials(self, folders: Layout) -> list[str]:
        found = (*(layout.CONFIG / name for name in _KUBECONFIGS), layout.PKI, paths.STATE, paths.COMMON / "node-token")
        return [os.path.realpath(path) for path in (*found, layout.KUBELET / "pki", paths.DQLITE_DATA / "cluster.key")]

    def snapshot_without(self, folders: Layout, *, with_etcd_keys: bool) -> Snapshot:
        socket_path = self.flag("kubelet", "container-runtime-endpoint").removeprefix("unix://")
        pairs = [f"{name}.{ending}" for name in _KEYS for ending in ("crt", "key")]
        made = {
            **folders.made_by_the_kubelet(),
            str(layout.CONFIG): _KUBECONFIGS,
            str(layout.PKI): layout.keys_among(pairs, with_etcd=with_etcd_keys),
            str(paths.ARGUMENTS): [*paths.SERVICES, "k8s-dqlite"],
            **{str(folder): ["*"] for folder in (paths.STATE, paths.DQLITE_DATA)},
            str(paths.LOCKS): ["worker", containerd.SOCKET_LOCK],
            **({folders.etcd_data: ["member"]} if folders.etcd_data else {}),
        }
        units = self._units()
        blank = {unit: Service(unit == _DAEMON, unit == _DAEMON) for unit in (units.kubelet, *units.others)}
        gone = [*filter(None, [containerd.claimed_state_folder()])]  # The snap refuses a host that has it.
        return Snapshot.without(made, folders.kubelet_root, socket_path, units, blank, gone)

    def _units(self) -> Units:
        has_dqlite = services.show(_DQLITE, "LoadState")["LoadState"] == "loaded"
        others = [unit for unit in map(paths.unit, paths.SERVICES) if unit != self.kubelet_unit]
        return Units(
            self.kubelet_unit, [*others, *([_DQLITE] if has_dqlite else []), _DAEMON], paths.unit("containerd")
        )


def _set_up_at() -> float:
    """k8sd rewrites the files of arguments whenever the cluster's settings change."""
    return layout.KUBELET_CONF.stat().st_mtime if layout.KUBELET_CONF.exists() else 0
