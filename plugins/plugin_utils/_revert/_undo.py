"""The rules of the one undo path: which undo is due. No I/O.

They read the results of the undos so far. One that failed or was skipped proves nothing, so whatever
depends on it is not due, and whatever does not goes ahead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ...module_utils._attempt import journal
from ...module_utils._attempt.model import BOOTSTRAP, Attempt
from .._outcome import SKIPPED, error_of

Result = Mapping[str, Any]

COMMIT, ABORT, OVERTAKEN, UNKNOWN = "commit", "abort", "overtaken", "unknown"

WATCHES = ("watch_lease", "watch_host", "watch_again")
_FORWARD = ("claim", "drain")  # A departure's own steps, which are no undos.
_MOST_PASSES = 3


@dataclass(frozen=True)
class Case:
    """An attempt to finish, and what was known of it beforehand."""

    attempt: Attempt
    name: str = ""  # of its host in this run's inventory, unless it is a stray
    is_stray: bool = False
    is_replaced: bool = False  # Its host's name now leads to another machine.
    keep: bool = False
    revisit: bool = False  # It is an earlier run's, so anything may have happened to its host since.
    recorded: bool = False  # The survey has seen its record in the cluster.
    was_recorded: bool = False  # It has had a record, so having none now means that it is over.
    may_be_live: bool = False
    out_of_reach: str = ""  # why its host is not even tried
    if_live: str = SKIPPED  # the outcome, should its run turn out to be alive
    leaver: Mapping[str, Any] = field(default_factory=dict)  # of a departure: as planned, or as committed

    @classmethod
    def from_task(cls, task: Mapping[str, Any]) -> Case:
        given = {each.name: task[each.name] for each in fields(cls) if each.name in task}
        return cls(**{**given, "attempt": Attempt(**task["attempt"])})


def chosen_helper(probes: Result) -> dict[str, str]:
    """The control plane that passed the probe, or why none did."""
    results = probes.get("results", [])
    name = next((result["item"] for result in results if result.get("usable")), "")
    reasons = "".join(f" {result['item']}: {error_of(result)}" for result in results if not result.get("skipped"))
    return {"name": name, "problem": "" if name else f"No control plane can act for the cluster.{reasons}"}


class Undo:
    def __init__(self, case: Case, results: Mapping[str, Result]) -> None:
        self.case = case
        # Those of a watch that was not due for this case are another's.
        self.results = {name: it for name, it in results.items() if case.may_be_live or name not in WATCHES}
        self._attempt = case.attempt

    def due(self) -> dict[str, bool]:
        case, joins, in_cluster = self.case, self._attempt.kind != BOOTSTRAP, self.done("abort")
        abort = self.verdict == ABORT
        stays = self.verdict in (COMMIT, OVERTAKEN)
        may_close = self.done("finish_commit") or not joins
        on_host = self.state in (journal.OPEN, journal.COMMITTING, journal.COMMITTED)
        # Until the host's journal is closed, only the record knows that there was a commit.
        is_retired = (case.is_stray or case.is_replaced) and self.saw("abort", "has_left")
        is_gone = (self.done("fence") and not on_host) or is_retired
        has_served = self.done("close") or self.verdict == OVERTAKEN or is_gone
        # With no Node there can still be a CSR or a Lease, if the attempt got as far as its record.
        had_name = self.saw("abort", "recorded") or self.saw("fence", "intents")
        has_node = self.saw("find_node", "uid") or (had_name and self.saw("find_node", "name"))
        needs_etcd = self.state == journal.OPEN and self._intended("start_etcd") and not self._intended("stop")
        # The snap's other members may need this host's k8sd for their quorum, until it has left them.
        in_snap = self._attempt.has_snap_member and (self._intended("hand_over") or not on_host)
        is_over = case.was_recorded and self.saw("watch_lease", "is_over")
        may_be_live = case.may_be_live and not is_over
        in_doubt = may_be_live and not self.saw("watch_lease", "live")
        return {
            "find_watcher": case.may_be_live and joins,
            "watch_lease": case.may_be_live and bool(self.helper["name"]),
            "watch_host": in_doubt and not case.out_of_reach,
            "watch_again": in_doubt and bool(self.helper["name"]) and not self.saw("watch_host", "live"),
            "fence": not case.out_of_reach and not self._was_seen_live,
            "find_helper": joins and self._wanted,
            "revive": needs_etcd and self._wanted and not self.overtaken and not self.helper["name"],
            "abort": self._wanted and bool(self.helper["name"]),
            "take_over": False,
            "finish_commit": stays and in_cluster,
            "close": self.verdict == COMMIT and on_host and may_close,
            "close_record": stays and joins and may_close and bool(has_served),
            "abandon": self.verdict == OVERTAKEN and on_host and (self.done("close_record") or not joins),
            "withdraw": abort and on_host and self._owns_member and self._intended("start_control_plane"),
            "remove_member": abort and self._owns_member,
            "stop": abort and on_host and self.etcd_may_stop,
            "revoke": abort and in_cluster,
            "find_node": abort and in_cluster and self.etcd_may_stop,
            "delete_node": abort and bool(has_node),
            "leave": abort and in_cluster and in_snap and self.etcd_may_stop and (self.done("stop") or not on_host),
            "release": abort and in_cluster,
            "restore": abort and self.done("stop") and (self.done("leave") or not in_snap),
            # No undos, but what they are told.
            "revisit": case.revisit,
            "lease_unknown": not self.done("watch_again"),
            "fence_unless_live": may_be_live,
            "abort_unless_live": may_be_live and self.state != journal.OPEN,
            "host_unseen": case.revisit and self.state != journal.OPEN,
            "was_handed_over": self.state == journal.OPEN and self._intended("hand_over"),
            "is_revoked": self.done("revoke"),
            "cluster_is_clean": not joins or (self.done("release") and not self.saw("release", "residue")),
        }

    def may_retry(self, passes: int) -> bool:
        """A second pass chooses another helper, and sees what has changed meanwhile. Revived quorum earns a third."""
        failed = any(result.get("failed") for name, result in self.results.items() if name not in _FORWARD)
        lacked_helper = self.due()["find_helper"] and not self.helper["name"]
        may_have_committed = self._intended("seal") and self.saw("abort", "recorded") is False
        is_unsettled = failed or lacked_helper or may_have_committed or self.saw("release", "residue")
        hopeful = self.saw("revive", "quorum") or (passes == 1 and is_unsettled)
        return bool(hopeful) and passes < _MOST_PASSES

    @property
    def state(self) -> str:
        """Of the host's journal. Empty if it was not seen."""
        return str(self.saw("fence", "state") or "")

    @property
    def is_live(self) -> bool:
        return self._was_seen_live or bool(self.saw("fence", "live"))

    @property
    def overtaken(self) -> str:
        return str(self.saw("fence", "overtaken") or "")

    @property
    def verdict(self) -> str:
        if not self._wanted:
            return UNKNOWN
        if self.state in (journal.COMMITTING, journal.COMMITTED) or self.saw("abort", "committed"):
            return COMMIT
        if self.overtaken or self.saw("abort", "overtaken"):
            return OVERTAKEN
        is_open = self.state == journal.OPEN
        if self._attempt.kind == BOOTSTRAP:
            return ABORT if is_open and not self.saw("fence", "doubt") else UNKNOWN
        # The commit is asked for only after the seal.
        return ABORT if self.done("abort") or (is_open and not self._intended("seal")) else UNKNOWN

    @property
    def etcd_may_stop(self) -> bool:
        """Only once its member is known to be gone: it may be a voter that quorum needs."""
        if not self._attempt.has_member or (self.state == journal.OPEN and not self._intended("start_etcd")):
            return True
        if self._owns_member:
            return self.done("remove_member")
        return self.done("abort") and not self.saw("abort", "member_id")

    @property
    def helper(self) -> dict[str, str]:
        return chosen_helper(self.results.get("find_helper", {}))

    @property
    def failures(self) -> list[str]:
        """Of the undos, in words."""
        failed = {
            name: it for name, it in self.results.items() if it.get("failed") and name not in (*WATCHES, *_FORWARD)
        }
        return [f"{name} failed: {error_of(result)}" for name, result in failed.items()]

    def done(self, name: str) -> bool:
        result = self.results.get(name)
        return result is not None and "changed" in result and not (result.get("skipped") or result.get("failed"))

    def saw(self, name: str, key: str) -> Any:
        return self.results[name].get(key) if self.done(name) else None

    @property
    def _was_seen_live(self) -> bool:
        return any(self.saw(name, "live") for name in WATCHES)

    @property
    def _wanted(self) -> bool:
        """The journal is written first and finished last, so without an open one only a late step has left anything."""
        if self.case.keep or self.is_live:
            return False
        if self.case.revisit:
            return self.case.recorded or self.state in (journal.OPEN, journal.COMMITTING, journal.COMMITTED)
        # Another run may have reverted the attempt while a step of this one was on its way.
        return self.state not in (journal.ABSENT, journal.ABANDONED)

    @property
    def _owns_member(self) -> bool:
        return bool(self.saw("abort", "peer_url"))

    def _intended(self, step: str) -> bool:
        return step in (self.saw("fence", "intents") or [])
