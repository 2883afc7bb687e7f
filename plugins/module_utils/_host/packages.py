"""The host's own package manager. What is installed is kept first, so that the way back needs no repository."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from .._errors import Failure, Pending, Refusal
from .._waiting import Deadline, wait_for
from . import disk, programs

Run = Callable[[Sequence[str]], str]

_LOCK_PATIENCE = 60
_GONE = ("not-installed", "config-files")
# needrestart would restart the container runtime.
_UNATTENDED = ("env", "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
_APT_GET = (*_UNATTENDED, "apt-get", "--yes", f"--option=DPkg::Lock::Timeout={_LOCK_PATIENCE}")
_APT_INSTALL = (
    *(*_APT_GET, "install", "--allow-change-held-packages", "--allow-downgrades", "--no-remove"),
    "--reinstall",  # A revert may have put back the program alone.
    "--option=Dpkg::Options::=--force-confold",
)
_DNF = (
    *("dnf", "--assumeyes", "--disableplugin=versionlock"),
    "--setopt=disable_excludes=all,*",  # Kubernetes' guide sets `exclude`. dnf 4 takes `all`, and dnf 5 `*`.
    "--setopt=*.skip_if_unavailable=True",  # Another repository may be broken.
)


@dataclass(frozen=True)
class Apt:
    run: Run

    def refresh(self) -> None:
        with suppress(Failure):  # Another repository may be broken.
            self.run([*_APT_GET, "update"])

    def find(self, name: str, version: str) -> str:
        listed = self.run(["apt-cache", "madison", name])
        if found := re.search(rf"(?m)\| +((?:\d+:)?{re.escape(version)}(?:[-+]\S*)?) +\|.*Packages$", listed):
            return f"{name}={found[1]}"
        raise Refusal(f"apt has no {name} {version}. Each minor release has a repository of its own.")

    def download(self, names: Sequence[str], version: str) -> None:
        self.run([*_APT_INSTALL, "--download-only", *(self.find(it, version) for it in names)])

    def install(self, names: Sequence[str], version: str) -> None:
        """After a revert, dpkg takes the user's settings for the package's own, and would replace them."""
        with _unchanged(it for name in names for it in self._settings(name)):
            self.run([*_APT_INSTALL, *(self.find(it, version) for it in names)])

    def files(self, name: str) -> list[str]:
        return [it for it in self._query("--listfiles", name).splitlines() if it.startswith("/")]

    def held(self, names: Sequence[str]) -> list[str]:
        return [it for it in self.run(["apt-mark", "showhold"]).split() if it in names]

    def hold(self, names: Sequence[str]) -> None:
        if names:
            self.run(["apt-mark", "hold", *names])

    def keep(self, name: str, folder: Path) -> None:
        """Packs what is installed."""
        tree, control = folder / name, folder / name / "DEBIAN"
        control.mkdir(parents=True)
        control.chmod(0o755)
        for path in filter(os.path.lexists, self.files(name)):
            copy = disk.mirrored(path, tree)
            if os.path.isdir(path):
                copy.mkdir(exist_ok=True)
                shutil.copymode(path, copy)
            else:
                shutil.copy2(path, copy, follow_symlinks=False)
        for script in self._query("--control-path", name).splitlines():
            shutil.copy2(script, control / script.rpartition(".")[2])
        status = self._query("--status", name)
        fields = re.sub(r"(?m)^(Status|Conffiles|Config-Version):.*\n( .*\n)*", "", status)
        disk.write_atomically(control / "control", fields, 0o644)
        disk.write_atomically(control / "conffiles", "".join(f"{it}\n" for it in self._settings(name)), 0o644)
        self.run(["dpkg-deb", "--build", "--root-owner-group", "-Znone", str(tree), str(folder / f"{name}.deb")])
        disk.flush(folder / f"{name}.deb")
        shutil.rmtree(tree)

    def put_back(self, name: str, folder: Path) -> None:
        """apt would refuse after a power cut in its work."""
        _when_unlocked(self.run, [*_UNATTENDED, "dpkg", "--install", "--force-confold", str(folder / f"{name}.deb")])

    def _settings(self, name: str) -> list[str]:
        return [*filter(os.path.isfile, re.findall(r"(?m)^ (/.*) [0-9a-f]{32}$", self._query("--status", name)))]

    def _query(self, *arguments: str) -> str:
        return self.run(["dpkg-query", *arguments])


@dataclass(frozen=True)
class Dnf:
    run: Run

    def refresh(self) -> None:
        with suppress(Failure):
            self.run([*_DNF, "makecache", "--refresh"])

    def find(self, name: str, version: str) -> str:
        if f"{name}-{version}" not in self.run([*_DNF, "repoquery", "--qf=%{name}-%{version} ", name]).split():
            raise Refusal(f"dnf has no {name} {version}. Each minor release has a repository of its own.")
        return f"{name}-{version}"

    def download(self, names: Sequence[str], version: str) -> None:
        """dnf 4 would drop the kubelet's download once it has installed kubeadm."""
        found = [self.find(it, version) for it in names]
        self.run([*_DNF, "--setopt=keepcache=True", "install", "--downloadonly", *found])

    def install(self, names: Sequence[str], version: str) -> None:
        """A revert may have put back the program alone."""
        for name in names:
            has_it = self.run(["rpm", "--query", "--qf=%{version}", name]) == version
            with _unchanged(self._settings(name)):
                self.run([*_DNF, "reinstall" if has_it else "install", f"{name}-{version}"])

    def files(self, name: str) -> list[str]:
        return self.run(["rpm", "--query", "--list", name]).splitlines()

    def held(self, names: Sequence[str]) -> list[str]:
        """Its holds are settings, which an installation leaves alone."""
        return []

    def hold(self, names: Sequence[str]) -> None:
        pass

    def keep(self, name: str, folder: Path) -> None:
        """rpm cannot pack what is installed. Without the package, the way back has only the program's copy."""
        (folder / name).mkdir(parents=True)
        try:
            self.run([*_DNF, "download", f"--destdir={folder / name}", self.run(["rpm", "--query", name]).strip()])
        except Failure:
            shutil.rmtree(folder / name)  # dnf 5 leaves what it has begun.
        for file in (folder / name).glob("*.rpm"):
            disk.flush(file)

    def put_back(self, name: str, folder: Path) -> None:
        if not (kept := [*map(str, (folder / name).glob("*.rpm"))]):
            raise Failure("no repository had the earlier package, or dnf lacks the plugin `download`")
        with _unchanged(self._settings(name)):
            _when_unlocked(self.run, ["rpm", "--upgrade", "--oldpackage", "--replacepkgs", *kept])

    def _settings(self, name: str) -> list[str]:
        return self.run(["rpm", "--query", "--configfiles", name]).splitlines()


def has_installed(program: str) -> bool:
    """Whether the one that is found first is from the package of its name."""
    with suppress(Failure):
        own = map(os.path.realpath, manager_of(program).files(program))
        return os.path.realpath(shutil.which(program) or "") in own
    return False


def manager_of(name: str, run: Run = programs.run) -> Apt | Dnf:
    """The one that has this package."""
    with suppress(Failure):
        if programs.run(["dpkg-query", "--show", "--showformat=${db:Status-Status}", name]) not in _GONE:
            return Apt(run)
    with suppress(Failure):
        programs.run(["rpm", "--query", name])
        return Dnf(run)
    raise Refusal(f"Neither apt nor dnf has the package {name}.")


@contextmanager
def _unchanged(paths: Iterable[str]) -> Iterator[None]:
    before = {it: it.read_bytes() for it in map(Path, paths) if it.is_file()}
    try:
        yield
    finally:
        for file in (it for it in before if it.exists() and it.read_bytes() != before[it]):
            with disk.writing_to(file):
                file.write_bytes(before[file])
            disk.flush(file)


def _when_unlocked(run: Run, argv: Sequence[str]) -> None:
    """dpkg does not wait for its lock, and rpm only at a terminal."""

    def attempt() -> None:
        try:
            run(argv)
        except Failure as failure:
            raise Pending(str(failure)) if " lock" in str(failure) else failure from None

    wait_for("the package manager's lock", attempt, Deadline(_LOCK_PATIENCE), interval=1)
