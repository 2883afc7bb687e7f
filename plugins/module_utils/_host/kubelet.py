"""The kubelet's service, and the guard that keeps it from starting on a host that has rebooted."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .._errors import Refusal
from . import disk, programs

GUARD = Path("/etc/systemd/system/kubelet.service.d/90-cleanjoin.conf")


@dataclass(frozen=True)
class Service:
    enabled: bool
    started: bool  # also while it crash-loops, as an unjoined kubelet does


def service() -> Service:
    shown = systemctl("show", "--property=LoadState,ActiveState,UnitFileState")
    state = dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)
    if state["LoadState"] != "loaded":
        raise Refusal(f"kubelet.service is {state['LoadState']}. Install the kubelet with its systemd unit.")
    return Service(
        enabled=state["UnitFileState"] != "disabled",
        started=state["ActiveState"] not in ("inactive", "failed"),
    )


def systemctl(*arguments: str) -> str:
    # Above the 90 s that systemd gives a service to stop.
    return programs.run(["systemctl", *arguments, "kubelet.service"], timeout=120)


def set_guard(marker: Path) -> None:
    """Let the kubelet start only while `marker` exists. It lies under /run, which a boot empties."""
    GUARD.parent.mkdir(parents=True, exist_ok=True)
    text = f"# cleanjoin.k8s removes this file when the join has ended.\n[Unit]\nConditionPathExists={marker}\n"
    disk.write_atomically(GUARD, text, 0o644)
    _reload_units()


def lift_guard(*, with_folder: bool) -> None:
    if GUARD.exists():
        GUARD.unlink()
        disk.flush(GUARD.parent)
    if with_folder:
        disk.remove_empty_folders([str(GUARD.parent)])
    # Asked of systemd, since an interrupted run may have removed the file and no more.
    if GUARD.name in systemctl("show", "--property=DropInPaths"):
        _reload_units()


def _reload_units() -> None:
    programs.run(["systemctl", "daemon-reload"])
