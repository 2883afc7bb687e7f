"""The checks that a host can make of itself before an attempt. Each says what it has found, and what to do."""

from __future__ import annotations

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

from .._attempt import journal as journals
from .._errors import Failure
from .._host import layout, listener, network
from .._host.layout import Layout
from .._redaction import without
from .._rules.attempt import WORKER, Candidate, Target
from . import reach

_LOG_BYTES = 128 * 2**20  # etcd allocates two files of its log ahead.


class Caution(str):
    """A finding with which the host could still join."""


Check = Callable[[], Iterable[str]]


class Examination(ABC):
    """`target` is None where there is no cluster yet. `folders` and `peer_port` are those that the host would use."""

    def __init__(self, candidate: Candidate, target: Target | None, folders: Layout, peer_port: int) -> None:
        self._candidate, self._target, self._folders, self._peer_port = candidate, target, folders, peer_port
        self._is_control_plane = candidate.kind != WORKER
        self._facts: dict[str, Any] = {"address": "", "listener": None, "named_files": {}}

    def in_full(self, listen_for: int) -> dict[str, Any]:
        """Leaves a listener behind for so many seconds, for the control planes to call."""
        found = [*findings(self._address), *findings(lambda: self._ports(listen_for))]
        checks = (*self._checks(), self._members, self._disk)
        with ThreadPoolExecutor(len(checks)) as pool:
            found += [finding for its in pool.map(findings, checks) for finding in its]
        return {
            **self._facts,
            "problems": [self._told(it) for it in found if not isinstance(it, Caution)],
            "cautions": [self._told(it) for it in found if isinstance(it, Caution)],
        }

    def of_a_successor(self, *, is_blank: bool) -> dict[str, Any]:
        """What can be told while the host's old identity is still in the cluster."""
        found = [finding for check in self._successors_checks(is_blank) for finding in findings(check)]
        return {**self._facts, "problems": [self._told(it) for it in found if not isinstance(it, Caution)]}

    def _told(self, finding: str) -> str:
        """The checks quote from the documents, and so does kubeadm."""
        secrets = self._candidate.secrets
        return without([secrets.documents, secrets.snap_config, self._target and self._target.configuration], finding)

    @abstractmethod
    def _checks(self) -> Sequence[Check]: ...

    @abstractmethod
    def _successors_checks(self, is_blank: bool) -> Sequence[Check]: ...

    @abstractmethod
    def _workers_addresses(self, here: list[str], default: str) -> list[str]:
        """Those that it may choose, best first."""

    @abstractmethod
    def _members_ports(self) -> dict[int, str]:
        """What each is, of the ports on which the other control planes must reach this one."""

    @abstractmethod
    def _api_port(self) -> int: ...

    def _ignores(self, check: str) -> bool:
        return False

    def _etcd_ports(self, client_port: int) -> dict[int, str]:
        ports = {client_port: "etcd's client port", self._peer_port: "etcd's peer port"}
        return ports if self._folders.etcd_data else {}

    def _address(self) -> Iterable[str]:
        """Notes the one by which the cluster would know the host, if that can be foreseen."""
        here, default = network.addresses(), network.default_address()
        if self._candidate.address:
            choices = [self._candidate.address]
        elif not self._is_control_plane:
            choices = self._workers_addresses(here, default)
            self._facts["address_choice"] = "the one that its kubelet would choose"
        elif self._target:
            choices = [network.address_towards(self._target.member_addresses)]
            self._facts["address_choice"] = "the one from which it reaches the control planes"
        else:  # Of several, it depends on which host founds the cluster.
            choices = [default] if sum((":" in it) == (":" in default) for it in here) == 1 else []
            self._facts["address_choice"] = "that of its default route"
        self._facts["address"] = next((it for it in choices if it in here), "")
        return ()

    def _ports(self, listen_for: int) -> Iterator[str]:
        needed = self._members_ports() if self._is_control_plane else {}
        called = [layout.KUBELET_PORT, *needed]
        uncalled = (self._api_port(), layout.CONTROLLER_MANAGER_PORT, layout.SCHEDULER_PORT)
        with journals.host_lock(10):  # An attempt that has begun meanwhile needs the ports itself.
            journals.require_none_unfinished()
            listener.end_all()
            in_use = [it for it in (*called, *(uncalled if self._is_control_plane else ())) if listener.is_in_use(it)]
            free = [port for port in called if port not in in_use]
            if free and listen_for and self._facts["address"]:
                name = listener.start(free, listen_for)
                self._facts["listener"] = {"name": name, "ports": free, "needed": sorted(needed.items())}
                self._facts["api_port"] = uncalled[0] if self._is_control_plane else 0
        for port in in_use:
            if not self._ignores(f"Port-{port}"):
                yield f"Port {port} is in use. Stop what listens there, which `ss -ltnp sport = :{port}` shows."

    def _members(self) -> Iterable[str]:
        target = self._target
        return reach.of_members(target.peer_urls, target.client_urls) if target and self._is_control_plane else ()

    def _disk(self) -> Iterator[str]:
        if not self._folders.etcd_data:
            return
        folder, size = Path(self._folders.etcd_data), self._target.database_size if self._target else 0
        free = shutil.disk_usage(next(it for it in (folder, *folder.parents) if it.exists())).free
        # A snapshot is received beside the database, and the log that is replayed holds the same data.
        needed = 2 * size + _LOG_BYTES
        if free < needed:
            yield (
                f"{folder} has {free >> 20} MiB free, and etcd needs {needed >> 20} MiB for its log and a database of"
                f" {size >> 20} MiB. Make room there."
            )


def findings(check: Check) -> list[str]:
    """A check that cannot be made is a finding, and keeps no other from being made."""
    found: list[str] = []
    try:
        found.extend(check())
    except (Failure, OSError) as failure:
        found.append(str(failure))
    return found
