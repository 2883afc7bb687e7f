"""A look at a host. It changes nothing."""

from __future__ import annotations

import os
import socket
from dataclasses import asdict
from typing import Any

from .._errors import Refusal
from .._host import identity, network
from .._kubeadm import config, layout, written
from .._kubeadm.config import Documents
from . import journal as journals
from .model import WORKER, Wish


def of_host(wish: Wish | None) -> dict[str, Any]:
    if os.geteuid() != 0:
        raise Refusal("The tasks do not run as root. Set `become: true`.")
    unfinished = journals.unfinished()
    documents = Documents(wish.secrets.documents if wish else [])
    folders = documents.layout(
        config.JOIN, documents.get(config.CLUSTER), control_plane=not wish or wish.kind != WORKER
    )
    return {
        "hostname": socket.gethostname(),
        "machine_id": identity.machine_id(),
        "addresses": network.addresses(),
        "traces": folders.traces(),
        "authorities": written.authorities(written.text_of(layout.KUBELET_CONF)),
        "registered_name": written.flag(written.text_of(layout.KUBELET_FLAGS), "hostname-override"),
        "runs_api_server": layout.manifest("kube-apiserver").exists(),
        "unfinished": unfinished and _describe(unfinished),
        "problems": [],
    }


def _describe(journal: journals.Journal) -> dict[str, Any]:
    return {"attempt": asdict(journal.attempt), "can_advance": journal.can_advance, "has_acted": bool(journal.intents)}
