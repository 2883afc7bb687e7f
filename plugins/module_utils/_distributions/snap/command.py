"""The `k8s` command, and what snapd is doing for it."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from ..._errors import Failure, Pending
from ..._host import programs
from ..base import Entry
from . import paths

_CHANGING = ("bootstrap", "join-cluster", "remove-node")
_STATUS_TIMEOUT = 15


@dataclass(frozen=True)
class Status:
    entries: list[Entry]  # the members of microcluster
    datastore: str


def status() -> Status:
    try:
        output = _run("status", "--output-format=json", timeout=_STATUS_TIMEOUT)
        found = json.JSONDecoder().raw_decode(output, output.index("{"))[0]
        return Status([*map(_entry, found["members"])], found["datastore"]["type"])
    except Failure as failure:
        raise Pending(str(failure)) from failure
    except (ValueError, KeyError, TypeError) as error:
        raise Failure("`k8s status` lists no members, or no datastore.") from error


def kubernetes_version() -> str:
    """Of the installed snap, as `v1.35.3`. Empty if it does not say."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads(paths.BILL_OF_MATERIALS.read_text())["components"]["kubernetes"]["version"])
    return ""


def is_in_a_cluster() -> bool:
    try:
        programs.run(["k8s", "local-node-status"], _STATUS_TIMEOUT)
    except Failure as failure:
        if "is not part of a Kubernetes cluster" in str(failure):
            return False
        raise Pending(str(failure)) from failure
    return True


def issue_token(name: str, *, worker: bool, lifetime: int, timeout: int) -> str:
    """It serves that name, once. No command revokes it, and a control plane's unused one is handed out again."""
    options = (f"--expires-in={lifetime}s", *(["--worker"] if worker else []))
    return _run("get-join-token", name, *options, timeout=timeout).split()[-1]


def remove(name: str, timeout: int) -> None:
    """Whatever has that name: Node, etcd member and entry. It succeeds whether or not any of them has gone."""
    # Without --force it stops at the etcd member, which is gone already.
    _run("remove-node", name, "--force", timeout=timeout)


def is_changing() -> bool:
    commands = programs.running().values()
    return any(os.path.basename(argv[0]) == "k8s" and set(argv[1:2]).intersection(_CHANGING) for argv in commands)


def require_idle_snapd() -> None:
    """k8sd has snapd stop its services, and does not wait for that."""
    changes = ""
    with suppress(Failure):  # as when there has been no change
        changes = programs.run(["snap", "changes", "k8s"])
    if found := re.search(r"(?m)^(\d+) +(?:Do|Doing|Undo|Undoing) ", changes):
        raise Pending(f"snapd is at its change {found[1]}")


def _run(*arguments: str, timeout: int) -> str:
    return programs.run(["k8s", *arguments, f"--timeout={timeout}s"], timeout + _STATUS_TIMEOUT)


def _entry(member: dict[str, str]) -> Entry:
    url = urlsplit(f"//{member['address']}")
    return Entry(member["name"], url.hostname or "", url.port or 0, member.get("datastore-role") == "PENDING")
