"""Finds the etcd of the host that we run on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import Failure
from .._host import flags, layout, manifests
from .tls import Certificates
from .urls import CLIENT_PORT, PEER_PORT, normalise_url, split_url

KUBEADM_FOLDER = layout.CONFIG
KUBESPRAY_FILE = Path("/etc/etcd.env")

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}


@dataclass(frozen=True)
class LocalEtcd:
    endpoint: str
    # Where other members probably listen, for when this one is down or a learner.
    guesses: tuple[str, ...]
    certificates: Certificates | None


def find_local_etcd() -> LocalEtcd:
    """Each distribution is recognised by its files, since some share their folders."""
    try:
        found = _kubeadm() or _snap() or _kubeadm(by_certificates=True) or _kubespray() or _external()
    except OSError as error:
        raise Failure(f"Cannot read {error.filename}: {error.strerror}. Run as root, with become.") from error
    if not found:
        raise Failure(
            "This host has no etcd of kubeadm, k8s-snap or kubespray, and no API server that names one. "
            "Run on a control plane, or set endpoints, ca_cert, client_cert and client_key."
        )
    return found


def _kubeadm(*, by_certificates: bool = False) -> LocalEtcd | None:
    given = manifests.read(KUBEADM_FOLDER / "manifests" / "etcd.yaml").flags
    ca_cert = Path(given.get("trusted-ca-file", KUBEADM_FOLDER / "pki" / "etcd" / "ca.crt"))
    client_cert = Path(given.get("cert-file", ca_cert)).with_name("healthcheck-client.crt")
    if not (client_cert.exists() if by_certificates else given):
        return None
    return _member(given, Certificates(str(ca_cert), str(client_cert), str(client_cert.with_suffix(".key"))))


def _snap() -> LocalEtcd | None:
    """It makes no certificate for clients, and uses the server's itself."""
    given = flags.read(layout.ARGUMENT_FILES / "etcd")
    return _member(given, _certificates(given, "trusted-ca-file", "cert-file", "key-file")) if given else None


def _kubespray() -> LocalEtcd | None:
    """Its folder has every member's certificates, so the file must say which are this host's."""
    if not KUBESPRAY_FILE.exists():
        return None
    settings = re.findall(r"""(?m)^ETCD_?([A-Z_]+)=["']?([^"'\s]*)""", KUBESPRAY_FILE.read_text(errors="replace"))
    given = {name.lower().replace("_", "-"): value for name, value in settings}
    admin = _certificates(given, "ctl-cacert", "ctl-cert", "ctl-key")
    return _member(given, admin or _certificates(given, "trusted-ca-file", "cert-file", "key-file"))


def _external() -> LocalEtcd | None:
    given = manifests.read(KUBEADM_FOLDER / "manifests" / "kube-apiserver.yaml").flags
    given = given or flags.read(layout.ARGUMENT_FILES / "kube-apiserver")
    if not given.get("etcd-servers", "").startswith("http"):
        return None
    first, *others = (normalise_url(url, CLIENT_PORT) for url in given["etcd-servers"].split(","))
    return LocalEtcd(first, tuple(others), _certificates(given, "etcd-cafile", "etcd-certfile", "etcd-keyfile"))


def _certificates(given: Mapping[str, str], authority: str, certificate: str, key: str) -> Certificates | None:
    return Certificates(given[authority], given.get(certificate), given.get(key)) if given.get(authority) else None


def _member(given: Mapping[str, str], certificates: Certificates | None) -> LocalEtcd:
    """From etcd's own flags."""
    endpoint = _nearest((given.get("listen-client-urls") or f"https://127.0.0.1:{CLIENT_PORT}").split(","))
    scheme, _, port = split_url(endpoint)
    guesses = []
    for entry in given.get("initial-cluster", "").split(","):
        name, _, peer_url = entry.partition("=")
        if name != given.get("name"):
            with suppress(Failure):
                guesses.append(f"{scheme}://{split_url(normalise_url(peer_url, PEER_PORT))[1]}:{port}")
    return LocalEtcd(endpoint, tuple(guesses), certificates if scheme == "https" else None)


def _nearest(listen_urls: list[str]) -> str:
    listeners = [split_url(normalise_url(url, CLIENT_PORT)) for url in listen_urls]
    for scheme, host, port in listeners:
        if host in (*_LOOPBACK_FOR, *_LOOPBACK_FOR.values(), "localhost"):
            return f"{scheme}://{_LOOPBACK_FOR.get(host, host)}:{port}"
    return normalise_url(listen_urls[0], CLIENT_PORT)
