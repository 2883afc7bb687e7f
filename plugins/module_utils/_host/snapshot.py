"""The host before an attempt, and the way back to it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._errors import Failure
from . import disk, kubelet, network, programs
from .files import Tree
from .mounts import is_within, mount_points, mounts_within
from .runtime import Pod, Runtime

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
class Snapshot:
    trees: list[Tree]
    cni_trees: list[Tree]
    landmarks: dict[str, list[str]]
    kubelet_root: str
    kubelet_mounts: list[str]
    kubelet_service: kubelet.Service
    had_guard_folder: bool
    runtime_socket: str
    pod_ids: list[str]
    network: dict[str, list[str]]

    @classmethod
    def take(cls, folders: Sequence[str], kubelet_root: str, runtime_socket: str, copies: Path) -> Snapshot:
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
            kubelet_service=kubelet.service(),
            had_guard_folder=kubelet.GUARD.parent.exists(),
            runtime_socket=runtime_socket,
            pod_ids=[pod.id for pod in Runtime(runtime_socket).pods()],
            network=network.features(),
        )

    @classmethod
    def without(cls, made: Mapping[str, Sequence[str]], kubelet_root: str, runtime_socket: str) -> Snapshot:
        """Of a joined host, as if it had no Pods and none of the files in `made`. Nothing else can be proven new."""
        kubelet_root = os.path.realpath(kubelet_root)
        volumes = (f"{kubelet_root}/pods/", f"{kubelet_root}/plugins/")
        return cls(
            trees=[Tree.without(folder, patterns) for folder, patterns in made.items()],
            cni_trees=[],
            landmarks={},
            kubelet_root=kubelet_root,
            kubelet_mounts=[it for it in mounts_within(kubelet_root) if not it.startswith(volumes)],
            kubelet_service=replace(kubelet.service(), started=False),
            had_guard_folder=kubelet.GUARD.parent.exists(),
            runtime_socket=runtime_socket,
            pod_ids=[],
            network=network.features(),
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Snapshot:
        trees = {key: [Tree.from_json(tree) for tree in data[key]] for key in ("trees", "cni_trees")}
        return cls(**{**data, **trees, "kubelet_service": kubelet.Service(**data["kubelet_service"])})

    @property
    def runtime(self) -> Runtime:
        return Runtime(self.runtime_socket)

    def new_pods(self) -> list[Pod]:
        return [pod for pod in self.runtime.pods() if pod.id not in self.pod_ids]

    def lift_guard(self) -> None:
        kubelet.lift_guard(with_folder=not self.had_guard_folder)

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
            findings.residue += self._restore_kubelet()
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

    def _restore_kubelet(self) -> list[str]:
        self.lift_guard()
        if not self.kubelet_service.enabled:
            kubelet.systemctl("disable")
        if self.kubelet_service.started:
            kubelet.systemctl("start")
        now = kubelet.service()
        return [] if now == self.kubelet_service else [f"the kubelet's service was {self.kubelet_service}, is {now}"]


def _could_write(volumes: Mapping[str, bool], folder: str) -> bool:
    return any(writable and is_within(folder, path) for path, writable in volumes.items())
