"""Make this host's etcd member a cluster of one, when the majority is gone for good."""

from __future__ import annotations

import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Callable

from .._attempt import journal
from .._distributions.kubeadm import stopping
from .._distributions.kubeadm.distribution import Kubeadm
from .._distributions.kubeadm.serving import await_components
from .._errors import Failure, Refusal
from .._etcd import data, peers
from .._etcd.connection import connect_local
from .._etcd.matching import Selector, describe
from .._etcd.model import Member
from .._etcd.removal import Removal
from .._host import disk, kubelet, manifests, services
from .._host.crashes import Watch
from .._host.runtime import Runtime
from .._kube import local as kube
from .._rules.attempt import Result
from .._rules.update import API_SERVER, ETCD
from .._waiting import OVERALL_FACTOR, Deadline, wait_for
from .process import EtcdProcess


class Restoration:
    """`held_elsewhere` maps the IDs of members whose data was seen on other hosts to those hosts."""

    def __init__(self, restoration_id: str, held_elsewhere: dict[str, str], timeout: int) -> None:
        self._places = journal.Places(restoration_id)
        self._held_elsewhere = held_elsewhere
        self._timeout = max(timeout, 30)
        self._data = Kubeadm().etcd_data()
        self.copy = self._places.etcd_data
        self.has_begun = False

    def run(self, check_mode: bool) -> Result:
        if (unfinished := journal.unfinished()) and (unfinished.restoring or unfinished.teardown):
            what = "Restore" if unfinished.restoring else "Teardown"
            raise Refusal(f"{what} {unfinished.attempt.id} is not finished on this host. Run recover first.")
        if unfinished:
            raise Refusal(
                f"Attempt {unfinished.attempt.id} is not finished on this host, and recover would undo it. If the host"
                f" is the only survivor, move {unfinished.places.folder} away, put back any manifests from its"
                f" aside/withdrawn, and delete any {kubelet.guard()}."
            )
        self._require_one_folder()
        process = EtcdProcess(self._data, manifests.of("etcd").mounts)
        lost = self._lost_members(process)
        self._require_room()
        process.require_runnable()
        runtime = Runtime(Kubeadm().runtime_socket())
        result = {"changed": True, "dropped": [member.as_result() for member in lost], "copy": str(self.copy)}
        if check_mode:
            return result

        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # A cancelled job must not leave the kubelet stopped.
        with journal.host_lock(0):
            self.has_begun = True
            try:
                services.systemctl("stop", kubelet.UNIT)
                self._stop_etcd(runtime)
                self._copy_data()
                _require_silence(lost)
                self._force(process)
            finally:
                since = time.time()
                services.systemctl("restart", kubelet.UNIT)
            self._await(ETCD, lambda: connect_local().members(), runtime, since)
            self._await(API_SERVER, kube.connect_local().ready, runtime, since)
            journal.prune(spare=self._places.folder)
        return result

    def _stop_etcd(self, runtime: Runtime) -> None:
        """And the API server. Without etcd it would hold up the restarted kubelet, and so etcd's start, for minutes."""
        deadline = Deadline(self._timeout)
        containers = wait_for("the container runtime", runtime.static_containers, deadline)
        stopping.stop(runtime, {it.pod_id for it in containers if it.name in (API_SERVER, ETCD)}, self._data, deadline)

    def _await(self, component: str, look: Callable[[], object], runtime: Runtime, since: float) -> None:
        deadline = Deadline(self._timeout)
        ended = [it.id for it in wait_for("the container runtime", runtime.containers, deadline) if it.has_exited]
        # A kubelet may go through the endpoint, which may still lead to a lost host's address.
        watch = Watch(runtime, [component], ended, lambda: since, needs_the_node=False)
        await_components(f"{component} to start as usual", look, watch, deadline, component)

    def _require_one_folder(self) -> None:
        """Or the kubelet could start etcd on other data afterwards."""
        if problem := manifests.of("etcd").problem:
            raise Refusal(f"{problem}. Correct it.")
        for copy in manifests.copies(["etcd"]):
            if (folder := manifests.read(copy).flags.get("data-dir")) != self._data:
                raise Refusal(
                    f"The kubelet also reads {copy}, which has etcd's data in {folder} and not in {self._data}."
                    " Move the manifest that is out of date away from that folder."
                )

    def _lost_members(self, process: EtcdProcess) -> list[Member]:
        if _has_quorum():
            raise Refusal("etcd has quorum, so there is nothing to restore. Take dead hosts out with remove.")
        members = wait_for("this host's etcd", lambda: peers.known_members(process.flag), Deadline(10))
        owner = data.owner_of(self._data)
        own = next((member for member in members if owner and member.id == owner.member_id), None)
        if not own or own.is_learner:
            raise Refusal("This host's etcd is no voter, so it cannot be the survivor.")
        others = [member for member in members if member != own]
        if not others:
            raise Refusal("This host's etcd is the only member, so it lacks no majority. See its log.")
        _require_silence(others)
        for member in others:
            if not member.is_learner and member.id in self._held_elsewhere:
                raise Refusal(
                    f"{self._held_elsewhere[member.id]} still has the data of the voter {member}, so that is not gone"
                    " for good. Start its etcd or, if the data is damaged, move it away."
                )
        return others

    def _require_room(self) -> None:
        needed = sum(path.stat().st_size for path in Path(self._data, "member").rglob("*") if path.is_file())
        free = shutil.disk_usage(journal.STORE if journal.STORE.exists() else journal.STORE.parent).free
        if free < 2 * needed:
            raise Refusal(f"{journal.STORE} has {free >> 20} MB free, and needs twice the {needed >> 20} MB to copy.")

    def _copy_data(self) -> None:
        self._places.make(self.copy)
        shutil.copytree(Path(self._data, "member"), self.copy / "member", copy_function=disk.copy_file)
        disk.flush_folders(self._places.folder)

    def _force(self, process: EtcdProcess) -> None:
        log = self._places.logs / "etcd.log"
        with process.forced_to_be_alone(log, self._timeout * OVERALL_FACTOR) as running:
            members = wait_for("etcd to run alone", lambda: _members_under(running, log), Deadline(self._timeout))
            # Before 3.5.25 and 3.6.6, a learner that a raft snapshot records outlives the flag.
            for learner in (member for member in members if member.is_learner):
                Removal(connect_local(), Selector(id=learner.id), Deadline(self._timeout), check_mode=False).run()
            if len(members := connect_local().members()) > 1:
                raise Failure(f"etcd still lists {describe(members)}.")


def _has_quorum() -> bool:
    with suppress(Failure):
        return bool(wait_for("an election", connect_local().members, Deadline(5)))
    return False


def _require_silence(members: Sequence[Member]) -> None:
    voters = [member for member in members if not member.is_learner]
    for voter, url in zip(voters, peers.where_listening(voters)):
        if url:
            raise Refusal(
                f"The voter {voter} answers at {url}, and may have newer data. Bring quorum back with it or,"
                " if too few are left, keep the one with the highest raft index and destroy the others."
            )


def _members_under(process: subprocess.Popen[bytes], log: Path) -> list[Member]:
    if process.poll() is not None:
        raise Failure(f"etcd has exited with {process.returncode}. See {log}.")
    return connect_local().members()
