"""The checks of a host that the k8s snap is to set up. It brings its own runtime, programs and images."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from ..._etcd.urls import CLIENT_PORT, PEER_PORT
from ..._host import layout, listener, services
from ..._preflight import dialing
from ..._preflight.examination import Caution, Check, Examination
from ..._rules.attempt import BOOTSTRAP, CONTROL_PLANE, ETCD
from . import command, containerd, paths
from .settings import Settings

_DQLITE_PORT = 9000
# The snap wants each free, whether or not it will listen there. These arguments move them.
_NODES_PORTS = {
    10248: ("kubelet", "--healthz-port"),
    10255: ("kubelet", "--read-only-port"),
    10249: ("kube-proxy", "--metrics-bind-address"),
    10256: ("kube-proxy", "--healthz-bind-address"),
}


class SnapExamination(Examination):
    def _checks(self) -> Sequence[Check]:
        return (self._daemon, self._input, self._runtime, self._microk8s, self._daemons, self._datastore, self._version)

    def _successors_checks(self, is_blank: bool) -> Sequence[Check]:
        return (self._input, *((self._daemon, self._runtime) if is_blank else ()))

    def _workers_addresses(self, here: list[str], default: str) -> list[str]:
        return [default]

    def _members_ports(self) -> dict[int, str]:
        urls = self._target.client_urls if self._target else []
        client_port = urlsplit(urls[0]).port if urls else self._settings.port("etcd-port", CLIENT_PORT)
        return {**self._etcd_ports(int(client_port or CLIENT_PORT)), paths.DAEMON_PORT: "k8sd's port"}

    def _api_port(self) -> int:
        port = urlsplit(self._target.own_server).port if self._target else None
        return port or self._settings.port("secure-port", layout.API_PORT)

    def _ports(self, listen_for: int) -> Iterator[str]:
        yield from super()._ports(listen_for)
        tried = {layout.KUBELET_PORT, *((self._api_port(), *self._members_ports()) if self._is_control_plane else ())}
        for port in filter(listener.is_in_use, sorted(self._wanted_ports() - tried)):
            yield (
                f"Port {port} is in use, so the snap would refuse the host."
                f" Stop what listens there, which `ss -ltnp sport = :{port}` shows."
            )

    def _wanted_ports(self) -> set[int]:
        settings = self._settings
        given = (settings.argument(*it).rpartition(":")[2] or str(port) for port, it in _NODES_PORTS.items())
        ports = {*(int(it) for it in given if it.isdecimal() and 0 < int(it) < 2**16), paths.DAEMON_PORT}
        if self._candidate.kind != BOOTSTRAP:
            # `k8s join-cluster` tries the default ports, whatever the cluster's are. A worker proxies the API server's.
            ports |= {layout.API_PORT, self._api_port(), *((CLIENT_PORT, PEER_PORT) if self._is_control_plane else ())}
        elif settings.datastore(None) == "k8s-dqlite":
            ports.add(settings.port("k8s-dqlite-port", _DQLITE_PORT))
        return ports

    def _daemon(self) -> Iterator[str]:
        if not shutil.which("k8s"):
            yield "The command k8s is not installed. Install the snap: `snap install k8s --classic`."
        elif not services.is_running(paths.unit("k8sd")):
            yield "k8sd does not run. Start it: `snap start k8s.k8sd`."
        elif command.is_changing():
            yield "k8s is running on it. Let that finish."

    def _input(self) -> Iterator[str]:
        if self._candidate.secrets.documents:
            yield "cleanjoin_kubeadm_config means nothing to the k8s snap. Use cleanjoin_snap_config."
        if not os.path.isabs(self._settings.containerd_base or "/"):
            yield "In cleanjoin_snap_config, containerd-base-dir must be an absolute path."

    def _runtime(self) -> Iterator[str]:
        configured = self._settings.containerd_base
        # The command looks in the first, also where k8sd will use another.
        bases = [configured or "/", *containerd.bases(configured)]
        if configured and _minor(command.kubernetes_version()) >= (1, 36):
            bases.pop()
        for folder in filter(os.path.exists, dict.fromkeys(map(os.path.normpath, map(containerd.state_folder, bases)))):
            yield f"{folder} exists, so the snap would refuse to start its containerd. Stop the other, and remove that."

    def _microk8s(self) -> Iterator[str]:
        if self._candidate.kind == BOOTSTRAP and paths.MICROK8S.exists():
            yield "MicroK8s is installed, so `k8s bootstrap` would refuse. Remove it: `snap remove microk8s`."

    def _version(self) -> Iterator[str]:
        """Only a caution, since an annotation of the cluster or an upgrade under way can allow it."""
        own, theirs = command.kubernetes_version(), self._target and self._target.configuration.get("kubernetesVersion")
        if self._candidate.kind == CONTROL_PLANE and own and theirs and own != theirs:
            then = (
                "The snap refuses such a control plane at the end of its join."
                if _minor(own) == _minor(theirs)
                else "The join makes the snap begin a rolling upgrade of the cluster, which a revert does not end."
            )
            yield Caution(f"Its snap has Kubernetes {own}, and the cluster's has {theirs}. {then}")

    def _daemons(self) -> Iterator[str]:
        """A token names them all, and the first that answers will do."""
        members = [it for it in self._target.snap_members if not it["is_pending"]] if self._target else []
        blocked = dialing.dial_all([{"address": it["address"], "port": it["port"]} for it in members])
        for call in blocked:
            found = f"It cannot reach k8sd's port {call['port']} on {call['address']} ({call['error']}). Open it."
            yield found if len(blocked) == len(members) else Caution(found)

    def _datastore(self) -> Iterator[str]:
        datastore = self._settings.datastore(self._target)
        if self._is_control_plane and datastore != ETCD:
            yield Caution(f"The snap's datastore is {datastore}, and not its etcd. Its members are left to the snap.")

    @property
    def _settings(self) -> Settings:
        return Settings.of(self._candidate.kind, self._candidate.secrets)


def _minor(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
