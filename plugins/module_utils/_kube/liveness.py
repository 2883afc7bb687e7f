"""Whether a kubelet still runs behind a Node.

Ready does not tell: a live Node without a network plugin is NotReady, and a dead one stays Ready until the node
controller notices, if one runs at all. What tells is the kubelet's own signs of life.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from .._errors import Failure
from .._waiting import Deadline
from .api import Api, Object
from .resources import LEASES, NODES

DEFAULT_LEASE_SECONDS = 40


@dataclass(frozen=True)
class Pulse:
    """When the kubelet last spoke, by its own clock."""

    renewed: datetime | None
    reported: datetime | None
    lease_seconds: int
    given_up: bool  # The node controller has found it silent.

    @classmethod
    def of(cls, node: Object, lease: Object | None) -> Pulse:
        conditions = node.get("status", {}).get("conditions") or []
        ready: Object = next((condition for condition in conditions if condition["type"] == "Ready"), {})
        given_up = ready.get("status") == "Unknown"
        spec = (lease or {}).get("spec", {})
        return cls(
            renewed=_time(spec.get("renewTime")),
            reported=None if given_up else _time(ready.get("lastHeartbeatTime")),
            lease_seconds=spec.get("leaseDurationSeconds") or DEFAULT_LEASE_SECONDS,
            given_up=given_up,
        )

    def sign_of_life(self, now: datetime, earlier: Pulse | None = None) -> str | None:
        """In words, why the kubelet must be running."""
        for deed, time, before in (
            ("renewed its Lease", self.renewed, (earlier or self).renewed),
            ("reported its status", self.reported, (earlier or self).reported),
        ):
            if time is None:
                continue
            age = (now - time).total_seconds()
            if abs(age) < self.lease_seconds:
                return f"its kubelet {deed} {max(0.0, age):.0f} s ago"
            if time != before:
                return f"its kubelet {deed} just now, by a clock that is {abs(age):.0f} s off"
        return None

    def has_moved_since(self, earlier: Pulse) -> bool:
        return self.renewed != earlier.renewed or self.reported not in (earlier.reported, None)

    @property
    def longest_silence(self) -> float:
        """Of a kubelet that runs. It renews four times in a Lease's duration."""
        return self.lease_seconds / 3

    @property
    def seconds_to_watch(self) -> float:
        """How long old times must stay unchanged to show a dead kubelet, and not a wrong clock.

        The node controller watches for changes just as we would.
        """
        return 0.0 if self.given_up or self.renewed is None else self.longest_silence


def is_alive(api: Api, node: Object) -> bool:
    """Judged by whether its times move, since a host that has just died has fresh ones."""
    name = node["metadata"]["name"]
    first = Pulse.of(node, api.get(f"{LEASES}/{name}"))
    deadline = Deadline(0 if first.given_up else first.longest_silence)
    while deadline.remaining:
        deadline.pause(1)
        if Pulse.of(api.get(f"{NODES}/{name}") or node, api.get(f"{LEASES}/{name}")).has_moved_since(first):
            return True
    return False


def _time(text: str | None) -> datetime | None:
    if not text:
        return None
    try:
        return datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        raise Failure(f"Cannot tell whether the Node is live: {text!r} is not a time.") from None
