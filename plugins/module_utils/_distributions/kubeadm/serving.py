"""Wait until a host that is in the cluster serves again, and say why it does not."""

from __future__ import annotations

import time

from ..._errors import Pending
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
        running = {container.name for container in runtime.running_containers()}
        if missing := [component for component in components if component not in running]:
            raise Pending(f"no container runs for {', '.join(missing)}")
        if attempt.kind != WORKER:
            connect_local().ready()
        also()

    with watch.explaining("kube-apiserver"):
        wait_for("the host to serve", look, deadline)
