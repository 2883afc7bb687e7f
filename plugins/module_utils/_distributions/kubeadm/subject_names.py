"""Give a server's certificate the SANs that the configuration asks for. One that someone else has added stays."""

from __future__ import annotations

import copy
import ipaddress
from pathlib import Path

from ..._errors import Refusal
from ..._host import certificates, programs
from ..._rules.update import API_SERVER, ETCD, Configuration
from . import config, phases, renewing
from .rendering import Renderer, components

# By kubeadm's name for each: who shows it, and where the configuration has its SANs.
_CERTIFICATES = {
    "apiserver": (API_SERVER, ("apiServer", "certSANs")),
    "etcd-server": (ETCD, ("etcd", "local", "serverCertSANs")),
    "etcd-peer": (ETCD, ("etcd", "local", "peerCertSANs")),
}


def shown_here() -> list[str]:
    return [name for name, (server, _) in _CERTIFICATES.items() if server in components()]


def files_of(name: str) -> tuple[Path, Path]:
    """The key, and the certificate."""
    certificate, _ = renewing.pair_of(name)
    return certificate.with_suffix(".key"), certificate


def live(name: str) -> set[str]:
    return {_normal(it) for certificate in certificates.read(files_of(name)[1])[:1] for it in certificate.names}


def issue(name: str, configuration: Configuration) -> dict[Path, str]:
    """The new files, which are written nowhere. Empty if the certificate is as it should be."""
    (_, path), (_, authority) = _CERTIFICATES[name], renewing.pair_of(name)
    stored, wanted = (
        {*map(_normal, config.lookup(it, *path) or ())} for it in (configuration.stored_cluster, configuration.cluster)
    )
    names = live(name) - stored | wanted
    if names == live(name):
        return {}
    if not authority.with_suffix(".key").exists():
        raise Refusal(f"Its CA is external. Have that issue a {files_of(name)[1]} for {', '.join(sorted(names))}.")
    with phases.private_folder() as folder:
        beside = folder / "etcd" if _CERTIFICATES[name][0] == ETCD else folder
        beside.mkdir(exist_ok=True)
        for file in (authority, authority.with_suffix(".key")):
            (beside / file.name).symlink_to(file)
        cluster = {**copy.deepcopy(configuration.cluster), "certificatesDir": str(folder)}
        config.put(cluster, path, sorted(names))
        source = phases.write_config(folder / "source.yaml", Renderer(configuration).documents(cluster, {}))
        programs.run(["kubeadm", "init", "phase", "certs", name, source])
        return {file: (beside / file.name).read_text() for file in files_of(name)}


def of_issued(files: dict[Path, str]) -> set[str]:
    return {_normal(it) for text in files.values() for found in certificates.parse(text)[:1] for it in found.names}


def _normal(name: object) -> str:
    try:
        return str(ipaddress.ip_address(str(name)))
    except ValueError:
        return str(name).lower()
