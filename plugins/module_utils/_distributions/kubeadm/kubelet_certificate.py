"""A new client certificate for the kubelet, in the place where it renews that by itself."""

from __future__ import annotations

import base64
import json
import re
import time
from pathlib import Path
from typing import Callable

from ..._attempt.journal import Journal
from ..._errors import Failure, Pending
from ..._host import certificates, disk, layout, written
from ..._kube.direct import pem_of
from . import config, signing

NAME = "kubelet.conf"


def current() -> Path:
    return layout.KUBELET / "pki/kubelet-client-current.pem"


def files() -> list[Path]:
    return [layout.KUBELET_CONF, layout.BOOTSTRAP_CONF, current().parent]


def issue(journal: Journal, kubeadm: Callable[..., str]) -> None:
    """With the CA's key, and so with no API server."""
    user = f"--client-name=system:node:{journal.attempt.node_name}"
    issued = kubeadm("kubeconfig", "user", "--org=system:nodes", user)
    file, link = current().with_name(time.strftime("kubelet-client-%Y-%m-%d-%H-%M-%S.pem")), current().with_name(".new")
    file.parent.mkdir(exist_ok=True)
    disk.write_atomically(file, pem_of(issued, "client-certificate") + pem_of(issued, "client-key"))
    link.unlink(missing_ok=True)
    link.symlink_to(file)
    link.replace(current())
    disk.flush(file.parent)
    _name_it(journal)


def ask_for(journal: Journal, token: str) -> None:
    """As at a join. A kubelet that has none asks with the token, and its key never leaves the host."""
    text = layout.KUBELET_CONF.read_text()
    try:
        authority = base64.b64encode(pem_of(text, "certificate-authority").encode()).decode()
    except ValueError:
        raise Failure(f"{layout.KUBELET_CONF} must name one cluster, and its CA.") from None
    disk.write_atomically(
        layout.BOOTSTRAP_CONF, json.dumps(config.discovery(written.setting(text, "server"), authority, token))
    )
    _name_it(journal)
    current().unlink(missing_ok=True)


def require_received(journal: Journal) -> None:
    if not certificates.read(current()):
        why = signing.hold_up(layout.BOOTSTRAP_CONF, journal.attempt.node_name)
        raise Pending(why or "the kubelet has no new certificate yet")
    _name_it(journal)  # The kubelet has written a kubelet.conf of its own.


def drop_token(journal: Journal) -> None:
    if journal.attempt.token_id and f"{journal.attempt.token_id}." in written.text_of(layout.BOOTSTRAP_CONF):
        layout.BOOTSTRAP_CONF.unlink()
        disk.flush(layout.CONFIG)


def _name_it(journal: Journal) -> None:
    path = layout.KUBELET_CONF.resolve()
    earlier = disk.mirrored(str(path), journal.places.copies).read_text()
    text = re.sub(r"(?m)^( +client-(?:certificate|key))(?:-data)?: .*$", rf"\1: {current()}", earlier)
    if text != path.read_text():
        disk.write_atomically(path, text)
