"""The kubelet's service, and the guard that keeps it from starting on a host that has rebooted."""

from __future__ import annotations

import re
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .._errors import Failure, Refusal
from . import disk, programs

GUARD = Path("/etc/systemd/system/kubelet.service.d/90-cleanjoin.conf")
_UNIT = "kubelet.service"


@dataclass(frozen=True)
class Service:
    enabled: bool
    started: bool  # also while it crash-loops, as an unjoined kubelet does


@dataclass(frozen=True)
class Runs:
    started: float  # when the last of them did
    restarts: int  # that systemd has made by itself
    has_crashed: bool  # and is about to be restarted
    has_given_up: bool
    status: str  # of its last exit


def service() -> Service:
    state = _show("LoadState", "ActiveState", "UnitFileState")
    if state["LoadState"] != "loaded":
        raise Refusal(f"kubelet.service is {state['LoadState']}. Install the kubelet with its systemd unit.")
    return Service(
        enabled=state["UnitFileState"] != "disabled",
        started=state["ActiveState"] not in ("inactive", "failed"),
    )


def runs() -> Runs:
    state = _show("SubState", "NRestarts", "ExecMainStatus", "ExecMainStartTimestampMonotonic")
    has_crashed, has_given_up = state["SubState"] == "auto-restart", state["SubState"] == "failed"
    started = time.time() - time.monotonic() + int(state["ExecMainStartTimestampMonotonic"]) / 1e6
    return Runs(started, int(state.get("NRestarts", 0)), has_crashed, has_given_up, state["ExecMainStatus"])


def log(since: float) -> str:
    """Its last lines, without systemd's own."""
    options = ("--no-pager", "--quiet", "--output=cat", "--lines=30", f"--since=@{since:.6f}")
    try:
        return programs.run(["journalctl", *options, f"_SYSTEMD_UNIT={_UNIT}"], 10)
    except Failure as failure:
        return str(failure)


def environment() -> dict[str, str]:
    """What systemd would start it with."""
    shown = systemctl("show", "--property=Environment,EnvironmentFiles")
    lines = programs.run(["systemctl", "show-environment"]).splitlines()
    with suppress(ValueError):
        lines += shlex.split(" ".join(re.findall(r"(?m)^Environment=(.*)", shown)))
    for path in re.findall(r"(?m)^EnvironmentFiles=(/.*) \(", shown):
        with suppress(OSError):
            lines += Path(path).read_text(errors="replace").splitlines()
    settings = (re.match(r"\s*(\w+)\s*=\s*(.*)", line) for line in lines)
    return {it[1]: it[2].strip().removeprefix("$'").strip("\"'") for it in settings if it}


def systemctl(*arguments: str) -> str:
    # Above the 90 s that systemd gives a service to stop.
    return programs.run(["systemctl", *arguments, _UNIT], timeout=120)


def set_guard(marker: Path) -> None:
    """Let the kubelet start only while `marker` exists. It lies under /run, which a boot empties."""
    GUARD.parent.mkdir(parents=True, exist_ok=True)
    text = f"# cleanjoin.k8s removes this file when the join has ended.\n[Unit]\nConditionPathExists={marker}\n"
    disk.write_atomically(GUARD, text, 0o644)
    _reload_units()


def is_guarded() -> bool:
    return GUARD.exists()


def lift_guard(*, with_folder: bool) -> None:
    if is_guarded():
        GUARD.unlink()
        disk.flush(GUARD.parent)
    if with_folder:
        disk.remove_empty_folders([str(GUARD.parent)])
    # Asked of systemd, since an interrupted run may have removed the file and no more.
    if GUARD.name in systemctl("show", "--property=DropInPaths"):
        _reload_units()


def _show(*properties: str) -> dict[str, str]:
    shown = systemctl("show", f"--property={','.join(properties)}")
    return dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)


def _reload_units() -> None:
    programs.run(["systemctl", "daemon-reload"])
