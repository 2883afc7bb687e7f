"""A host's disk: what it has changed, compared with the build."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from pathlib import Path

from tests.lab.addresses import hostname, machine_id
from tests.lab.build import Build
from tests.lab.commands import run

_MEMORY = "6g"
_SLACK = 128 << 20  # The host goes on writing, and the size may not fall below what is used.


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.memory = folder / "memory"  # A file system of the host's own, after `move_to_memory`
        self.mount_point = folder / "root"  # Empty, except in the host's own mount namespace.
        self.layers = folder / "layers"  # containerd needs a real file system, as does the kubelet.
        self._stamp = folder / "stamp"  # Written last: a disk without it is incomplete.
        self._interfaces = folder / "interfaces.json"

    @property
    def changes(self) -> Path:
        """The upper folder of the root's overlay."""
        return self._written / "changes"

    @property
    def work(self) -> Path:
        return self._written / "work"

    @property
    def kubelet(self) -> Path:
        return self._written / "kubelet"

    @property
    def _written(self) -> Path:
        return self.memory if self.memory.is_mount() else self.folder

    def exists(self) -> bool:
        return self._stamp.exists()

    def fits(self, build: Build) -> bool:
        return self.exists() and self._stamp.read_text() == build.stamp

    def create(self, build: Build, number: int) -> None:
        self.delete()
        for folder in (self.changes, self.changes / "etc", self.kubelet):
            folder.mkdir(parents=True)
            folder.chmod(0o755)
        for name, text in (("hostname", hostname(number)), ("machine-id", machine_id(number))):
            (self.changes / "etc" / name).write_text(f"{text}\n")
            (self.changes / "etc" / name).chmod(0o644)
        run("cp", "-a", "--link", build.layers, self.layers)
        self._interfaces.write_text("[]")
        self._stamp.write_text(build.stamp)

    def delete(self) -> None:
        if self.memory.is_mount():
            run("umount", "--lazy", self.memory)
        if self.folder.exists():
            shutil.rmtree(self.folder)

    def move_to_memory(self) -> None:
        """Of a host that is off. It can then be filled without filling the real machine's."""
        folders = (self.changes, self.kubelet)
        self.memory.mkdir()
        run("mount", "-t", "tmpfs", "-o", f"size={_MEMORY}", "disk", self.memory)
        run("mv", *folders, self.memory)

    def fill(self) -> None:
        """Until `free`, no byte is left but what the host itself deletes."""
        run("mount", "-o", f"remount,size={shutil.disk_usage(self.memory).used + _SLACK}", self.memory)
        with suppress(OSError), open(self.memory / "ballast", "wb", buffering=0) as ballast:
            while ballast.write(bytes(1 << 20)):
                pass

    def free(self) -> None:
        run("mount", "-o", f"remount,size={_MEMORY}", self.memory)
        (self.memory / "ballast").unlink()

    def copy_to(self, other: Disk, build: Build) -> None:
        """Copies the disk of a host that is off. Images never change, so their files are linked instead."""
        other.layers.mkdir(parents=True)
        copy = ("cp", "-a", "--sparse=always")
        run(*copy, self.changes, self.kubelet, self._interfaces, other.folder)
        images = {layer.name for layer in build.layers.iterdir()}
        if shared := [layer for layer in self.layers.iterdir() if layer.name in images]:
            run("cp", "-a", "--link", *shared, other.layers)
        if own := [layer for layer in self.layers.iterdir() if layer.name not in images]:
            run(*copy, *own, other.layers)
        run(*copy, self._stamp, other.folder)

    def prepare_mount(self) -> None:
        # A volatile overlay leaves a mark in its work folder that forbids the next mount.
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()

    @property
    def interfaces(self) -> list[tuple[str, bool]]:
        """The address of each added interface, and whether it has the default route. They outlast a power cut."""
        return [(address, default) for address, default in json.loads(self._interfaces.read_text())]

    def record_interface(self, address: str, default_route: bool) -> None:
        self._interfaces.write_text(json.dumps([*self.interfaces, (address, default_route)]))
