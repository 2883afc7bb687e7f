"""Wait until a host that is in the cluster serves again, and say why it does not."""

from __future__ import annotations

import time

from ..._errors import Failure, Pending
from ..._etcd import connection as etcd
from ..._host import kubelet, layout, services
from ..._host.crashes import Watch
from ..._host.runtime import Runtime
from ..._kube.local import connect_local
from ..._rules.attempt import WORKER, Attempt
from ..._waiting import Checkpoint, Deadline, wait_for


def await_it(attempt: Attempt, runtime: Runtime, also: Checkpoint, checkpoint: Checkpoint) -> None:
    since, deadline = time.time(), Deadline(attempt.step_timeout)
    components = [it for it in layout.COMPONENTS if layout.manifest(it).exists()] if attempt.kind != WORKER else []
    # What a reboot has ended has not crashed.
    ended = [pod.id for pod in wait_for("the container runtime", runtime.pods, deadline) if not pod.running]
    watch = Watch(runtime, components, ended, lambda: since)

    def look() -> None:
        checkpoint()
        watch.check()
        if not services.is_running(kubelet.UNIT):
            raise Pending("the kubelet does not run")
        runtime.require_running(components)
        if attempt.kind != WORKER:
            require_api_server()
        also()

    with watch.explaining("kube-apiserver"):
        wait_for("the host to serve", look, deadline)


def require_api_server() -> None:
    """All that it says of etcd is that it fails. etcd itself knows which members are silent."""
    try:
        connect_local().ready()
    except Pending as unready:
        try:
            etcd.connect_local().voter()
        except Pending as cause:
            raise Pending(f"{unready.state.rstrip('.')}; {cause.state}", cause.advice) from None
        except Failure:  # That etcd cannot be asked need not be the cause.
            pass
        raise
