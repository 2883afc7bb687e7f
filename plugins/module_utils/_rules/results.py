"""What the steps return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Optional

from .attempt import Leaver, Seen

# The states of a host's journal.
OPEN, COMMITTING, COMMITTED, REVERTED, ABANDONED = "open", "committing", "committed", "reverted", "abandoned"
DONE = ", done"  # after a step's name, under the attempt's lease
ABSENT = "absent"  # There is no journal.
UNKNOWN = ""  # The host could not be looked at.

GUARD_LIFTED = "seal"  # as journals have that step


@dataclass(frozen=True)
class Done:
    changed: bool = True


# The two looks, from which `decide` gives its verdict. With their defaults, nothing is known.


@dataclass(frozen=True)
class HostView(Done):
    state: str = UNKNOWN
    is_live: bool = False  # The attempt's own run is still at work.
    intents: list[str] = field(default_factory=list)  # the steps that were started
    seen: Seen = field(default_factory=Seen)
    superseded: str = ""  # why the host is no longer the attempt's
    doubt: str = ""  # why that cannot be told
    use: str = ""  # what shows that someone has built on a bootstrap or a change
    is_past_return: bool = False  # What the host ran before would no longer start.
    used_token: str = ""  # the public half of the one that it has
    late: list[str] = field(default_factory=list)  # what the user's tasks have made after another run's revert
    logs: str = ""


@dataclass(frozen=True)
class ClusterView(Done):
    helper: str = ""  # the control plane through which it was looked at
    is_known: bool = False
    recorded: bool = False
    committed: bool = False
    superseded: str = ""  # why what is in the host's place is no longer the attempt's
    use: str = ""  # what shows that someone has built on the attempt
    has_left: bool = False  # It has committed, and has neither a Node nor a member any more.
    peer_url: str = ""  # Only while that is the attempt's own.
    member_id: str = ""
    volumes: dict[str, bool] = field(default_factory=dict)  # its Pods' hostPaths, and whether each is writable
    pod_ranges: list[str] = field(default_factory=list)
    leaver: Optional[Leaver] = None  # as a departure has committed it
    in_maintenance: bool = False  # The reboot or the user's tasks may have begun.


@dataclass(frozen=True)
class Watched(Done):
    is_live: bool = False
    is_over: bool = False  # It could not advance when the watch began.
    done_step: str = ""  # It has ended, and its run, if alive, goes straight on to the next.
    live_until: float = 0  # as the journal last had it. Each step changes it.


# Forward


@dataclass(frozen=True)
class Begun(Done):
    peer_url: str = ""


@dataclass(frozen=True)
class Claimed(Done):
    voters: int = 0


@dataclass(frozen=True)
class Invited(Done):
    token: str = field(default="", repr=False)


@dataclass(frozen=True)
class Added(Done):
    """Of etcd_member."""

    initial_cluster: str = ""


@dataclass(frozen=True)
class Unguarded(Done):
    taints: list[dict[str, str]] = field(default_factory=list)  # owed to the Node at the commit


@dataclass(frozen=True)
class Committed(Done):
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Checked(Done):
    lacks: list[str] = field(default_factory=list)  # what a fresh look misses of a host that has joined


@dataclass(frozen=True)
class Restored(Checked):
    never_undone: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class BackedUp(Done):
    path: str = ""
    first: str = ""  # that any try has taken for this point of no return


@dataclass(frozen=True)
class Drained(Done):
    pods: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Serving(Done):
    """As the host itself has seen it."""

    since: float = 0  # by its own clock, which is its kubelet's
    boot_id: str = ""


@dataclass(frozen=True)
class TakenOver(Done):
    superseded: str = ""


# Back


@dataclass(frozen=True)
class Restarted(Done):
    has_quorum: bool = False


@dataclass(frozen=True)
class FoundNode(Done):
    name: str = ""  # empty if the name is another's now
    uid: str = ""  # empty if there is no Node


@dataclass(frozen=True)
class Cleared(Done):
    residue: list[str] = field(default_factory=list)
    never_undone: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Released(Cleared):
    has_left_the_roster: bool = False  # the distribution's own list of its control planes
    was_on_the_roster: bool = False
    successor: str = ""  # in words, if another Node has taken the name
