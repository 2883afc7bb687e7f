"""This control plane's own API server.

admin.conf points at the controlPlaneEndpoint, which may be down or may lead to the very host that is being reverted.
"""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from pathlib import Path

from .._errors import Failure
from .._host import flags, layout, manifests, written
from .api import Api, Object
from .direct import Direct, context_of
from .kubectl import Kubectl
from .transport import CALL_TIMEOUT, Connection

MANIFEST = str(layout.manifest("kube-apiserver"))


def connect_local(timeout: float = CALL_TIMEOUT) -> Api:
    server, admin = local_server(), str(layout.ADMIN_CONF)
    context = context_of(admin)
    if context:
        return Api(Direct(server, context, timeout))
    return Api(Kubectl(Connection(kubeconfigs=(admin,), host=server, use_proxy=False, timeout=timeout)))


def connect_as(kubeconfig: Path) -> Api | None:
    """To the server that it names, on a host that may have no kubectl. None unless it is as kubeadm writes it."""
    context = context_of(str(kubeconfig))
    server = written.setting(written.text_of(kubeconfig), "server") if context else ""
    return Api(Direct(server, context, CALL_TIMEOUT)) if context and server.startswith("https://") else None


def cluster_uid(api: Api) -> str:
    return str(require(api, "/api/v1/namespaces/kube-system")["metadata"]["uid"])


def require(api: Api, path: str) -> Object:
    found = api.get(path)
    if found is None:
        raise Failure(f"The cluster has no {path}, as one that kubeadm built would.")
    return found


def has_server() -> bool:
    return any(file.exists() for file in (Path(MANIFEST), layout.ARGUMENT_FILES / "kube-apiserver"))


def local_server() -> str:
    if not has_server():
        raise Failure(f"Cannot find this host's API server: there is no {MANIFEST}.")
    try:
        manifest = manifests.read(Path(MANIFEST))
        if manifest.problem:
            raise Failure(f"Cannot find this host's API server: {manifest.problem}.")
        return server_in(manifest.flags or flags.read(layout.ARGUMENT_FILES / "kube-apiserver"))
    except OSError as error:
        raise Failure(f"Cannot find this host's API server: {error.filename}: {error.strerror}.") from error


def server_in(given: Mapping[str, str]) -> str:
    """The URL at which a server with these flags listens. kubeadm's certificate does not cover the loopback address."""
    try:
        address = ipaddress.ip_address(given.get("bind-address", "::"))
        if address.is_unspecified:
            address = ipaddress.ip_address(given["advertise-address"])
        port = int(given.get("secure-port", layout.API_PORT))
    except (KeyError, ValueError):
        raise Failure("This host's API server has no usable --advertise-address and --secure-port.") from None
    return f"https://[{address}]:{port}" if address.version == 6 else f"https://{address}:{port}"
