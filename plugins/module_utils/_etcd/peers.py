"""Questions for the peer port. A member that has restarted without quorum answers there, and nowhere else."""

from __future__ import annotations

import json
import socket
from collections.abc import Sequence
from typing import Callable

from .._errors import Failure
from .client import READ_TIMEOUT, member_from
from .cluster import in_parallel
from .gateway import Gateway
from .handshake import naming_faults
from .model import Member
from .tls import Certificates
from .urls import PEER_PORT, normalise_url, split_url


def known_members(flag: Callable[[str], str]) -> list[Member]:
    """As this host's etcd last heard of them. `flag` gives the value of one of its flags."""
    peer_url = normalise_url(flag("initial-advertise-peer-urls").split(",")[0], PEER_PORT)
    ca_cert, cert, key = (flag(f"peer-{name}") for name in ("trusted-ca-file", "cert-file", "key-file"))
    certificates = Certificates(ca_cert, cert, key) if peer_url.startswith("https:") else None
    with naming_faults(peer_url, certificates, READ_TIMEOUT):
        page = Gateway(certificates.load() if certificates else None).page(peer_url, "/members", READ_TIMEOUT)
    try:
        return [member_from({**entry, "ID": entry["id"]}) for entry in json.loads(page)]
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{peer_url} does not answer as etcd does.") from error


def where_listening(members: Sequence[Member]) -> list[str]:
    """For each, a URL of its own that accepts a connection, if there is one."""
    return in_parallel(_first_listening, members)


def _first_listening(member: Member) -> str:
    for url in (*member.peer_urls, *member.client_urls):
        _, host, port = split_url(url)
        try:
            socket.create_connection((host.strip("[]"), port), READ_TIMEOUT).close()
        except OSError:
            continue
        return url
    return ""
