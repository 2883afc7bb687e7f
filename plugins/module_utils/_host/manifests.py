"""Static Pods as their manifests have them now, whoever has edited those."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import _yaml
from . import layout
from .mounts import is_within


@dataclass(frozen=True)
class Manifest:
    """Of the Pod's main container."""

    name: str = ""
    image: str = ""
    command: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Mapping[str, str] = field(default_factory=dict)  # the host's path, by the container's
    host_paths: Sequence[str] = ()
    problem: str = ""  # why the kubelet can make nothing of it

    @property
    def flags(self) -> dict[str, str]:
        """With each path as the host sees it."""
        return {name: on_host(value, self.mounts) or value for name, value in self.own_flags.items()}

    @property
    def own_flags(self) -> dict[str, str]:
        return flags_of(self.command, self.environment)


def read(path: Path) -> Manifest:
    """A file that is missing or broken has no flags."""
    try:
        return _from_pod(_yaml.load(path.read_text("utf-8-sig", errors="replace")) or {})
    except FileNotFoundError:
        return Manifest()
    except (ValueError, OverflowError, RecursionError) as error:
        return Manifest(problem=f"{path} is broken: {error}")
    except (AttributeError, KeyError, TypeError):
        return Manifest(problem=f"{path} is broken: it is no Pod")


def of(component: str) -> Manifest:
    return read(layout.manifest(component))


def every() -> dict[Path, Manifest]:
    """All that the kubelet runs. It reads each file in the folder, whatever its ending, unless it is hidden."""
    found = {}
    for path in sorted(layout.MANIFESTS.glob("[!.]*")):
        with suppress(OSError):
            found[path] = read(path)
    return found


def copies(components: Sequence[str] = layout.COMPONENTS) -> list[Path]:
    """Such as etcd.yaml.bak. The kubelet may run one in place of the real manifest, and does when that is gone."""
    real = {layout.manifest(component) for component in layout.COMPONENTS}
    return [path for path, manifest in every().items() if manifest.name in components and path not in real]


def faults() -> list[tuple[str, str]]:
    """What is wrong, and what to do."""
    found = [(f"{it.problem}.", "correct it") for it in map(of, layout.COMPONENTS) if it.problem]
    if named := ", ".join(map(str, copies())):
        danger = f"The kubelet reads every file in {layout.MANIFESTS}, and may run {named} as a static Pod."
        found.append((danger, "move such copies out of that folder"))
    return found


def flags_of(command: Sequence[str], environment: Mapping[str, str]) -> dict[str, str]:
    """As for the program itself, the last one wins. etcd also takes them from variables."""
    flags = {name[5:].lower().replace("_", "-"): it for name, it in environment.items() if name.startswith("ETCD_")}
    for word, following in zip(command, (*command[1:], "--")):
        if word.startswith("-"):
            name, has_value, value = word.lstrip("-").partition("=")
            flags[name] = value if has_value else "true" if following.startswith("-") else following
    return flags


def on_host(path: str, mounts: Mapping[str, str]) -> str:
    """Where a container's path lies on the host. Empty if it is in no volume."""
    path = os.path.normpath(path)
    point = max((point for point in mounts if is_within(path, os.path.normpath(point))), key=len, default="")
    return point and os.path.normpath(os.path.join(mounts[point], os.path.relpath(path, point)))


def _from_pod(pod: Any) -> Manifest:
    name, spec = pod.get("metadata", {}).get("name", ""), pod.get("spec", {})
    containers = spec.get("containers") or [{}]
    main = next((it for it in containers if it.get("name") == name), containers[0])
    volumes = {it["name"]: os.fspath(it["hostPath"]["path"]) for it in spec.get("volumes") or () if it.get("hostPath")}
    return Manifest(
        name=name,
        image=str(main.get("image") or ""),
        command=[it for key in ("command", "args") for it in main.get(key) or () if isinstance(it, str)],
        environment={str(it["name"]): str(it.get("value") or "") for it in main.get("env") or ()},
        mounts={
            str(it["mountPath"]): os.path.join(volumes[it["name"]], it.get("subPath") or "")
            for it in main.get("volumeMounts") or ()
            if it["name"] in volumes
        },
        host_paths=[*volumes.values()],
    )
