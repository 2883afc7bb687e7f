"""Finds the etcd of the control plane that we run on."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import Failure
from .tls import Certificates
from .urls import CLIENT_PORT, PEER_PORT, normalise_url, split_url

KUBEADM_FOLDER = Path("/etc/kubernetes")

# Hosts have no YAML parser. kubeadm writes each flag as a list item on a line of its own, also after patches.
_FLAG = re.compile(r"""^\s*-\s+["']?--([a-z-]+)=([^\s"']+)""", re.MULTILINE)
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
        found = _kubeadm(KUBEADM_FOLDER)
    except OSError as error:
        raise Failure(f"Cannot read {error.filename}: {error.strerror}. Run as root, with become.") from error
    if not found:
        raise Failure(
            f"This host is not a kubeadm control plane: {KUBEADM_FOLDER} has no etcd manifest or certificates. "
            "Run on a control plane, or set endpoints, ca_cert, client_cert and client_key."
        )
    return found


def _kubeadm(folder: Path) -> LocalEtcd | None:
    manifest = folder / "manifests" / "etcd.yaml"
    flags = dict(_FLAG.findall(manifest.read_text(errors="replace"))) if manifest.exists() else {}
    ca_cert = Path(flags.get("trusted-ca-file", folder / "pki" / "etcd" / "ca.crt"))
    pki = Path(flags.get("cert-file", ca_cert)).parent
    client_cert = pki / "healthcheck-client.crt"
    if not flags and not client_cert.exists():
        return None

    endpoint = _nearest(flags.get("listen-client-urls", f"https://127.0.0.1:{CLIENT_PORT}").split(","))
    scheme, _, port = split_url(endpoint)
    guesses = []
    for entry in flags.get("initial-cluster", "").split(","):
        name, _, peer_url = entry.partition("=")
        if name != flags.get("name"):
            with suppress(Failure):
                guesses.append(f"{scheme}://{split_url(normalise_url(peer_url, PEER_PORT))[1]}:{port}")
    certificates = Certificates(str(ca_cert), str(client_cert), str(client_cert.with_suffix(".key")))
    return LocalEtcd(endpoint, tuple(guesses), certificates if scheme == "https" else None)


def _nearest(listen_urls: list[str]) -> str:
    listeners = [split_url(normalise_url(url, CLIENT_PORT)) for url in listen_urls]
    for scheme, host, port in listeners:
        if host in (*_LOOPBACK_FOR, *_LOOPBACK_FOR.values(), "localhost"):
            return f"{scheme}://{_LOOPBACK_FOR.get(host, host)}:{port}"
    return normalise_url(listen_urls[0], CLIENT_PORT)
