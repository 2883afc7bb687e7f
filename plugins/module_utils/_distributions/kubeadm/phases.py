"""kubeadm's commands, in the order that leaves the etcd membership to us."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Callable

from ..._errors import Failure, Refusal
from ..._host import disk, layout, manifests, programs
from ..._kube.local import local_server
from . import config
from .config import Document

# Some releases have these, and leave them out of their help.
_HIDDEN_PHASES = ("check-etcd", "etcd-join", "control-plane-join/etcd", "kubelet-wait-bootstrap", "wait-control-plane")
_KUBELET_START, _MANIFESTS = "kubelet-start", "control-plane-prepare/control-plane"
_NO_PHASE = "no-such-phase"


def version() -> str:
    return programs.run(["kubeadm", "version", "--output=short"]).strip()


def listed(*command: str) -> list[str]:
    """The phases that the installed kubeadm has for it. It refuses to skip any other."""
    found, outer = [], ""
    shown = programs.run(["kubeadm", *command, "--help"]).partition("following phases:")[2].partition("Usage:")[0]
    for is_inner, name in re.findall(r"(?m)^( +/)?([a-z][\w-]+) ", shown):
        outer = outer if is_inner else name
        found.append(f"{outer}/{name}" if is_inner else name)
    return found


def join_phases() -> tuple[list[str], list[str]]:
    """Those up to the kubelet's start, and those after it."""
    known = listed("join")
    if not {_KUBELET_START, _MANIFESTS} <= set(known):
        raise Refusal(f"kubeadm {version()} joins by phases that this collection does not know. Update the collection.")
    first_later = known.index(_KUBELET_START) + 1
    return known[:first_later], [*known[first_later:], *_existing([it for it in _HIDDEN_PHASES if it not in known])]


def _existing(phases: list[str]) -> list[str]:
    while (lacking := _first_lacking([*phases, _NO_PHASE])) in phases:
        phases = [phase for phase in phases if phase != lacking]
    return phases


def _first_lacking(phases: Sequence[str]) -> str:
    """kubeadm names it before it does anything, and this discovery file leads to no cluster."""
    unused = (f"--discovery-file={os.devnull}", "--cri-socket=unix:///unused", "--node-name=unused")
    try:
        programs.run(["kubeadm", "join", *unused, f"--skip-phases={','.join(phases)}"])
    except Failure as failure:
        if found := re.search(r"invalid phase name: (\S+)", str(failure)):
            return found[1]
        raise
    return ""


def images(documents: Sequence[Document]) -> list[str]:
    with private_folder() as folder:
        shown = programs.run(["kubeadm", "config", "images", "list", write_config(folder / "config.yaml", documents)])
    return re.findall(r"(?m)^\S+:\S+$", shown)


def validate(documents: Sequence[Document], source: str) -> None:
    with private_folder() as folder:
        try:
            programs.run(["kubeadm", "config", "validate", write_config(folder / "config.yaml", documents)])
        except Failure as failure:
            lines = [line for line in str(failure).splitlines()[1:] if "Ignored configuration document" not in line]
            raise Refusal(f"kubeadm rejects {source}: {' '.join(lines)}") from failure


def of_init(folder: Path, cluster: Document) -> list[str]:
    """The command for a phase that writes nothing under /etc/kubernetes.

    With an external CA each wants super-admin.conf, which a joined host lacks. So kubeadm alone is shown one.
    """
    argv, authority = ["kubeadm", "init", "phase"], Path(config.certificates_folder(cluster), "ca.crt")
    is_external = authority.exists() and not authority.with_suffix(".key").exists()
    if not is_external or (layout.CONFIG / "super-admin.conf").exists():
        return argv
    (folder / "shown").mkdir()
    (folder / "shown/super-admin.conf").symlink_to(layout.ADMIN_CONF)
    script = 'mount -t overlay -o "ro,lowerdir=$1:$2" overlay "$2" && shift 2 && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, "sh", str(folder / "shown"), str(layout.CONFIG), *argv]


def as_admin(folder: Path) -> str:
    """The option with which kubeadm calls this host's own API server, and not the endpoint."""
    disk.write_atomically(folder / "kubeconfig", for_own_server(layout.ADMIN_CONF))
    return f"--kubeconfig={folder / 'kubeconfig'}"


def for_own_server(kubeconfig: Path) -> str:
    return re.sub(r"(?m)^( +server: ).*$", rf"\g<1>{local_server()}", kubeconfig.read_text())


def upload_certificates(documents: Sequence[Document], timeout: float) -> None:
    with private_folder() as folder:
        options = ("--upload-certs", "--skip-certificate-key-print", as_admin(folder))
        source = write_config(folder / "config.yaml", documents)
        programs.run(["kubeadm", "init", "phase", "upload-certs", source, *options], timeout)


class Phases:
    """The phases of one attempt. Their input holds credentials, so `folder` is root's alone and not on a disk."""

    def __init__(self, folder: Path, run: Callable[[Sequence[str]], object]) -> None:
        self._folder = folder
        self._run = run
        self.discovery_path = folder / "discovery.conf"

    def prepare_init(self, documents: Sequence[Document]) -> None:
        write_config(self._folder / "init.yaml", documents)

    def prepare_join(self, join: Document, discovery: Document, cluster: Document) -> None:
        write_config(self._folder / "join.yaml", [join])
        write_config(self._folder / "cluster.yaml", [cluster])
        write_config(self.discovery_path, [discovery])

    def patched_etcd_data(self, documents: Sequence[Document]) -> str:
        """Where on the host etcd's data will lie, if the user's patches may move it. kubeadm alone can apply them."""
        patches = config.lookup(documents[0], "patches", "directory")
        files = filter(Path.is_file, Path(patches).glob("etcd*")) if patches else ()
        if not any(re.search(rb"(?i)volume|data.dir", file.read_bytes()) for file in files):
            return ""
        with private_folder() as folder:
            source = write_config(folder / "config.yaml", documents)
            dry_run = ("env", f"KUBEADM_INIT_DRYRUN_DIR={folder}", "kubeadm", "init", "phase", "etcd", "local")
            programs.run([*dry_run, "--dry-run", source])
            [manifest] = folder.rglob("etcd.yaml")  # 1.31 makes further folders.
            return manifests.read(manifest).flags.get("data-dir", "")

    def init(self) -> None:
        quiet = ("--skip-token-print", "--skip-certificate-key-print")
        self._run(["kubeadm", "init", f"--config={self._folder / 'init.yaml'}", *quiet])

    def join_worker(self) -> None:
        self._join()

    def write_certificates(self) -> None:
        """The kubelet is started too, so that it is up by the time that etcd's manifest is written."""
        early, later = join_phases()
        self._join_without(_MANIFESTS, *_of_etcd(early), *later)

    def start_etcd(self, initial_cluster: str) -> None:
        documents = config.for_etcd(self._read("join.yaml"), self._read("cluster.yaml"), initial_cluster)
        self._run(["kubeadm", "init", "phase", "etcd", "local", write_config(self._folder / "etcd.yaml", documents)])

    def start_control_plane(self) -> None:
        """The phase of `init` writes the same manifests as that of `join`, and needs no discovery first."""
        documents = config.for_manifests(self._read("join.yaml"), self._read("cluster.yaml"))
        source = write_config(self._folder / "manifests.yaml", documents)
        self._run(["kubeadm", "init", "phase", "control-plane", "all", source])

    def finish_control_plane(self) -> None:
        early, later = join_phases()
        self._join_without(*early, *_of_etcd(later))

    def _join_without(self, *phases: str) -> None:
        """Some phases cannot be called by name, and each call repeats the discovery."""
        skipped = (*phases, *(self._read("join.yaml").get("skipPhases") or []))
        self._join(f"--skip-phases={','.join(skipped)}")

    def _join(self, *arguments: str) -> None:
        self._run(["kubeadm", "join", *arguments, f"--config={self._folder / 'join.yaml'}"])

    def _read(self, name: str) -> Document:
        document: Document = json.loads((self._folder / name).read_text())
        return document


def _of_etcd(phases: Sequence[str]) -> list[str]:
    return [phase for phase in phases if "etcd" in phase]


def write_config(path: Path, documents: Sequence[Document]) -> str:
    """Returns the option that names the file."""
    disk.write_atomically(path, config.to_text(documents))
    return f"--config={path}"


@contextmanager
def private_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cleanjoin-", dir="/run") as folder:
        yield Path(folder)
