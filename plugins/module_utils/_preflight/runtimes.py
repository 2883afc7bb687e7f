"""Why the container runtime cannot be used."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path

from .._errors import Failure, Pending
from .._host import services, written

CONTAINERD_CONFIG = Path("/etc/containerd/config.toml")

_CONTAINERD = "containerd.service"
_UNITS = {
    "/run/containerd/containerd.sock": _CONTAINERD,
    "/run/crio/crio.sock": "crio.service",
    "/run/cri-dockerd.sock": "cri-docker.service",
}
_DISABLES_CRI = re.compile(
    r"""(?m)^\s*disabled_plugins\s*=\s*\[[^\]]*["'](cri|io\.containerd\.[\w.]*\bcri\b[\w.]*)["']"""
)


def why_unusable(failure: Failure, configured: str, origin: str) -> str:
    """`configured` is the socket that the user has named in `origin`, if any."""
    states = {socket: state for socket, unit in _UNITS.items() if (state := _state(unit))}
    present = [socket for socket in _UNITS if os.path.exists(socket)]
    if not configured:
        if len(present) > 1:
            return str(failure)
        if not (present or states):
            return "No container runtime is installed. Install containerd, CRI-O or cri-dockerd, and start it."
    meant = [re.sub(r"^(unix://)?(/var(?=/run/))?", "", configured)] if configured else present or [*states]
    # Docker brings a containerd along, which Kubernetes need not be meant to use.
    stopped = [it for it in (meant if configured else states) if states.get(it, "running") != "running"]
    found = [
        f"The container runtime's service {_UNITS[it]} is not running: it is {states[it]}."
        f" Start it, or see why it fails: `journalctl -u {_UNITS[it]}`."
        for it in stopped
    ]
    if any(_UNITS.get(it) == _CONTAINERD and it in states for it in meant) and _has_cri_disabled():
        found.append(
            f"containerd's CRI plugin is disabled, as Docker's package ships it. Take it out of disabled_plugins in"
            f" {CONTAINERD_CONFIG}, and restart {_CONTAINERD}."
        )
    if found:
        return " ".join(found)
    if configured and not os.path.exists(meant[0]):
        instead = f"The host has unix://{present[0]}" if present else "Start the runtime that has it"
        return f"No container runtime listens at {configured}, which comes from {origin}. {instead}."
    if isinstance(failure, Pending) or configured:
        return f"The container runtime cannot be used: {failure}. See in its log whether its CRI plugin has loaded."
    units = " and ".join(_UNITS[it] for it in states)
    return f"{units} runs, but not on its usual socket. Name the one that it has in {origin}."


def _state(unit: str) -> str:
    """Empty if it is not installed."""
    with suppress(Failure):
        shown = services.show(unit, "LoadState", "ActiveState", "SubState")
        if shown.get("LoadState") == "loaded":
            return "running" if shown["SubState"] == "running" else shown["ActiveState"]
        return "masked" if shown.get("LoadState") == "masked" else ""
    return ""


def _has_cri_disabled() -> bool:
    return bool(_DISABLES_CRI.search(re.sub(r"#.*", "", written.text_of(CONTAINERD_CONFIG))))
