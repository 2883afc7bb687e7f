"""An image of an etcd that the build lacks. Each host gets it on its own disk, so the build stays the same."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.lab.commands import LabError, run
from tests.lab.images import _archive
from tests.support.programs import cached, digest, given_programs

_PROGRAMS = ("etcd", "etcdctl", "etcdutl")  # as in etcd's own image, and static like those


@dataclass(frozen=True)
class Image:
    name: str
    archive: Path


def image(minor: str) -> Image:
    folder = given_programs(f"etcd-{minor}", *_PROGRAMS)
    version = run(folder / "etcd", "--version").split()[2]
    if not version.startswith(f"{minor}."):
        raise LabError(f"{folder} has etcd {version}.")
    # The true version, because kubeadm chooses etcd's flags by the tag.
    name = f"registry.k8s.io/etcd:{version}-0"

    def make(cache: Path) -> None:
        tree = cache / "etcd"
        (tree / "bin").mkdir(parents=True)
        for program in _PROGRAMS:
            shutil.copy(folder / program, tree / "bin")
        _archive("etcd", name, tree)
        shutil.rmtree(tree)
        shutil.rmtree(tree.with_suffix(".parts"))

    files = [(found.st_size, found.st_mtime_ns) for found in ((folder / it).stat() for it in _PROGRAMS)]
    return Image(name, cached(f"lab-etcd-{version}-{digest(*files)}", make) / "etcd.tar")
