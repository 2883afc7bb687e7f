"""Which certificates each thing needs, and what to say of those that are not valid. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

Facts = Mapping[str, Any]

TO_SERVE = ("ca", "apiserver")
TO_ASK_ETCD = ("etcd-ca", "etcd-server", "etcd-healthcheck-client")
TO_BE_A_MEMBER = ("etcd-ca", "etcd-server", "etcd-peer")
TO_ASK_THE_CLUSTER = (*TO_SERVE, "client-ca", "admin.conf", "apiserver-etcd-client", *TO_ASK_ETCD, *TO_BE_A_MEMBER)
TO_BE_A_NODE = ("ca", "kubelet.conf")


def invalid(facts: Facts, needed: Collection[str]) -> list[Facts]:
    return [it for it in facts.get("certificates", ()) if it["name"] in needed and not it["is_valid"]]


def problems(certificates: Iterable[Facts]) -> str:
    return " ".join(dict.fromkeys(it["problem"] for it in certificates))


def remedies(certificates: Iterable[Facts]) -> str:
    return "; ".join(dict.fromkeys(it["remedy"] for it in certificates))


def cause(facts: Facts, needed: Collection[str]) -> str:
    """Empty if they are all valid."""
    found = invalid(facts, needed)
    return f"{problems(found)} To renew, on that host: {remedies(found)}." if found else ""
