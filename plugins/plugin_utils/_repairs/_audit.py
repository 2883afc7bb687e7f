"""The audit, as data and as a table. No I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from ...module_utils._host.certificates import in_words
from .. import _table
from .._surveyed import Host
from . import _faults, _warnings
from ._lineup import Item, Line, Lineup

_HEADINGS = ("HOST", "STATE", "NODE", "KUBELET", "READY", "VERSION", "MEMBER", "NAME", "ETCD", "FAULTS")
_READY = {"True": "yes", "False": "no"}


def audit(lineup: Lineup) -> dict[str, Any]:
    faults, warnings = _faults.of_cluster(lineup), _warnings.of_cluster(lineup)
    rows = []
    for line in lineup.lines:
        own, activity = _faults.of_line(line, lineup), _faults.activity(line, lineup)
        faults += own
        warnings += [] if activity else _warnings.of_line(line, lineup)
        rows.append({**_row(line), "activity": activity, "faults": [it.kind for it in own]})
    rows += [{**_row(Line(host)), "activity": "", "faults": ["other_cluster"]} for host in lineup.foreign]
    order = {host.name: place for place, host in enumerate(lineup.hosts)}
    return {
        "rows": sorted(rows, key=lambda row: order.get(row["host"], len(order))),
        "faults": list(map(asdict, faults)),
        "warnings": list(map(asdict, warnings)),
        "has_quorum": lineup.etcd and lineup.etcd["has_quorum"],
        "failures_tolerated": _faults.failures_tolerated(lineup),
        "nodes_known": bool(lineup.cluster),
        "external_etcd": lineup.has_external_etcd,
        "datastore": lineup.datastore,
    }


def to_text(found: Mapping[str, Any]) -> str:
    table = [_HEADINGS, *(_cells(row, "-" if found["nodes_known"] else "?") for row in found["rows"])]
    if any(row["snap_member"] for row in found["rows"]):
        names = ["SNAP", *(row["snap_member"]["name"] if row["snap_member"] else "-" for row in found["rows"])]
        table = [(*cells[:-1], name, cells[-1]) for cells, name in zip(table, names)]
    lines = [*_table.lay_out(table), "", _resilience(found), *_margins(found["rows"])]
    for fault in found["faults"]:
        lines += ["", f"{fault['subject']}: {fault['message']}", f"  {fault['command']}"]
    alike = defaultdict(list)
    for warning in found["warnings"]:
        alike[warning["message"], warning["command"]].append(warning["subject"])
    for (message, command), subjects in alike.items():
        lines += ["", f"Warning, {_table.names(subjects)}: {message}", f"  {command}"]
    if not found["faults"]:
        lines += ["", "There is no fault." if alike else "There is no fault, and no warning."]
    return "\n".join(lines)


def summary(findings: Sequence[Item]) -> str:
    subjects = defaultdict(list)
    for finding in findings:
        subjects[finding["kind"]].append(finding["subject"])
    return ", ".join(f"{kind} ({_table.names([*dict.fromkeys(its)])})" for kind, its in subjects.items())


def _row(line: Line) -> dict[str, Any]:
    node, member, facts = line.node, line.member, line.host.facts if line.host else {}
    return {
        "host": line.host and line.host.name,
        "state": line.host and _state(line.host),
        "problem": line.host.problem if line.host else "",
        "node": node and {key: node[key] for key in _NODE_KEYS},
        "member": member and {key: member[key] for key in _MEMBER_KEYS},
        "snap_member": line.snap_member and {key: line.snap_member[key] for key in ("name", "address", "is_pending")},
        "components": facts.get("components", {}),
        "certificates": [{key: it[key] for key in ("file", "expires")} for it in facts.get("certificates", ())],
        "database": facts.get("database") or None,
    }


_NODE_KEYS = ("name", "uid", "is_control_plane", "is_live", "ready", "reason", "version")
_MEMBER_KEYS = ("id", "name", "peer_urls", "is_learner", "is_leader", "reachable", "healthy")


def _state(host: Host) -> str:
    if not host.facts:
        return "unseen"
    if not host.facts["has_files"]:
        return "blank"
    return "control plane" if host.facts["runs_api_server"] or host.facts["runs_etcd"] else "worker"


def _cells(row: Item, no_node: str) -> Sequence[str]:
    node, member = row["node"], row["member"]
    return (
        row["host"] or "-",
        row["state"] or "-",
        *((node["name"], "live" if node["is_live"] else "silent") if node else (no_node, no_node)),
        *((_READY.get(node["ready"], "?"), node["version"] or "?") if node else (no_node, no_node)),
        *((member["id"], member["name"] or "-", _standing(member)) if member else ("-", "-", "-")),
        ", ".join(row["faults"]) or (f"({row['activity']})" if row["activity"] else ""),
    )


def _standing(member: Item) -> str:
    role = "leader" if member["is_leader"] else "learner" if member["is_learner"] else "voter"
    return role if member["healthy"] else f"{role}, {'unwell' if member['reachable'] else 'silent'}"


def _margins(rows: Sequence[Item]) -> Iterator[str]:
    if databases := [row["database"] for row in rows if row["database"] and row["database"]["quota"] > 0]:
        fullest = max(databases, key=lambda it: it["size"] / it["quota"])
        size, quota = (_warnings.in_megabytes(fullest[key]) for key in ("size", "quota"))
        yield f"Its fullest database has {size}, of a quota of {quota}."
    if dates := [(it["expires"], row["host"], it["file"]) for row in rows for it in row["certificates"]]:
        date, host, file = min(dates)
        yield f"The first certificate to expire is {file} of {host}, on {in_words(datetime.fromisoformat(date))}."


def _resilience(found: Mapping[str, Any]) -> str:
    if found["external_etcd"]:
        return f"The datastore is {found['datastore']}, and its members were not looked at."
    if found["has_quorum"] is None:
        return "No etcd member could be asked."
    if not found["has_quorum"]:
        return "etcd has no quorum, so its members are as a survivor last heard of them."
    count = found["failures_tolerated"]
    return f"etcd has quorum, and can take {count or 'no'} more failure{'' if count == 1 else 's'}."
