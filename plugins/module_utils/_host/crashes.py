"""Notice that the kubelet or a container keeps crashing or cannot start, and say why in the words of its log."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Callable

from .._errors import Failure, Pending
from . import kubelet, kubelet_log, services
from .kubelet_log import Complaint
from .runtime import Container, Ending, Runtime

# The kubelet restarts a container at once and then after 10 s, so by the third crash a passing cause has passed.
CRASHES = 3
# A program that cannot even be started is not waiting for anything.
FAILED_STARTS = 2
# Its unit waits 10 s before each restart.
KUBELET_CRASHES = 2

# For this long the kubelet must repeat a complaint. It tries a Pod again after 10 s.
PERSISTENCE = 5

_INTERVAL, _LOG_INTERVAL = 0.5, 2
_RUNTIME_UNITS = ("containerd.service", "crio.service", "cri-docker.service")
_TELLING = re.compile(r"^[EF]\d{4} |^(Error|panic|fatal error|flag provided)|level\W+(error|fatal|panic)")
_OF_A_CONNECTION = re.compile(r"x509: |tls: |connection error")
_LINES, _WIDTH, _TAIL = 3, 500, 64 * 1024


class Watch:
    """`components` are in the order in which they depend on each other. `earlier` has the IDs of Pods and of
    containers that are none of ours.

    `configured_at` says when kubeadm has configured the kubelet. Until then it crash-loops by design, and runs no Pod.
    """

    def __init__(
        self,
        runtime: Runtime,
        components: Sequence[str],
        earlier: Sequence[str],
        configured_at: Callable[[], float | None],
        crashes: int = CRASHES,
        *,
        needs_the_node: bool = True,
    ) -> None:
        self._needs_the_node = needs_the_node
        self._most_crashes = crashes
        self._runtime = runtime
        self._components = components
        self._earlier = set(earlier)
        self._configured_at = configured_at
        self._endings: dict[str, dict[str, Ending]] = defaultdict(dict)  # by component and container
        self._crashes: dict[str, list[Ending]] = defaultdict(list)
        self._restarts_before: int | None = None
        self._running: dict[str, Container] = {}
        self._first_complaints: dict[str, tuple[float, int]] = {}  # when each was noticed, and its times by then
        self._next_look = time.monotonic() + _INTERVAL
        self._next_log = time.monotonic() + _LOG_INTERVAL

    def check(self) -> None:
        """Raises Stuck once that is certain. It may be called at any rate."""
        if time.monotonic() < self._next_look or not (since := self._configured_at()):
            return
        self._check_kubelet(since)
        with suppress(Pending):  # A runtime that is silent shows no crash.
            self._check_containers()
        if time.monotonic() >= self._next_log:
            self._check_complaints(since)
            self._next_log = time.monotonic() + _LOG_INTERVAL
        self._next_look = time.monotonic() + _INTERVAL

    def causes(self) -> list[str]:
        """For a step that has failed in another way: what stands in the kubelet's way."""
        since = self._configured_at()
        if not since:
            return []
        try:
            self._runtime.containers()
        except Pending as pending:
            log = telling_lines(services.log(_RUNTIME_UNITS, since, 30))
            return [f"The container runtime does not answer: {pending}\n{log}"]
        return [f"{subject}: {complaint.text}" for subject, complaint in self._complaints(since).items()]

    def clues(self, awaited: str = "") -> list[str]:
        """What has ended meanwhile, and what the component that was `awaited` has logged if it runs."""
        ended = {name: [*endings.values()][-1] for name, endings in self._endings.items() if endings}
        found = [f"{name} has ended {_how(ending)}" for name, ending in ended.items()]
        with suppress(Pending, KeyError):
            log = _log_of(self._runtime.ending(self._running[awaited]))
            if errors := [*filter(_OF_A_CONNECTION.search, log)][-1:] or [*filter(_TELLING.search, log)]:
                found.append(f"{awaited} runs, and has logged:\n{telling_lines(errors)}")
        return found

    def _check_kubelet(self, since: float) -> None:
        try:
            runs = kubelet.runs()
        except Failure:
            return
        if runs.started < since:
            return  # kubeadm is about to start it.
        # Some releases of systemd count on from before kubeadm's restart, and others start over.
        before = runs.restarts if self._restarts_before is None else min(self._restarts_before, runs.restarts)
        self._restarts_before = before
        if runs.has_given_up or (runs.has_crashed and runs.restarts - before + 1 >= KUBELET_CRASHES):
            log = telling_lines(services.log([kubelet.UNIT], since, 30))
            raise Stuck(f"The kubelet keeps crashing, last with status {runs.status}:\n{log}")

    def _check_containers(self) -> None:
        ours = [it for it in self._runtime.static_containers() if self._earlier.isdisjoint((it.pod_id, it.id))]
        self._running = {it.name: it for it in ours if it.is_running}
        may_work = True
        for name in self._components:
            own = [container for container in ours if container.name == name]
            # A kubelet of another release starts a static Pod anew, while the earlier one still has the ports.
            is_being_replaced = any(it.is_running and it.pod_id != own[-1].pod_id for it in own)
            for ending in self._new_endings(name, [it for it in own if it.pod_id == own[-1].pod_id]):
                if (may_work and not is_being_replaced) or not ending.has_started:
                    self._crashes[name].append(ending)
            crashes = self._crashes[name]
            if len(crashes) >= self._most_crashes or sum(not it.has_started for it in crashes) >= FAILED_STARTS:
                raise Stuck(f"{name} keeps crashing, last {_how(crashes[-1])}")
            may_work = may_work and name in self._running

    def _check_complaints(self, since: float) -> None:
        for subject, complaint in self._complaints(since).items():
            if complaint.may_pass:
                self._first_complaints.pop(subject, None)
                continue
            noticed, times = self._first_complaints.setdefault(subject, (time.monotonic(), complaint.times))
            if complaint.times > times and time.monotonic() - noticed >= PERSISTENCE:
                raise Stuck(f"{subject}: {complaint.text}")

    def _complaints(self, since: float) -> dict[str, Complaint]:
        lines = services.log([kubelet.UNIT], since, 5000)
        absent = (name for name in self._components if name not in self._running and not self._endings[name])
        found = {f"The kubelet cannot start {name}": kubelet_log.about_component(lines, name) for name in absent}
        if self._needs_the_node:
            found["The kubelet cannot register its Node"] = kubelet_log.about_node(lines)
        return {subject: complaint for subject, complaint in found.items() if complaint}

    def _new_endings(self, name: str, containers: Iterable[Container]) -> list[Ending]:
        new = {
            container.id: self._runtime.ending(container)
            for container in containers
            if container.has_exited and container.id not in self._endings[name]
        }
        self._endings[name].update(new)
        return [*new.values()]


class Stuck(Failure):
    """It names the cause, so it needs no further clues."""


def telling_lines(lines: Iterable[str]) -> str:
    """The last errors of a log or, if it has none, its last lines."""
    lines = [line.strip() for line in lines if line.strip()]
    errors = [*dict.fromkeys(filter(_TELLING.search, lines))]
    return "\n".join(line[:_WIDTH] for line in (errors or lines)[-_LINES:])


def last_words(ending: Ending) -> str:
    return telling_lines(_log_of(ending)) or ending.message or "Its log is empty."


def _how(ending: Ending) -> str:
    return f"with status {ending.status}:\n{last_words(ending)}"


def _log_of(ending: Ending) -> list[str]:
    try:
        with open(ending.log_path, "rb") as log:
            log.seek(max(0, os.path.getsize(ending.log_path) - _TAIL))
            text = log.read().decode(errors="replace")
    except OSError:
        return []
    return re.findall(r"^\S+ std(?:out|err) [FP] (.*)$", text, re.MULTILINE)
