"""What all attempts share in the cluster. Their steps run on any healthy control plane, the helper."""

from __future__ import annotations

import socket
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Callable, TypeVar

from ..._attempt import journal, liveness, node
from ..._attempt.record import Ledger
from ..._distributions import choice as distributions
from ..._distributions.base import Distribution
from ..._errors import Failure, Pending, UnusableHelper
from ..._etcd import connection as etcd
from ..._etcd import health
from ..._etcd.cluster import Cluster
from ..._etcd.model import Member
from ..._etcd.store import Store
from ..._kube import drain, store
from ..._kube import local as kube
from ..._kube.api import Api, Object
from ..._rules.attempt import ETCD, Attempt, Seen
from ..._rules.results import Checked, ClusterView, Drained, Watched
from ..._waiting import Checkpoint, Deadline, wait_for

T = TypeVar("T")

_ELECTION_PATIENCE = 10


def require_to_be_a_helper() -> None:
    """Another run may remove it at any time that the attempt does not hold the claim."""
    if not kube.has_server():
        raise UnusableHelper(f"The control plane {socket.gethostname()}, through which this ran, has left the cluster.")


class Helper(ABC):
    def __init__(self, attempt: Attempt, step: str) -> None:
        self._attempt = attempt
        self._step = step

    def require_usable(self, patient: bool) -> None:
        """This host must be a working control plane of the attempt's cluster, with no other attempt."""
        # An API server that has been without quorum takes its time.
        patience = self._attempt.undo_timeout if patient else _ELECTION_PATIENCE
        try:
            journal.require_none_unfinished(but=self._attempt.id)
            wait_for("etcd's quorum", self._members, Deadline(_ELECTION_PATIENCE))
            uid = wait_for("the API server", lambda: kube.cluster_uid(self._api), Deadline(patience))
        except (Failure, OSError) as failure:
            raise UnusableHelper(str(failure)) from failure
        if uid != self._attempt.cluster_uid:
            raise UnusableHelper("It belongs to another cluster.")

    def announce(self) -> None:
        wait_for("the attempt's lease", self._ledger.announce, Deadline(self._attempt.step_timeout))

    @abstractmethod
    def abort(self, unless_live: bool, if_in_use: str, seen: Seen) -> ClusterView:
        """Decide against the attempt, unless it has committed or is in use, and say what there is to undo."""

    def close_record(self, has_joined: bool) -> Checked:
        lacks: list[str] = []
        try:
            if has_joined:
                self._undo("the host to be in the cluster", self._require_joined)
        except Failure:
            lacks = self._undo("a fresh look at the cluster", self._lacks)
        self._undo("the record to close", self._ledger.close)
        return Checked(lacks=lacks)

    def watch(self, *, until_done: bool) -> Watched:
        return liveness.watch(self._attempt, self.pulse, until_done=until_done)

    def pulse(self) -> str | None:
        return self._undo("the lease", self._ledger.pulse)

    def note_done(self) -> None:
        self._ledger.note_done(self._step)

    @cached_property
    def _distribution(self) -> Distribution:
        return distributions.named(self._attempt.distribution)

    @cached_property
    def _api(self) -> Api:
        return kube.connect_local()

    @cached_property
    def _ledger(self) -> Ledger:
        return Ledger(self._store, self._attempt)

    @cached_property
    def _store(self) -> Store | store.Store:
        return Store(self._etcd) if self._attempt.datastore == ETCD else store.Store(self._api)

    @cached_property
    def _etcd(self) -> Cluster:
        return etcd.connect_local()

    def _members(self) -> list[Member]:
        """Those of another datastore are never asked for."""
        return self._etcd.members() if self._attempt.datastore == ETCD else []

    def _require_joined(self) -> None:
        if lacks := self._lacks():
            raise Pending("; ".join(lacks))

    def _lacks(self) -> list[str]:
        """What the cluster misses of a host that has joined."""
        attempt = self._attempt
        lacks = [] if node.stays(self._api, attempt) else [f"it has no Node {attempt.node_name}"]
        if not attempt.has_member:
            return lacks
        voters = [member for member in self._members() if not member.is_learner and self._is_at_the_host(member)]
        problems = health.survey(self._etcd, voters).describe_problems() if voters else "it is no voter of etcd"
        return [*lacks, problems] if problems else lacks

    def _is_at_the_host(self, member: Member) -> bool:
        return node.is_at_the_host(self._attempt, member.as_result())

    def _await_claim(self) -> None:
        deadline, seen = Deadline(self._attempt.step_timeout), set()

        def take() -> None:
            self._keep_alive()
            held = self._ledger.claim()
            if not held:
                return
            holder, its_step = held
            if its_step and held not in seen:
                seen.add(held)
                deadline.note_progress()
            advice = "" if its_step else ", which is not advancing. If its run is over, run cleanjoin.k8s.recover."
            raise Pending(f"it is held by {holder}{advice}")

        wait_for("the claim on the cluster's membership", take, deadline, interval=1)

    def _drain(self, find: Callable[[], Object | None], checkpoint: Checkpoint, wait: Callable[..., Any]) -> Drained:
        attempt, api = self._attempt, self._api

        def cordon() -> None:
            if found := find():
                drain.cordon(api, found, attempt.id)

        wait("the Node to be cordoned", cordon)
        pods = wait("the Pods", lambda: drain.pods_to_evict(api, attempt.node_name))
        evicted = wait("the Pods", lambda: drain.describe(api, pods))
        drain.Drain(api, attempt.node_name, pods, checkpoint).run(attempt.step_timeout)
        return Drained(pods=evicted)

    def _uncordon(self) -> bool:
        if found := self._cordoned_node():
            drain.uncordon(self._api, found)
        return bool(found)

    def _cordoned_node(self) -> Object | None:
        found = node.named(self._api, self._attempt)
        return found if found and drain.cordoned_by(found) == self._attempt.id else None

    def _keep_alive(self) -> None:
        require_to_be_a_helper()
        self._ledger.keep_alive(self._step)

    def _wait(self, what: str, attempt: Callable[[], T]) -> T:
        """For a step forward, which keeps the attempt alive and stops when it is aborted."""

        def while_alive() -> T:
            self._keep_alive()
            return attempt()

        return wait_for(what, while_alive, Deadline(self._attempt.step_timeout))

    def _undo(self, what: str, attempt: Callable[[], T]) -> T:
        return wait_for(what, attempt, Deadline(self._attempt.undo_timeout))
