"""The host before an attempt, and the way back to it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._errors import Failure
from . import disk, kubelet, network, programs, services
from .files import Tree
from .mounts import is_within, mount_points, mounts_within
from .runtime import Container, Pod, Runtime, Stopped
from .services import Service

_LOG_FOLDERS = ("/var/log/pods", "/var/log/containers")
# Other runtimes write here too, so a change is ours only if one of our Pods could make it.
_CNI_FOLDERS = ("/etc/cni/net.d", "/opt/cni/bin", "/var/lib/cni")
# Knowing the names in these folders is enough to prove most hostPath volumes new.
_LANDMARKS = ("/", "/etc", "/mnt", "/opt", "/run", "/srv", "/usr/libexec", "/var", "/var/lib", "/var/log")


@dataclass
class Findings:
    residue: list[str] = field(default_factory=list)  # should be gone, and is not
    never_undone: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Units:
    """The services that a join starts."""

    kubelet: str
    others: Sequence[str] = ()
    runtime: str = ""  # if it is among the others


_KUBELET_ALONE = Units(kubelet.UNIT)


@dataclass(frozen=True)
class Snapshot:
    trees: list[Tree]
    cni_trees: list[Tree]
    landmarks: dict[str, list[str]]
    kubelet_root: str
    kubelet_mounts: list[str]
    kubelet_service: Service
    had_guard_folder: bool
    runtime_socket: str
    pod_ids: list[str]
    network: dict[str, list[str]]
    kubelet_unit: str = kubelet.UNIT
    other_services: dict[str, Service] = field(default_factory=dict)  # by unit
    runtime_unit: str = ""

    @classmethod
    def take(
        cls, folders: Sequence[str], kubelet_root: str, runtime_socket: str, copies: Path, units: Units = _KUBELET_ALONE
    ) -> Snapshot:
        kubelet_root = os.path.realpath(kubelet_root)
        return cls(
            trees=[
                *(Tree.take(folder, copies) for folder in dict.fromkeys(map(os.path.realpath, folders))),
                *(Tree.take(folder, copies, names_only=True) for folder in _LOG_FOLDERS),
            ],
            cni_trees=[Tree.take(folder, copies) for folder in _CNI_FOLDERS],
            landmarks={os.path.realpath(top): sorted(os.listdir(top)) for top in _LANDMARKS if os.path.isdir(top)},
            kubelet_root=kubelet_root,
            kubelet_mounts=mounts_within(kubelet_root),
            kubelet_service=services.state(units.kubelet),
            had_guard_folder=kubelet.guard(units.kubelet).parent.exists(),
            runtime_socket=runtime_socket,
            pod_ids=[pod.id for pod in _runtime(runtime_socket, units.runtime).pods()],
            network=network.features(),
            kubelet_unit=units.kubelet,
            other_services={unit: services.state(unit) for unit in units.others},
            runtime_unit=units.runtime,
        )

    @classmethod
    def without(
        cls,
        made: Mapping[str, Sequence[str]],
        kubelet_root: str,
        runtime_socket: str,
        units: Units = _KUBELET_ALONE,
        blank: Mapping[str, Service] | None = None,
        gone: Sequence[str] = (),
    ) -> Snapshot:
        """Of a joined host, as if it had no Pods, none of the files in `made` and none of the folders in `gone`.

        Nothing else can be proven new. `blank` has the services as they are before a join.
        """
        kubelet_root = os.path.realpath(kubelet_root)
        volumes = (f"{kubelet_root}/pods/", f"{kubelet_root}/plugins/")
        blank = blank or {units.kubelet: replace(services.state(units.kubelet), started=False)}
        return cls(
            trees=[
                *(Tree.without(folder, patterns) for folder, patterns in made.items()),
                *(Tree(os.path.realpath(folder), True, {}, []) for folder in gone),
            ],
            cni_trees=[],
            landmarks={},
            kubelet_root=kubelet_root,
            kubelet_mounts=[it for it in mounts_within(kubelet_root) if not it.startswith(volumes)],
            kubelet_service=blank[units.kubelet],
            had_guard_folder=kubelet.guard(units.kubelet).parent.exists(),
            runtime_socket=runtime_socket,
            pod_ids=[],
            network=network.features(),
            kubelet_unit=units.kubelet,
            other_services={unit: blank[unit] for unit in units.others},
            runtime_unit=units.runtime,
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Snapshot:
        parts: dict[str, Any] = {
            **{key: [Tree.from_json(tree) for tree in data[key]] for key in ("trees", "cni_trees")},
            "kubelet_service": Service(**data["kubelet_service"]),
            "other_services": {unit: Service(**state) for unit, state in data.get("other_services", {}).items()},
        }
        return cls(**{**data, **parts})

    @property
    def runtime(self) -> Runtime:
        return _runtime(self.runtime_socket, self.runtime_unit)

    def new_pods(self) -> list[Pod]:
        return [pod for pod in self.runtime.pods() if pod.id not in self.pod_ids]

    def new_containers(self) -> list[Container]:
        """Those that run."""
        return [it for it in self.runtime.running_containers() if it.pod_id not in self.pod_ids]

    def lift_guard(self) -> None:
        kubelet.lift_guard(self.kubelet_unit, with_folder=not self.had_guard_folder)

    def restore(self, volumes: Mapping[str, bool], secrets: Sequence[str], copies: Path, aside: Path) -> Findings:
        """Put files and services back, and look again. `volumes` says of each hostPath whether it was writable."""
        findings = Findings()
        volumes = {os.path.realpath(path): writable for path, writable in volumes.items()}
        ours = self.trees + [tree for tree in self.cni_trees if _could_write(volumes, tree.root)]
        errors = self._unmount_volumes()
        for tree in ours:
            errors += tree.restore(copies, aside, secrets)
        for path, writable in sorted(volumes.items()):
            if os.path.lexists(path) and not any(is_within(path, tree.root) for tree in ours):
                findings.never_undone += self._clear_volume(path, writable, aside)

        findings.residue = sorted({change for tree in ours for change in tree.changes()})
        if findings.residue:
            # With the join's files in place, a kubelet that starts would register again.
            findings.residue += [*errors, "the kubelet is stopped"]
        else:
            findings.residue += self._restore_services()
        findings.residue += [f"Pod {pod.name} still exists" for pod in self.new_pods()]
        findings.residue += [f"{point} is still mounted" for point in self._new_mounts()]
        findings.never_undone += [change for tree in self.cni_trees if tree not in ours for change in tree.changes()]
        findings.never_undone += network.new_since(self.network)
        return findings

    def _new_mounts(self) -> list[str]:
        return list((Counter(mounts_within(self.kubelet_root)) - Counter(self.kubelet_mounts)).elements())

    def _unmount_volumes(self) -> list[str]:
        errors = []
        for point in sorted(self._new_mounts(), reverse=True):
            try:
                if point in self._new_mounts():  # one umount can take its propagated twins along
                    programs.run(["umount", "--no-canonicalize", point])
            except Failure as failure:
                errors.append(str(failure))
        return errors

    def _clear_volume(self, path: str, writable: bool, aside: Path) -> list[str]:
        """Move a hostPath volume aside if it is provably new. Returns what is left, in words."""
        new = [str(step) for step in (Path(path), *Path(path).parents) if self._was_absent(step)]
        # What lies on a newly mounted disk or share need not be new itself.
        if not new or set(new[1:]).intersection(mount_points()):
            return [f"{path} was writable for Pods, and is left as it is"] if writable else []
        try:
            disk.move_aside(path, aside)
        except (OSError, Failure) as error:
            return [f"{path} is new, and could not be moved aside: {error}"]
        disk.remove_empty_folders(new)
        return []

    def _was_absent(self, path: Path) -> bool:
        return any(
            str(step.parent) in self.landmarks and step.name not in self.landmarks[str(step.parent)]
            for step in (path, *path.parents)
            if step.name
        )

    def _restore_services(self) -> list[str]:
        self.lift_guard()
        before = {self.kubelet_unit: self.kubelet_service, **self.other_services}
        return [difference for unit, state in before.items() for difference in services.restore(unit, state)]


def _runtime(socket_path: str, unit: str) -> Runtime:
    is_stopped = unit and not (os.path.exists(socket_path) and services.is_running(unit))
    return (Stopped if is_stopped else Runtime)(socket_path)


def _could_write(volumes: Mapping[str, bool], folder: str) -> bool:
    return any(writable and is_within(folder, path) for path, writable in volumes.items())
