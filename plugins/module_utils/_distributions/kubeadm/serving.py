"""Wait until a host that is in the cluster serves again, and say why it does not."""

from __future__ import annotations

import time
from typing import Callable

from ..._errors import Failure, Pending
from ..._etcd import connection as etcd
from ..._etcd.local import find_local_etcd
from ..._host import kubelet, layout, services
from ..._host.crashes import Stuck, Watch
from ..._host.runtime import Runtime
from ..._kube.local import connect_local
from ..._rules.attempt import WORKER, Attempt
from ..._rules.update import API_SERVER, ETCD
from ..._waiting import Checkpoint, Deadline, wait_for


def await_it(attempt: Attempt, runtime: Runtime, also: Checkpoint, checkpoint: Checkpoint) -> None:
    since, deadline = time.time(), Deadline(attempt.step_timeout)
    components = [it for it in layout.COMPONENTS if layout.manifest(it).exists()] if attempt.kind != WORKER else []
    # What a reboot has ended has not crashed.
    ended = [pod.id for pod in wait_for("the container runtime", runtime.pods, deadline) if not pod.running]
    watch = Watch(runtime, components, ended, lambda: since)

    def look() -> None:
        checkpoint()
        if not services.is_running(kubelet.UNIT):
            raise Pending("the kubelet does not run")
        runtime.require_running(components)
        if attempt.kind != WORKER:
            connect_local().ready()
        also()

    await_components("the host to serve", look, watch, deadline)


def await_components(
    what: str, look: Callable[[], object], watch: Watch, deadline: Deadline, awaited: str = API_SERVER
) -> None:
    """A wait that ends early if a component keeps crashing, and whose failure says what stands in the way."""

    def look_closely() -> None:
        watch.check()
        look()

    try:
        wait_for(what, look_closely, deadline)
    except Stuck:
        raise
    except Failure as failure:
        has_timed_out = isinstance(failure.__cause__, Pending)
        of_etcd = _trouble_with_etcd() if has_timed_out and awaited == API_SERVER else ""
        lines = (*watch.causes(), str(failure), of_etcd, *watch.clues(awaited))
        raise Failure("\n".join(filter(None, lines))) from failure


def _trouble_with_etcd() -> str:
    """All that the API server says of etcd is that it fails. etcd itself knows which members are silent."""
    try:
        # With an etcd of its own, it asks no other member.
        etcd.connect([find_local_etcd().endpoint] if layout.manifest(ETCD).exists() else None).voter()
    except Pending as trouble:
        return str(trouble)
    except Failure:  # That etcd cannot be asked need not be the cause.
        pass
    return ""
