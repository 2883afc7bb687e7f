"""The container runtime, through CRI, which shows Pods and no other container."""

from __future__ import annotations

import contextlib
import os
import re
import socket
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .._errors import Pending, Refusal
from .._protobuf import Message, Value, encode
from . import grpc

# Where kubeadm looks.
_KNOWN_SOCKETS = ("/var/run/containerd/containerd.sock", "/var/run/crio/crio.sock", "/var/run/cri-dockerd.sock")
_SANDBOX_READY = 0
_CONTAINER_RUNNING, _CONTAINER_EXITED = 1, 2
_NAMESPACE_OF_NODE = 2
_STATIC = ("kubernetes.io/config.source", "file")  # an annotation
_CALL_TIMEOUT = 30
# Enough for an API server to leave the `kubernetes` Service.
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Pod:
    id: str
    name: str
    running: bool
    is_static: bool = False


@dataclass(frozen=True)
class Container:
    id: str
    pod_id: str
    name: str
    is_running: bool = True
    has_exited: bool = False


@dataclass(frozen=True)
class Ending:
    """How a container has exited."""

    has_started: bool
    status: int
    message: str  # the runtime's
    log_path: str


def find_socket(configured: str) -> str:
    if configured:
        return configured.removeprefix("unix://")
    present = [path for path in _KNOWN_SOCKETS if os.path.exists(path)]
    if len(present) > 1:  # A runtime that was killed or uninstalled leaves its socket behind.
        present = [*filter(_accepts, present)]
    if len(present) == 1:
        return present[0]
    if not present:
        raise Refusal("No container runtime runs. Start its service.")
    raise Refusal(f"Several container runtimes run ({', '.join(present)}). Name one in nodeRegistration.criSocket.")


def _accepts(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_CALL_TIMEOUT)
        return connection.connect_ex(path) == 0


def require_none_left(running: Sequence[Container]) -> None:
    """A request to stop a container may fail unseen, so only a later look counts."""
    if running:
        raise Pending(f"the {running[0].name} that is to stop still runs")


class Runtime:
    def __init__(self, socket_path: str) -> None:
        self._socket_path = socket_path

    def pods(self) -> list[Pod]:
        return [
            Pod(
                id=pod.text(1),
                name=pod.message(2).text(1),
                running=pod.integer(3) == _SANDBOX_READY,
                is_static=any((it.text(1), it.text(2)) == _STATIC for it in pod.messages(6)),
            )
            for pod in self._call("ListPodSandbox").messages(1)
        ]

    def containers(self) -> list[Container]:
        """Oldest first."""
        return [
            Container(
                id=container.text(1),
                pod_id=container.text(2),
                name=container.message(3).text(1),
                is_running=container.integer(6) == _CONTAINER_RUNNING,
                has_exited=container.integer(6) == _CONTAINER_EXITED,
            )
            for container in sorted(self._call("ListContainers").messages(1), key=lambda it: it.integer(7))
        ]

    def running_containers(self) -> list[Container]:
        return [container for container in self.containers() if container.is_running]

    def running_in(self, pod_ids: Collection[str]) -> list[Container]:
        return [container for container in self.running_containers() if container.pod_id in pod_ids]

    def static_containers(self) -> list[Container]:
        """Of static Pods, since a workload's container may have the name of a component."""
        static = {pod.id for pod in self.pods() if pod.is_static}
        return [container for container in self.containers() if container.pod_id in static]

    def require_running(self, names: Iterable[str]) -> None:
        running = {container.name for container in self.static_containers() if container.is_running}
        if missing := [name for name in names if name not in running]:
            raise Pending(f"no container runs for {', '.join(missing)}")

    def ending(self, container: Container) -> Ending:
        status = self._call("ContainerStatus", (1, container.id)).message(1)
        return Ending(
            has_started=bool(status.integer(5)),
            status=status.integer(7),
            message=status.text(11),
            log_path=status.text(15),
        )

    def complaint(self) -> str:
        """Why it says that it is not ready to run containers."""
        conditions = self._call("Status").message(1).messages(1)
        unmet = (it for it in conditions if it.text(1) == "RuntimeReady" and not it.integer(2))
        return next((it.text(4) or it.text(3) or "it gives no reason" for it in unmet), "")

    def sandbox_image(self) -> str:
        """Empty if the runtime does not say."""
        details = " ".join(entry.text(2) for entry in self._call("Status", (1, 1)).messages(2))
        found = re.search(r'"sandboxImage":"([^"]+)"', details)
        return found[1] if found else ""

    def has_image(self, name: str) -> bool:
        return bool(self._call("ImageStatus", (1, encode((1, name))), service="Image").blob(1))

    def pull(self, name: str, timeout: float) -> None:
        self._call("PullImage", (1, encode((1, name))), service="Image", timeout=timeout)

    def stop_containers(self, containers: Sequence[Container], grace_seconds: int = _GRACE_SECONDS) -> None:
        def stop(container: Container) -> None:
            with contextlib.suppress(Pending):
                self._call("StopContainer", (1, container.id), (2, grace_seconds))

        with ThreadPoolExecutor() as pool:
            list(pool.map(stop, containers))

    def remove_pods(self, pods: Sequence[Pod]) -> None:
        """Removes what it can; the caller looks again. The network plugin's agent outlives the Pods that need it."""
        on_host_network = [pod for pod in pods if self.uses_host_network(pod)]
        for batch in ([pod for pod in pods if pod not in on_host_network], on_host_network):
            ids = {pod.id for pod in batch}
            if ids:
                self.stop_containers(self.running_in(ids))
            for pod_id in ids:
                with contextlib.suppress(Pending):
                    self._call("StopPodSandbox", (1, pod_id))
                    self._call("RemovePodSandbox", (1, pod_id))

    def uses_host_network(self, pod: Pod) -> bool:
        try:
            status = self._call("PodSandboxStatus", (1, pod.id)).message(1)
        except Pending:
            return False
        namespace_options = status.message(6).message(1).message(2)
        return namespace_options.integer(1) == _NAMESPACE_OF_NODE

    def _call(
        self, method: str, *fields: tuple[int, Value], service: str = "Runtime", timeout: float = _CALL_TIMEOUT
    ) -> Message:
        path = f"/runtime.v1.{service}Service/{method}"
        return Message(grpc.call(self._socket_path, path, encode(*fields), timeout))


class Stopped(Runtime):
    """One that the join itself starts, while it does not run."""

    def pods(self) -> list[Pod]:
        return []

    def containers(self) -> list[Container]:
        return []
