"""The checks of a host that the k8s snap is to set up. It brings its own runtime, programs and images."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from .._attempt.model import ETCD
from .._etcd.urls import CLIENT_PORT
from .._host import services
from .._kubeadm import layout
from .._snap import command, paths
from . import dialing
from .examination import Caution, Check, Examination


class SnapExamination(Examination):
    def _checks(self) -> Sequence[Check]:
        return (self._daemon, self._input, self._runtime, self._daemons, self._datastore)

    def _successors_checks(self, is_blank: bool) -> Sequence[Check]:
        return (self._input, *((self._daemon, self._runtime) if is_blank else ()))

    def _workers_addresses(self, here: list[str], default: str) -> list[str]:
        return [default]

    def _members_ports(self) -> dict[int, str]:
        urls = self._target.client_urls if self._target else []
        client_port = urlsplit(urls[0]).port if urls else self._given.get("etcd-port")
        return {**self._etcd_ports(int(client_port or CLIENT_PORT)), paths.DAEMON_PORT: "k8sd's port"}

    def _api_port(self) -> int:
        port = urlsplit(self._target.own_server).port if self._target else self._given.get("secure-port")
        return int(port or layout.API_PORT)

    def _daemon(self) -> Iterator[str]:
        if not shutil.which("k8s"):
            yield "The command k8s is not installed. Install the snap: `snap install k8s --classic`."
        elif not services.is_running(paths.unit("k8sd")):
            yield "k8sd does not run. Start it: `snap start k8s.k8sd`."
        elif command.is_changing():
            yield "k8s is running on it. Let that finish."

    def _input(self) -> Iterator[str]:
        if self._wish.secrets.documents:
            yield "cleanjoin_kubeadm_config means nothing to the k8s snap. Use cleanjoin_snap_config."

    def _runtime(self) -> Iterator[str]:
        folder = self._folders.others[-1]
        if os.path.exists(folder):
            yield f"{folder} exists, so the snap would refuse to start its containerd. Stop the other, and remove that."

    def _daemons(self) -> Iterator[str]:
        """A token names them all, and the first that answers will do."""
        members = [it for it in self._target.snap_members if not it["is_pending"]] if self._target else []
        blocked = dialing.dial_all([{"address": it["address"], "port": it["port"]} for it in members])
        for call in blocked:
            found = f"It cannot reach k8sd's port {call['port']} on {call['address']} ({call['error']}). Open it."
            yield found if len(blocked) == len(members) else Caution(found)

    def _datastore(self) -> Iterator[str]:
        datastore = self._target.datastore if self._target else self._given.get("datastore-type", ETCD)
        if self._is_control_plane and datastore != ETCD:
            yield Caution(f"The snap's datastore is {datastore}, and not its etcd. Its members are left to the snap.")

    @property
    def _given(self) -> dict[str, Any]:
        return dict(self._wish.secrets.snap_config.get(self._wish.kind, {}))
