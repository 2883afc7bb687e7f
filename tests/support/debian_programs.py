"""Debian's builds of the programs that tests run, unpacked into the cache. apt's own state is left alone."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.programs import cached, given_programs

SUITES = {"3.4": "bookworm", "3.5": "trixie"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def etcd_programs(version: str) -> Path:
    """The folder with etcd and etcdctl of this minor version. One that Debian lacks must be given."""
    if version not in SUITES:
        return given_programs(f"etcd-{version}", "etcd", "etcdctl")
    return _unpacked(f"etcd-{version}", SUITES[version], "etcd-server", "etcd-client") / "usr" / "bin"


def age_programs() -> Path:
    return _unpacked("age", "bookworm", "age") / "usr" / "bin"


def haproxy_files() -> Path:
    """A root with the program, and the libraries that the lab's hosts lack."""
    libraries = ("libjemalloc2", "liblua5.4-0", "libopentracing-c-wrapper0t64", "libopentracing1")
    return _unpacked("haproxy", "trixie", "haproxy", *libraries)


def containerd_2_programs() -> Path:
    return _unpacked("containerd-2", "sid", "containerd") / "usr" / "bin"


def cri_o_companions() -> Path:
    """A root with conmon, skopeo to import images, and the libraries that the lab's hosts lack."""
    libraries = ("libassuan9", "libatomic1", "libglib2.0-0t64", "libgpg-error0", "libgpgme11t64", "libsubid5")
    return _unpacked("cri-o-companions", "trixie", "conmon", "skopeo", *libraries)


def _unpacked(name: str, suite: str, *packages: str) -> Path:
    def make(folder: Path) -> None:
        print(f"Unpacking {name} from Debian {suite} into {folder}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            for package in download(suite, Path(scratch), *packages):
                subprocess.run(["dpkg-deb", "--extract", package, folder], check=True)

    return cached(name, make)


def download(suite: str, scratch: Path, *packages: str) -> list[Path]:
    for folder in ("lists/partial", "cache", "sources.list.d", "packages"):
        (scratch / folder).mkdir(parents=True)
    if os.geteuid() == 0:  # apt downloads as a user of its own
        scratch.chmod(0o755)
        shutil.chown(scratch / "packages", "_apt")
    (scratch / "status").touch()
    (scratch / "sources.list").write_text(f"deb [signed-by={KEYRING}] {_mirror()} {suite} main\n")
    # A file that is read last, so that it can also drop the hooks that refresh the machine's own caches.
    (scratch / "apt.conf").write_text(f"""
        Dir::Etc::SourceList "{scratch}/sources.list";
        Dir::Etc::SourceParts "{scratch}/sources.list.d";
        Dir::State::Lists "{scratch}/lists";
        Dir::State::Status "{scratch}/status";
        Dir::Cache "{scratch}/cache";
        Acquire::Languages "none";
        APT::Default-Release "";
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
    """)
    for command in (["update", "--error-on=any"], ["download", *packages]):
        subprocess.run(["apt-get", "-qq", "-c", scratch / "apt.conf", *command], cwd=scratch / "packages", check=True)
    return sorted(scratch.glob("packages/*.deb"))


def _mirror() -> str:
    """Where this machine gets the main component of its own Debian release."""
    targets = subprocess.check_output(
        ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"], text=True
    )
    for target in targets.splitlines():
        release, component, uri = target.split(" ", 2)
        if release in (*SUITES.values(), "stable", "oldstable") and component == "main":
            return uri
    raise RuntimeError(f"apt has no source for Debian {' or '.join(SUITES.values())}, so nothing can be downloaded.")
