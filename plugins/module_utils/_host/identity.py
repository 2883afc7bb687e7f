"""Which machine this is."""

from __future__ import annotations

from pathlib import Path

from .._errors import Refusal


def machine_id() -> str:
    """The same ID that the kubelet reports as its Node's machineID."""
    path = Path("/etc/machine-id")
    found = path.read_text().strip() if path.exists() else ""
    if not found:
        raise Refusal(f"{path} is missing or empty. Run systemd-machine-id-setup.")
    return found
