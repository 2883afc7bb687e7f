"""The rules of the one undo path: which undo is due. No I/O.

They read the results of the undos so far. One that failed or was skipped proves nothing, so whatever
depends on it is not due, and whatever does not goes ahead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from ...module_utils._attempt import journal, model
from ...module_utils._attempt.model import BOOTSTRAP, Attempt, Seen
from .._outcome import SKIPPED, error_of

Result = Mapping[str, Any]

COMMIT, ABORT, OVERTAKEN, IN_USE, UNKNOWN = "commit", "abort", "overtaken", "in use", "unknown"

WATCHES = ("watch_lease", "watch_host", "watch_again")
_FORWARD = ("begin", "claim", "drain")  # These are no undos.
_AS_ASKED = ("drain_again", "commit_in_use")  # What fails these would only fail them again.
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
    if_in_use: str = model.REFUSE  # as cleanjoin_in_use says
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

    def due(self) -> dict[str, Any]:
        case, joins, in_cluster = self.case, self._attempt.kind != BOOTSTRAP, self.done("abort")
        abort = self.verdict == ABORT
        stays = self.verdict in (COMMIT, OVERTAKEN)
        is_spared = self.verdict == OVERTAKEN or (self._wanted and bool(self.use))
        wants_commit = case.if_in_use == model.COMMIT
        may_close = self.done("finish_commit") or not joins
        on_host = self.state in (journal.OPEN, journal.COMMITTING, journal.COMMITTED)
        # Until the host's journal is closed, only the record knows that there was a commit.
        is_retired = (case.is_stray or case.is_replaced) and self.saw("abort", "has_left")
        is_gone = self.state in (journal.REVERTED, journal.ABANDONED) or is_retired
        # Without a journal, only the record leads a later run to the kubelet's guard.
        is_let_go = self.verdict == OVERTAKEN and (self.done("spare") or not self.state)
        has_served = self.done("close") or is_let_go or is_gone
        may_have_marks = on_host or self.state == journal.ABSENT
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
            **dict.fromkeys(("take_over", "drain_again"), False),
            "spare": is_spared and may_have_marks,
            "commit_in_use": bool(self.use) and in_cluster and self._may_commit_in_use,
            "finish_commit": stays and in_cluster,
            "close": self.verdict == COMMIT and may_have_marks and may_close,
            "close_record": stays and joins and may_close and bool(has_served),
            "abandon": is_let_go and on_host and (self.done("close_record") or not joins),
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
            "if_in_use": case.if_in_use,
            "host": asdict(self._seen),
            # Another run may have committed and closed the attempt since the fence, and `stop` then fails.
            "stopped_host": asdict(replace(self._seen, has_acted=self._seen.has_acted and self.done("stop"))),
            "has_joined": bool(self.saw("close", "has_joined") or (wants_commit and self.saw("spare", "has_joined"))),
            "is_in_use": bool(self.use),
            "is_revoked": self.done("revoke"),
            "keeps_record": False,
            "cluster_is_clean": not joins or (self.done("release") and not self.saw("release", "residue")),
        }

    def may_retry(self, passes: int) -> bool:
        """A second pass chooses another helper, and sees what has changed meanwhile. Revived quorum earns a third."""
        undos = (result for name, result in self.results.items() if name not in (*_FORWARD, *_AS_ASKED))
        failed = any(result.get("failed") for result in undos)
        lacked_helper = self.due()["find_helper"] and not self.helper["name"]
        may_have_committed = (self._intended("seal") or self.use) and self.saw("abort", "recorded") is False
        is_unsettled = failed or lacked_helper or may_have_committed or self.saw("release", "residue")
        hopeful = self.saw("revive", "quorum") or (passes == 1 and is_unsettled)
        return bool(hopeful) and passes < _MOST_PASSES

    @property
    def state(self) -> str:
        """Of the host's journal. Empty if it was not seen."""
        return str(self.saw("fence", "state") or "")

    @property
    def has_begun(self) -> bool:
        """The journal is written first, but someone may have deleted it."""
        return self.state != journal.ABSENT or self.case.recorded or self.saw("begin", "attempt_id") == self._attempt.id

    @property
    def is_live(self) -> bool:
        return self._was_seen_live or bool(self.saw("fence", "live"))

    @property
    def overtaken(self) -> str:
        return str(self.saw("fence", "overtaken") or "")

    @property
    def use(self) -> str:
        """What shows that someone has built on the attempt."""
        return str(self.saw("fence", "use") or self.saw("abort", "use") or "")

    @property
    def verdict(self) -> str:
        if not self._wanted:
            return UNKNOWN
        if self.state in (journal.COMMITTING, journal.COMMITTED) or self.saw("abort", "committed"):
            return COMMIT
        if self.overtaken or self.saw("abort", "overtaken"):
            return OVERTAKEN
        is_open, is_bootstrap = self.state == journal.OPEN, self._attempt.kind == BOOTSTRAP
        if self.use:
            is_committed = self._may_commit_in_use if is_bootstrap else self.done("commit_in_use")
            return COMMIT if is_committed else IN_USE
        if is_bootstrap:
            return ABORT if is_open and not self.saw("fence", "doubt") else UNKNOWN
        if self.helper["name"] == self.case.name:  # A host cannot take itself out.
            return UNKNOWN
        # Only the cluster knows of a commit, which is asked for only after the seal, and of the Node's workloads.
        seen = self._seen
        may_be_in_use = seen.is_unattended and seen.has_acted and not seen.is_stopped
        needs_the_cluster = self._intended("seal") or (may_be_in_use and self.case.if_in_use != model.REVERT)
        return ABORT if self.done("abort") or (is_open and not needs_the_cluster) else UNKNOWN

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
        if self.case.keep or self.is_live:
            return False
        if self.case.revisit:
            return self.case.recorded or self.state in (journal.OPEN, journal.COMMITTING, journal.COMMITTED)
        # Another run may have reverted the attempt while a step of this one was on its way.
        return self.has_begun and self.state != journal.ABANDONED

    @property
    def _seen(self) -> Seen:
        is_open = self.state == journal.OPEN
        return replace(
            Seen(**self.saw("fence", "seen") or {}),
            revisit=self.case.revisit,
            is_set_up_anew=bool(self.saw("fence", "overtaken")),
            is_unseen=self.case.revisit and not is_open,
            has_acted=is_open and bool(self.saw("fence", "intents")),
        )

    @property
    def _may_commit_in_use(self) -> bool:
        return self.case.if_in_use == model.COMMIT and bool(self.saw("spare", "has_joined") or not self.state)

    @property
    def _owns_member(self) -> bool:
        return bool(self.saw("abort", "peer_url"))

    def _intended(self, step: str) -> bool:
        return step in (self.saw("fence", "intents") or [])
