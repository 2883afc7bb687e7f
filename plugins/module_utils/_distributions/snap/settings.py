"""What we read of a host's part of cleanjoin_snap_config. As for the snap, an empty value is the default."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._rules.attempt import ETCD, Secrets, Target


@dataclass(frozen=True, repr=False)
class Settings:
    given: Mapping[str, Any]

    @classmethod
    def of(cls, kind: str, secrets: Secrets) -> Settings:
        return cls(secrets.snap_config.get(kind, {}))

    @property
    def containerd_base(self) -> str:
        return str(self.given.get("containerd-base-dir") or "")

    def datastore(self, target: Target | None) -> str:
        return target.datastore if target else str(self.given.get("datastore-type") or ETCD)

    def port(self, key: str, default: int) -> int:
        return int(self.given.get(key) or default)

    def argument(self, service: str, name: str) -> str:
        value = (self.given.get(f"extra-node-{service}-args") or {}).get(name)
        return "" if value is None else str(value)
