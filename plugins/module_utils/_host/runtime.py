"""The container runtime, through CRI, which shows Pods and no other container."""

from __future__ import annotations

import os
from dataclasses import dataclass

from .._errors import Refusal
from .._protobuf import Message, Value, encode
from . import grpc

# Where kubeadm looks.
_KNOWN_SOCKETS = ("/var/run/containerd/containerd.sock", "/var/run/crio/crio.sock", "/var/run/cri-dockerd.sock")
_SANDBOX_READY = 0
_CONTAINER_RUNNING = 1
_CALL_TIMEOUT = 30


@dataclass(frozen=True)
class Pod:
    id: str
    name: str
    running: bool


@dataclass(frozen=True)
class Container:
    id: str
    pod_id: str
    name: str


def find_socket(configured: str) -> str:
    if configured:
        return configured.removeprefix("unix://")
    present = [path for path in _KNOWN_SOCKETS if os.path.exists(path)]
    if len(present) == 1:
        return present[0]
    found = f"Several container runtimes run ({', '.join(present)})" if present else "No container runtime runs"
    raise Refusal(f"{found}. Name one in nodeRegistration.criSocket, and start it.")


class Runtime:
    def __init__(self, socket_path: str) -> None:
        self._socket_path = socket_path

    def pods(self) -> list[Pod]:
        return [
            Pod(id=pod.text(1), name=pod.message(2).text(1), running=pod.integer(3) == _SANDBOX_READY)
            for pod in self._call("ListPodSandbox").messages(1)
        ]

    def running_containers(self) -> list[Container]:
        return [
            Container(id=container.text(1), pod_id=container.text(2), name=container.message(3).text(1))
            for container in self._call("ListContainers").messages(1)
            if container.integer(6) == _CONTAINER_RUNNING
        ]

    def stop_container(self, container: Container, grace_seconds: int) -> None:
        self._call("StopContainer", (1, container.id), (2, grace_seconds))

    def remove_pod(self, pod: Pod) -> None:
        self._call("StopPodSandbox", (1, pod.id))
        self._call("RemovePodSandbox", (1, pod.id))

    def _call(self, method: str, *fields: tuple[int, Value]) -> Message:
        path = f"/runtime.v1.RuntimeService/{method}"
        return Message(grpc.call(self._socket_path, path, encode(*fields), _CALL_TIMEOUT))
