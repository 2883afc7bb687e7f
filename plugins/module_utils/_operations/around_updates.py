"""What `reconfigure` and `upgrade` do before and after their hosts' attempts."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Callable, Optional

from .._attempt import node
from .._attempt.reconfiguration import Reconfiguration, State, Taken
from .._distributions import choice as distributions
from .._distributions.base import UpdateSteps
from .._errors import Failure, UnusableHelper
from .._etcd import connection as etcd
from .._etcd.store import Store
from .._kube import local as kube
from .._kube import store
from .._rules.attempt import ETCD, Result
from .._rules.results import COMMITTED, OPEN, Done
from .._rules.update import Configuration, Request, Shared
from .._rules.wire import parse
from .._waiting import Deadline, wait_for

_ELECTION_PATIENCE = 10


@dataclass(frozen=True)
class Sharing:
    """For a control plane, once the hosts have had their turns."""

    cluster_uid: str  # empty if no survey has seen it
    timeout: int
    configuration: Optional[Configuration] = None  # to store
    version: str = ""  # of an upgrade
    # Of a reconfiguration
    run: str = ""  # empty for an earlier run's
    commits: bool = False
    has_begun: bool = False
    kept: list[str] = field(default_factory=list)  # the hosts that cleanjoin_in_use says are not to be taken back


def performer(name: str) -> Callable[[dict[str, Any]], Result]:
    if name == "share_update":
        return lambda request: asdict(share(parse(Sharing, request)))
    perform = {"examine_update": examine, "prepare_update": prepare}[name]
    return lambda request: asdict(perform(parse(Request, request)))


def examine(request: Request) -> Done:
    return _steps().examine(request)


def prepare(request: Request) -> Done:
    _steps().prepare(request)
    return Done(changed=False)


def share(sharing: Sharing) -> Shared:
    record = _record(sharing)
    if not sharing.version:
        return _end_reconfiguration(record, sharing)
    assert sharing.configuration
    _steps().upgrade_addons(sharing.configuration, sharing.version, sharing.timeout)
    _steps().store(sharing.configuration, sharing.timeout)  # Last, as by it a rerun knows that this is done.
    return Shared(is_stored=True)


def _end_reconfiguration(record: Reconfiguration, sharing: Sharing) -> Shared:
    def decide() -> State | None:
        found = record.read()
        if found and found.state == OPEN and record.abort(found, unless_live=found.id != sharing.run):
            return record.read()
        return found

    if sharing.commits:
        wanted = asdict(sharing.configuration) if sharing.configuration else {}
        wait_for("the commit", lambda: record.commit(sharing.run, sharing.has_begun, wanted), Deadline(sharing.timeout))
    # Its own step timeout may have been longer than this run's, and so may its lease.
    leases = [it.attempt.lease for it in wait_for("the record", record.hosts, Deadline(sharing.timeout))]
    patience = max([sharing.timeout, *leases]) + _ELECTION_PATIENCE
    found = wait_for("the reconfiguration's run to show whether it is alive", decide, Deadline(patience), interval=1)
    if not found:
        return Shared(changed=False)
    if found.state == OPEN:
        hosts = wait_for("the record", record.undecided, Deadline(sharing.timeout))
        return Shared(changed=False, is_live=True, unfinished=hosts)
    if found.state == COMMITTED and found.configuration:
        _steps().store(parse(Configuration, found.configuration), sharing.timeout)
    return wait_for("the record", lambda: _close(record, found, sharing), Deadline(sharing.timeout))


def _close(record: Reconfiguration, found: State, sharing: Sharing) -> Shared:
    def is_to_go_back(taken: Taken) -> bool:
        named = node.named(kube.connect_local(), taken.attempt)
        is_there = bool(named and taken.attempt.machine.is_like(node.summary(named)))
        return is_there and taken.attempt.host not in sharing.kept

    hosts, unfinished = record.hosts(), record.unfinished()
    due = [it for it in hosts if found.state != COMMITTED and is_to_go_back(it)]
    record.forget([it.attempt.node_name for it in hosts if it not in due])
    return Shared(
        is_stored=bool(found.configuration),
        to_take_back=[asdict(it) for it in due if it.attempt.node_name not in unfinished],
        unfinished=[it.attempt.host for it in due if it.attempt.node_name in unfinished],
    )


def _record(sharing: Sharing) -> Reconfiguration:
    """This host must be a working control plane of the cluster."""
    try:
        api, patience = kube.connect_local(), Deadline(_ELECTION_PATIENCE)
        uid = wait_for("the API server", lambda: kube.cluster_uid(api), patience)
        datastore = distributions.named(distributions.found_here()).describe_cluster(api)["datastore"]
    except (Failure, OSError) as failure:
        raise UnusableHelper(str(failure)) from failure
    if sharing.cluster_uid not in ("", uid):
        raise UnusableHelper("It belongs to another cluster.")
    return Reconfiguration(Store(etcd.connect_local()) if datastore == ETCD else store.Store(api))


def _steps() -> UpdateSteps:
    return distributions.named(distributions.found_here()).update_steps()
