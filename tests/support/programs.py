"""Where the tests and the lab keep what they download, and how they find the checkout."""

from __future__ import annotations

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import unittest
import zipfile
from collections.abc import Callable
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("CLEANJOIN_CACHE", "/var/cache/cleanjoin-dev"))
KUBERNETES_VERSION = "1.34.3"
_WITH_AWX = "ansible==12.3.0"


class NotGiven(unittest.SkipTest):
    """A test that meets this is skipped."""


def given_programs(name: str, *programs: str) -> Path:
    """The folder `name` in $CLEANJOIN_PROGRAMS, where a contributor has unpacked a release that no package has."""
    given = os.environ.get("CLEANJOIN_PROGRAMS")
    if not given:
        raise NotGiven(f"No package has {name}. Unpack its release as $CLEANJOIN_PROGRAMS/{name}.")
    folder = Path(given, name).resolve()
    if not folder.exists():
        raise NotGiven(f"No package has {name}. Unpack its release as {folder}.")
    if missing := [program for program in programs if not shutil.which(folder / program)]:
        raise RuntimeError(f"{folder} must have the programs {', '.join(missing)} at its top.")
    return folder


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """The folder CACHE/name, which `make` fills once. An interrupted one is made anew."""
    folder, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            done.touch()
    return folder


def digest(*parts: object) -> str:
    """For the name of a cached folder that depends on these."""
    return hashlib.sha256(" ".join(map(str, parts)).encode()).hexdigest()[:12]


def conda_packages(name: str, *specs: str) -> Path:
    """A prefix with these conda-forge packages."""

    async def solve_and_install(prefix: Path) -> None:
        import rattler

        downloads = CACHE / "conda"
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    def make(prefix: Path) -> None:
        print(f"Installing {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
        asyncio.run(solve_and_install(prefix))

    return cached(name, make)


def kubernetes_programs(version: str = KUBERNETES_VERSION) -> Path:
    """The folder with kubeadm, kubelet, kubectl and the control plane's programs."""
    parts = (f"kubernetes-{part}=={version}" for part in ("server", "node", "client"))
    return conda_packages(f"kubernetes-{version}", *parts) / "bin"


def oldest_python() -> Path:
    """The oldest Python that hosts may have, with no library that the collection could lean on."""
    return conda_packages("python-3.9", "python=3.9") / "bin" / "python3.9"


def awx_collection() -> Path:
    """A collections path with awx.awx, which the package `ansible` carries."""

    def unpack(folder: Path) -> None:
        download = ("download", "-q", "--no-deps", "--dest", folder, _WITH_AWX)
        subprocess.run([sys.executable, "-m", "pip", *download], check=True, stdout=sys.stderr)
        [wheel] = folder.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder, (it for it in archive.namelist() if it.startswith("ansible_collections/awx/")))
        wheel.unlink()

    return cached(f"awx-collection-{digest(_WITH_AWX)}", unpack)


def collections_path() -> Path:
    """A collections path in which cleanjoin.k8s is this checkout."""

    def link(folder: Path) -> None:
        namespace = folder / "ansible_collections" / "cleanjoin"
        namespace.mkdir(parents=True)
        (namespace / "k8s").symlink_to(CHECKOUT)

    return cached(f"collections-{digest(CHECKOUT)}", link)
