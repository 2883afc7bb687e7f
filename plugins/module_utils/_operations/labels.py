"""Bring the Nodes of hosts that are in the cluster to their labels and taints, all in one call on a control plane.

It is no attempt and has no journal: each Node takes one write, which happens whole or not at all.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from .._errors import Failure, Pending
from .._kube import local
from .._kube.api import Api, Conflict, Declined, Object, unless_a_webhook_is_down
from .._kube.resources import NODES
from .._rules.labels import Change, Wanted, merged
from .._waiting import Deadline, wait_for


@dataclass(frozen=True)
class Request:
    wanted: dict[str, dict[str, Any]]  # by the Node's UID, since another machine may have taken its name
    timeout: int


@dataclass
class Report:
    """Of one Node."""

    changes: list[Change] = field(default_factory=list)  # that were made or, with an error, may have been
    error: str = ""
    is_open: bool = True  # It has been neither seen as it should be, nor refused. Another control plane may try.


def take(request: Request, *, only_look: bool) -> dict[str, Any]:
    api = local.connect_local()
    reports = {uid: Report() for uid in request.wanted}
    deadline = Deadline(request.timeout)

    def look_and_write() -> None:
        """A write counts only once the next look has seen it."""
        still_open = {uid: it for uid, it in reports.items() if it.is_open}
        found = {it["metadata"]["uid"]: it for it in api.each(NODES) if it["metadata"]["uid"] in still_open}
        for uid, report in still_open.items():
            if uid not in found:
                report.error, report.is_open = "Its Node has been deleted meanwhile.", False
                continue
            node, changes = merged(found[uid], Wanted(**request.wanted[uid]))
            if only_look or not changes:
                report.changes, report.error, report.is_open = report.changes or changes, "", False
            elif deadline.remaining:
                _write(api, node, changes, report, deadline)
        if any(it.is_open for it in reports.values()):
            raise Pending("some are not yet as they should be")

    try:
        wait_for("the Nodes' labels and taints", look_and_write, deadline)
    except Failure as failure:
        for report in (it for it in reports.values() if it.is_open):
            report.error = f"{str(failure).rstrip('.')}. {report.error}".strip()
    return {"nodes": {uid: asdict(it) for uid, it in reports.items()}}


def _write(api: Api, node: Object, changes: list[Change], report: Report, deadline: Deadline) -> None:
    """The Node's UID and resourceVersion are in it, so what another has written meanwhile makes it a conflict."""
    name, body = node["metadata"]["name"], {"apiVersion": "v1", "kind": "Node", **node}
    try:
        unless_a_webhook_is_down(lambda: api.replace(f"{NODES}/{name}", body))
    except Conflict:
        return
    except Declined as declined:
        report.error = str(declined)
        return
    except Pending as unknown:
        report.error = str(unknown)
    except Failure as refusal:
        report.error, report.is_open = str(refusal), False
        return
    else:
        if report.changes:
            report.error = f"Something else, such as a webhook or a controller, sets Node {name} back."
        else:
            deadline.note_progress()
    report.changes = [*dict.fromkeys([*report.changes, *changes])]
