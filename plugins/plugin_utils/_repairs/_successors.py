"""Which blank host of the inventory could take the place of a dead one that no entry points at any more. No I/O.

It is only advice: `replace` itself goes by the old name that the operator gives it.
"""

from __future__ import annotations

from ._lineup import Line, Lineup


def successor(line: Line, lineup: Lineup) -> str:
    """The entry that is named after it or, for a control plane, one that is named after no other."""
    if not (_is_dead(line) and any(host.is_blank for host in lineup.hosts)):
        return ""
    blank = [it.host for it in lineup.lines if it.host and it.host.is_blank and not (it.node or it.member)]
    names = [host.name for host in blank if host.is_control_plane == _is_control_plane(line) and not host.problem]
    namesake = next((name for name in names if _is_named_after(name, line)), "")
    if namesake or not _is_control_plane(line):
        return namesake
    dead = [it for it in lineup.lines if _is_dead(it) and _is_control_plane(it)]
    free = [name for name in names if not any(_is_named_after(name, it) for it in dead)]
    waiting = [it for it in dead if not any(_is_named_after(name, it) for name in names)]
    return next((name for name, it in zip(free, waiting) if it is line), "")


def old_name(line: Line) -> str:
    return next((str(item["name"]).lower() for item in (line.node, line.member) if item), "")


def _is_dead(line: Line) -> bool:
    if line.host or not old_name(line) or (line.node and line.node["is_live"]):
        return False
    return not line.member or (line.is_voter and not line.member["reachable"])


def _is_control_plane(line: Line) -> bool:
    return bool(line.member or (line.node and line.node["is_control_plane"]))


def _is_named_after(name: str, line: Line) -> bool:
    return name.lower().partition(".")[0] == old_name(line).partition(".")[0]
