"""Have the kubelet run other manifests. It is judged by containers and by health, and not by a mirror Pod's hash."""

from __future__ import annotations

import socket
import time
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from ..._attempt.advance import require_not_stopped
from ..._attempt.journal import Journal
from ..._errors import Pending
from ..._etcd import connection as etcd
from ..._etcd.local import find_local_etcd
from ..._host import controllers, disk, layout
from ..._host.crashes import Watch
from ..._host.runtime import Pod, require_none_left
from ..._kube.local import connect_local, local_server
from ..._rules.update import API_SERVER, ETCD
from ..._waiting import Deadline, wait_for
from . import serving
from .distribution import Kubeadm

# What each depends on has just been seen to work.
_CRASHES = 2
_LAST_REQUESTS = 2  # seconds


def pods_of(journal: Journal, components: Collection[str], deadline: Deadline | None = None) -> list[Pod]:
    names = {f"{it}-{journal.attempt.node_name}" for it in components}
    deadline = deadline or Deadline(journal.attempt.undo_timeout)
    pods = wait_for("the container runtime", journal.snapshot.runtime.pods, deadline)
    return [pod for pod in pods if pod.name in names]


def withdraw(journal: Journal, component: str) -> None:
    pods, server = [pod.id for pod in pods_of(journal, [component])], local_server()
    layout.manifest(component).unlink()

    def look() -> None:
        require_not_stopped(journal)
        _end_if_closed(journal, pods, server)
        require_none_left(journal.snapshot.runtime.running_in(pods))

    wait_for(f"{component} to stop", look, Deadline(journal.attempt.step_timeout))


def replace(journal: Journal, texts: Mapping[str, str]) -> None:
    """`texts` is by component. Returns when each is healthy."""
    if not texts:
        return
    since, runtime = time.time(), journal.snapshot.runtime
    earlier = [pod.id for pod in pods_of(journal, texts)]
    server = local_server() if API_SERVER in texts and earlier and layout.manifest(API_SERVER).exists() else ""
    for component, text in texts.items():
        disk.write_atomically(layout.manifest(component), text)
    watch = Watch(runtime, [*texts], earlier, lambda: since, _CRASHES)

    def look() -> None:
        require_not_stopped(journal)
        _end_if_closed(journal, earlier, server)
        require_none_left(runtime.running_in(earlier))
        runtime.require_running(texts)
        for component in texts:
            require_healthy(component)

    deadline = Deadline(journal.attempt.step_timeout)
    serving.await_components(f"the new {' and '.join(texts)}", look, watch, deadline, next(iter(texts)))


def remove(journal: Journal, pods: list[Pod], deadline: Deadline | None = None) -> None:
    def look() -> None:
        journal.snapshot.runtime.remove_pods(pods)
        require_none_left(journal.snapshot.runtime.running_in([pod.id for pod in pods]))

    wait_for("the control plane's Pods to stop", look, deadline or Deadline(journal.attempt.undo_timeout))


def require_healthy(component: str) -> None:
    if component == ETCD:
        etcd.connect([find_local_etcd().endpoint]).voter()
    elif component == API_SERVER:
        connect_local().ready()
    elif problem := controllers.problem_of(component, Kubeadm().flag):
        raise Pending(f"{component}: {problem}")


def _end_if_closed(journal: Journal, pods: Collection[str], server: str) -> None:
    """An API server that has closed its port would wait out its grace period, for watches that never end."""
    runtime, address = journal.snapshot.runtime, urlsplit(server)
    earlier = [it for it in runtime.running_in(pods) if it.name == API_SERVER]
    try:
        if earlier and server:
            socket.create_connection((address.hostname, address.port or 0), 1).close()
    except ConnectionRefusedError:
        runtime.stop_containers(earlier, _LAST_REQUESTS)
    except OSError:
        pass
