"""Renew a host's certificates with kubeadm, which overwrites them in place and restarts nothing."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..._attempt.advance import require_not_stopped
from ..._attempt.journal import Journal, Places
from ..._errors import Failure, Pending
from ..._host import (
    certificates,
    crashes,
    disk,
    kubelet,
    layout,
    manifests,
    programs,
    services,
    serving_certificate,
    written,
)
from ..._host.certificates import Certificate
from ..._host.files import Tree
from ..._host.layout import Layout
from ..._host.snapshot import Snapshot
from ..._kube.api import Api
from ..._kube.direct import Direct, context_of, pem_of
from ..._kube.local import local_server
from ..._kube.transport import CALL_TIMEOUT
from ..._rules.attempt import WORKER, Renewal
from ..._waiting import Deadline
from . import config, kubelet_certificate, phases, replacing_pods
from .distribution import Kubeadm
from .kubelet_certificate import NAME as KUBELETS

# By kubeadm's name for it, where each lies in the certificates' folder, and its CA.
_PAIRS = {
    "apiserver": ("apiserver", "ca"),
    "apiserver-kubelet-client": ("apiserver-kubelet-client", "ca"),
    "apiserver-etcd-client": ("apiserver-etcd-client", "etcd/ca"),
    "front-proxy-client": ("front-proxy-client", "front-proxy-ca"),
    **{f"etcd-{name}": (f"etcd/{name}", "etcd/ca") for name in ("server", "peer", "healthcheck-client")},
}
_KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
_KUBELETS_START = 4
_ALGORITHMS = {
    65: "ECDSA-P256",
    97: "ECDSA-P384",
    270: "RSA-2048",
    398: "RSA-3072",
    526: "RSA-4096",
}  # by a key's bytes


def renewable() -> list[str]:
    """A kubelet can ask the cluster. For the others it takes their CA's key."""
    names = [name for name, (_, authority) in _PAIRS.items() if (_folder() / f"{authority}.key").exists()]
    names += _KUBECONFIGS if "apiserver" in names else ()
    return [*(str(_file(name)) for name in names), str(layout.KUBELET_CONF), str(kubelet_certificate.current())]


def snapshot(places: Places, renewal: Renewal) -> tuple[Layout, Snapshot]:
    folders = Kubeadm().installed_layout(with_etcd=False)
    files = [*_written_by_kubeadm(renewal), *(kubelet_certificate.files() if KUBELETS in renewal.certificates else ())]
    bare = Snapshot.without({}, folders.kubelet_root, Kubeadm().runtime_socket())
    return folders, replace(bare, trees=[Tree.take(str(file), places.copies) for file in files])


def renew(journal: Journal, token: str) -> None:
    renewal = _renewal(journal)
    for name in (it for it in renewal.certificates if it != KUBELETS):
        earlier = _certificate(name)
        _kubeadm(journal, "certs", "renew", name)
        if _certificate(name) in (earlier, []):  # It exits with 0 all the same.
            raise Failure(f"kubeadm has not renewed {_file(name)}.")
    for file in _written_by_kubeadm(renewal):
        disk.flush(file)  # kubeadm does not.
    if token:
        kubelet_certificate.ask_for(journal, token)
    elif KUBELETS in renewal.certificates:
        kubelet_certificate.issue(journal, partial(_kubeadm, journal))


def restart(journal: Journal) -> None:
    """etcd reads its certificates at each handshake, so a member that works goes on, and quorum with it."""
    renewal = _renewal(journal)
    components = [*layout.API_COMPONENTS] if set(renewal.certificates) - {KUBELETS} else []
    components += ["etcd"] * renewal.restarts_etcd
    services.systemctl("restart", kubelet.UNIT)  # It then starts Pods with no back-off.
    if components and (log := why_the_kubelet_ends()):  # Only it could start the control plane again.
        raise Failure(f"The kubelet does not stay up, so the control plane is not restarted:\n{log}")
    replacing_pods.remove(journal, replacing_pods.pods_of(journal, components))


def require_shown(journal: Journal) -> None:
    names, is_worker = _renewal(journal).certificates, journal.attempt.kind == WORKER
    for url, file in servers_of(names):
        serving_certificate.require(url, file)
    if KUBELETS in names:
        kubelet_certificate.require_received(journal)
    for name in (it for it in names if it.endswith(".conf")):
        server = written.setting(_file(name).read_text(), "server") if is_worker else local_server()
        if context := context_of(str(_file(name))):
            try:
                Api(Direct(server, context, CALL_TIMEOUT)).get("/api")
            except Failure as failure:
                raise Pending(f"{_file(name)} does not work: {failure}") from failure


drop_token = kubelet_certificate.drop_token


def use(journal: Journal) -> str:
    renewal = _renewal(journal)
    for file in filter(Path.exists, _written_by_kubeadm(renewal)):
        if file.stat().st_mtime > (renewal.written or journal.live_until):
            return f"{file} has been written since"
    own = layout.KUBELET_CONF
    if KUBELETS in renewal.certificates and own.exists() and own.stat().st_mtime > journal.live_until:
        return f"{own} has been written since"
    is_whole = renewal.written and all(map(_certificate, renewal.certificates))
    return (
        "the certificates that it has replaced are not valid" if is_whole and renewal.earlier_end < time.time() else ""
    )


def put_back(journal: Journal) -> list[str]:
    """The new keys are deleted, unless they may be someone else's."""
    places, trees = journal.places, journal.snapshot.trees
    drop_token(journal)
    if stops_kubelet := KUBELETS in _renewal(journal).certificates:
        services.systemctl("stop", kubelet.UNIT)  # It writes to these files.
    secrets = [] if journal.was_in_use else [tree.root for tree in trees]
    errors = [error for tree in trees for error in tree.restore(places.copies, places.aside, secrets)]
    for folder in {Path(tree.root if os.path.isdir(tree.root) else os.path.dirname(tree.root)) for tree in trees}:
        disk.flush(folder)
    changes = [change for tree in trees for change in tree.changes()]
    if stops_kubelet:
        services.systemctl("start", kubelet.UNIT)
    return [*changes, *errors] if changes else []


def why_the_kubelet_ends() -> str:
    """Just after its start. One that cannot run ends within a second or two."""
    since, deadline = time.time() - _KUBELETS_START, Deadline(_KUBELETS_START)
    while deadline.remaining:
        deadline.pause(0.5)
        if not services.is_running(kubelet.UNIT):
            return crashes.telling_lines(services.log([kubelet.UNIT], since, 30)) or "Its log is empty."
    return ""


def _kubeadm(journal: Journal, *arguments: str) -> str:
    """What it prints may be a key, so there is no log."""
    attempt, path = journal.attempt, journal.places.folder / "kubeadm.yaml"
    if not path.exists():
        documents = config.for_cluster(_configuration(journal), urlsplit(local_server()).hostname or "")
        disk.write_atomically(path, config.to_text(documents))
    argv = ["kubeadm", *arguments, f"--config={path}"]
    return programs.run(argv, attempt.step_timeout, owner=attempt.id, checkpoint=lambda: require_not_stopped(journal))


def _configuration(journal: Journal) -> dict[str, Any]:
    """Without one kubeadm asks the cluster and, if that is down, takes its defaults in silence."""
    earlier = _certificate("apiserver")
    return {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": config.CLUSTER,
        "kubernetesVersion": phases.version(),
        "certificatesDir": str(_folder()),
        "encryptionAlgorithm": _ALGORITHMS.get(len(earlier[0].public_key), "") if earlier else "",
        **_renewal(journal).settings,
    }


def servers_of(names: Collection[str]) -> Iterator[tuple[str, Path]]:
    """The peer port first, which answers without quorum."""
    etcd = manifests.of("etcd").flags
    for name, flag in (("etcd-peer", "listen-peer-urls"), ("etcd-server", "listen-client-urls")):
        urls = [url for url in etcd.get(flag, "").split(",") if url.startswith("https:") and name in names]
        yield from ((url, _file(name)) for url in urls[:1])
    if "apiserver" in names:
        yield local_server(), _file("apiserver")


def pair_of(name: str) -> tuple[Path, Path]:
    """A certificate's file, and its CA's."""
    return _file(name), _folder() / f"{_PAIRS[name][1]}.crt"


def files_of_all() -> Iterator[Path]:
    """Those that `kubeadm certs renew all` may write."""
    return _files_of((*_PAIRS, *_KUBECONFIGS))


def _written_by_kubeadm(renewal: Renewal) -> Iterator[Path]:
    return _files_of(it for it in renewal.certificates if it != KUBELETS)


def _files_of(names: Iterable[str]) -> Iterator[Path]:
    for name in names:
        yield from (_file(name), _file(name).with_suffix(".key")) if name in _PAIRS else (_file(name),)


def _certificate(name: str) -> list[Certificate]:
    if name in _PAIRS:
        return certificates.read(_file(name))
    try:
        return certificates.parse(pem_of(_file(name).read_text(), "client-certificate"))
    except (OSError, ValueError):
        return []


def _file(name: str) -> Path:
    return _folder() / f"{_PAIRS[name][0]}.crt" if name in _PAIRS else layout.CONFIG / name


def _folder() -> Path:
    return Path(Kubeadm().installed_layout(with_etcd=False).certificates)


def _renewal(journal: Journal) -> Renewal:
    assert journal.renewal
    return journal.renewal
