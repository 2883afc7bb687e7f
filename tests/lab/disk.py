"""A host's disk: what it has changed, compared with the build."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from tests.lab.addresses import hostname, machine_id
from tests.lab.build import Build
from tests.lab.commands import run


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.changes = folder / "changes"  # The upper folder of the root's overlay.
        self.work = folder / "work"
        self.mount_point = folder / "root"  # Empty, except in the host's own mount namespace.
        # containerd and the kubelet need a real file system under these two.
        self.layers = folder / "layers"
        self.kubelet = folder / "kubelet"
        self._stamp = folder / "stamp"  # Written last: a disk without it is incomplete.
        self._interfaces = folder / "interfaces.json"

    def exists(self) -> bool:
        return self._stamp.exists()

    def fits(self, build: Build) -> bool:
        return self.exists() and self._stamp.read_text() == build.stamp

    def create(self, build: Build, number: int) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        for folder in (self.changes, self.changes / "etc", self.kubelet):
            folder.mkdir(parents=True)
            folder.chmod(0o755)
        for name, text in (("hostname", hostname(number)), ("machine-id", machine_id(number))):
            (self.changes / "etc" / name).write_text(f"{text}\n")
            (self.changes / "etc" / name).chmod(0o644)
        run("cp", "-a", "--link", build.layers, self.layers)
        self._interfaces.write_text("[]")
        self._stamp.write_text(build.stamp)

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
