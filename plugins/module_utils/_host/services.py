"""systemd's services."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._errors import Failure, Refusal
from . import programs


@dataclass(frozen=True)
class Service:
    enabled: bool
    started: bool  # also while it crash-loops, as an unjoined kubelet does


def systemctl(*arguments: str) -> str:
    # Above the 90 s that systemd gives a service to stop.
    return programs.run(["systemctl", *arguments], timeout=120)


def show(unit: str, *properties: str) -> dict[str, str]:
    shown = systemctl("show", f"--property={','.join(properties)}", unit)
    return dict(line.split("=", 1) for line in shown.splitlines() if "=" in line)


def state(unit: str) -> Service:
    shown = show(unit, "LoadState", "ActiveState", "UnitFileState")
    if shown["LoadState"] != "loaded":
        raise Refusal(f"{unit} is {shown['LoadState']}. Install the program with its systemd unit.")
    return Service(
        enabled=shown["UnitFileState"] != "disabled",
        started=shown["ActiveState"] not in ("inactive", "failed"),
    )


def is_running(unit: str) -> bool:
    with suppress(Failure):
        return show(unit, "SubState").get("SubState") == "running"
    return False


def log(units: Sequence[str], since: float, lines: int) -> list[str]:
    """Their last lines, without systemd's own."""
    options = ("--no-pager", "--quiet", "--output=cat", f"--lines={lines}", f"--since=@{since:.6f}")
    try:
        return programs.run(["journalctl", *options, *(f"_SYSTEMD_UNIT={unit}" for unit in units)], 10).splitlines()
    except Failure as failure:
        return [str(failure)]


def restore(unit: str, before: Service) -> list[str]:
    """For one that is stopped, or was never touched. Returns how it still differs, in words."""
    now = state(unit)
    if now.enabled != before.enabled:
        systemctl("enable" if before.enabled else "disable", unit)
    if before.started:
        systemctl("start", unit)
    now = now if now == before else state(unit)
    return [] if now == before else [f"{unit} was {before}, is {now}"]
