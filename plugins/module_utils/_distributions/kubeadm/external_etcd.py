"""An external etcd's data is for its own tools to restore. That must have been done before an API server starts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Callable

from ..._errors import Failure, Refusal
from ..._etcd import connection
from ..._etcd.tls import Certificates
from ..._waiting import Deadline, wait_for

FILES = ("etcd-cafile", "etcd-certfile", "etcd-keyfile")  # the API server's flags
_PATIENCE = 10


def require_the_cluster(uid: str, flags: Mapping[str, str], path_of: Callable[[str], Path]) -> None:
    """On an empty etcd it would found an empty cluster, whose kubelets would end every Pod. `flags` are its own."""
    servers, key = (
        flags.get("etcd-servers", ""),
        f"{flags.get('etcd-prefix', '/registry').rstrip('/')}/namespaces/kube-system",
    )
    authority, *pair = (str(path_of(flags[it])) if it in flags else None for it in FILES)
    try:
        etcd = connection.connect(servers.split(","), Certificates(authority, pair[0], pair[1]) if authority else None)
        found = wait_for("its answer", lambda: etcd.ask(lambda it: it.get(key)), Deadline(_PATIENCE))
    except Failure as failure:
        raise Refusal(f"The external etcd at {servers} cannot be read. Restore and start it first. {failure}") from None
    if not found:
        raise Refusal(f"The external etcd at {servers} holds no cluster. First restore its data, with its own tools.")
    if uid not in found and not found.startswith("k8s:enc:"):
        raise Refusal(
            f"The external etcd at {servers} holds another cluster than the backup's, perhaps an empty one that an API"
            " server has founded since. First restore its data, with its own tools."
        )
