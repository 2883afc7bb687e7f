"""Which cluster a host's own files name, and what it has kept. Neither needs an API server."""

from __future__ import annotations

from typing import Any

from .._attempt import wiping
from .._host import layout, written


def look() -> dict[str, Any]:
    # A control plane's kubelet may call its own API server, while admin.conf has the endpoint.
    files = (layout.ADMIN_CONF, layout.KUBELET_CONF, layout.BOOTSTRAP_CONF)
    servers = (written.setting(written.text_of(file), "server") for file in files)
    return {"server": next(filter(None, servers), ""), "held": wiping.held()}
