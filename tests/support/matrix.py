"""The fault matrix: its steps and faults, and the cells that the lab runs. The model runs them all."""

from dataclasses import dataclass

FAILS, REPLY_LOST, KILLED, POWER_CUT, HELPER_LOST = FAULTS = (
    "fails",
    "reply_lost",
    "killed",
    "power_cut",
    "helper_lost",
)

_CLAIM = ("begin", "probe", "claim")
AROUND_VERIFY = ("await_node", "verify", "lift_guard")  # The first two are steps only with verify tasks.
_COMMIT = (*AROUND_VERIFY, "commit", "close", "close_record")
_ETCD = ("write_certificates", "add", "start_etcd", "promote", "start_control_plane")
STEPS = {
    "bootstrap": ("begin", "require_no_rival", "found", "verify", "lift_guard", "close"),
    "control_plane": (*_CLAIM, *_ETCD, *_COMMIT),
    "worker": (*_CLAIM, "join_worker", *_COMMIT),
    # Of these three, only the steps that are particular to them. The model takes them through the others too.
    "workers": ("probe", "claim", "await_node", "commit", "close_record"),
    "join_tasks": ("hand_over", "join", "take_back"),
    "departure": ("claim_leaver", "drain", "commit_departure", "take_over"),
    "in_use": ("spare", "commit_in_use", "drain_again"),
    "revert": (
        *(
            "watch_lease",
            "watch_host",
            "watch_lease_again",
            "look_at_host",
            "restart_etcd",
            "look_at_cluster",
            "finish_commit",
            "abandon",
        ),
        *("stop_api_server", "remove", "stop", "revoke", "find_node", "delete_node", "release", "restore"),
    ),
}
RESTORE_STEPS = (
    *("unpack_backup", "begin_restore", "prepare_data", "stop_control_plane", "start_restored", "await_restored"),
    *("verify", "ready", "watch_restore", "look_at_restore", "keep_restored", "close_restore"),
    *("stop_restored", "put_back", "await_earlier"),
)
TEARDOWN_STEPS = (
    *("begin_teardown", "enter_teardown", "commit_teardown", "watch_teardown", "look_at_teardown"),
    *("call_off_teardown", "stop_workloads", "stop_host", "clean_host"),
)


@dataclass(frozen=True)
class Cell:
    kind: str
    step: str
    fault: str
    outcome: str | None  # of the run that meets the fault. A killed run has none.
    commits: bool = False  # in the end
    size: int = 1  # of the cluster
    in_ci: bool = False

    @property
    def is_in_revert(self):
        return self.step in STEPS["revert"]

    @property
    def ending(self):
        """After `recover` at the latest."""
        return "committed" if self.commits else "reverted"

    def __str__(self):
        return f"{self.kind}-{self.step}-{self.fault}-{self.size}"


def _control_plane(*arguments, **options):
    return Cell("control_plane", *arguments, **options)


def _worker(*arguments, **options):
    return Cell("worker", *arguments, **options)


def _bootstrap(*arguments, **options):
    return Cell("bootstrap", *arguments, size=0, **options)


LAB_CELLS = (
    _control_plane("add", FAILS, "reverted"),
    _control_plane("add", REPLY_LOST, "reverted"),
    _control_plane("add", KILLED, None, in_ci=True),
    _control_plane("add", POWER_CUT, "residue"),
    _control_plane("add", HELPER_LOST, "reverted", size=3),
    _control_plane("promote", FAILS, "reverted"),
    _control_plane("promote", REPLY_LOST, "reverted"),
    _control_plane("promote", KILLED, None),
    _control_plane("promote", POWER_CUT, "needs_operator", in_ci=True),
    _control_plane("promote", HELPER_LOST, "reverted", size=3),
    _control_plane("commit", FAILS, "reverted"),
    _control_plane("commit", REPLY_LOST, "committed", commits=True),
    _control_plane("commit", KILLED, None, commits=True),
    _control_plane("commit", POWER_CUT, "needs_operator", commits=True),
    _control_plane("commit", HELPER_LOST, "committed", commits=True, size=3),
    _control_plane("remove", FAILS, "reverted"),
    _control_plane("remove", REPLY_LOST, "reverted"),
    _control_plane("remove", KILLED, None),
    _control_plane("remove", POWER_CUT, "residue"),
    _control_plane("remove", HELPER_LOST, "reverted", size=3),
    _control_plane("begin", REPLY_LOST, "reverted"),
    _control_plane("probe", FAILS, "reverted"),
    _control_plane("claim", REPLY_LOST, "reverted"),
    _control_plane("write_certificates", REPLY_LOST, "reverted"),
    _control_plane("start_etcd", POWER_CUT, "residue"),
    _control_plane("start_control_plane", KILLED, None),
    _control_plane("await_node", FAILS, "reverted"),
    _control_plane("verify", POWER_CUT, "residue", size=3),
    _control_plane("lift_guard", REPLY_LOST, "reverted"),
    _control_plane("close", FAILS, "committed", commits=True),
    _control_plane("close_record", REPLY_LOST, "committed", commits=True),
    _control_plane("restart_etcd", REPLY_LOST, "reverted"),
    _control_plane("stop_api_server", FAILS, "reverted"),
    _worker("begin", POWER_CUT, "residue"),
    _worker("probe", REPLY_LOST, "reverted"),
    _worker("claim", KILLED, None),
    _worker("join_worker", REPLY_LOST, "reverted"),
    _worker("await_node", HELPER_LOST, "reverted", size=3),
    _worker("verify", POWER_CUT, "residue"),
    _worker("lift_guard", FAILS, "reverted"),
    _worker("commit", KILLED, None, commits=True),
    _worker("close", POWER_CUT, "residue", commits=True),
    _worker("close_record", FAILS, "committed", commits=True),
    _worker("watch_host", REPLY_LOST, "reverted"),
    _worker("watch_lease", REPLY_LOST, "reverted"),
    _worker("watch_lease_again", REPLY_LOST, "reverted"),
    _worker("look_at_host", REPLY_LOST, "reverted"),
    _worker("look_at_cluster", KILLED, None),
    _worker("finish_commit", FAILS, "committed", commits=True),
    _worker("stop", POWER_CUT, "residue"),
    _worker("revoke", FAILS, "reverted"),
    _worker("find_node", REPLY_LOST, "reverted"),
    _worker("delete_node", KILLED, None),
    _worker("release", REPLY_LOST, "reverted"),
    _worker("restore", REPLY_LOST, "reverted"),
    Cell("workers", "probe", FAILS, "reverted"),
    Cell("workers", "claim", REPLY_LOST, "reverted"),
    Cell("workers", "await_node", FAILS, "reverted"),
    Cell("workers", "commit", KILLED, None, commits=True),
    Cell("workers", "close_record", REPLY_LOST, "committed", commits=True),
    Cell("join_tasks", "hand_over", REPLY_LOST, "reverted"),
    Cell("join_tasks", "take_back", FAILS, "reverted"),
    Cell("departure", "claim_leaver", REPLY_LOST, "refused", size=2),
    Cell("departure", "drain", REPLY_LOST, "reverted", size=2),
    Cell("departure", "commit_departure", KILLED, None, commits=True, size=2),
    Cell("departure", "take_over", REPLY_LOST, "committed", commits=True, size=2),
    _bootstrap("begin", FAILS, "refused"),
    _bootstrap("require_no_rival", REPLY_LOST, "reverted"),
    _bootstrap("found", KILLED, None),
    _bootstrap("verify", POWER_CUT, "needs_operator"),
    _bootstrap("lift_guard", FAILS, "reverted"),
    _bootstrap("close", REPLY_LOST, "committed", commits=True),
)


@dataclass(frozen=True)
class RestoreCell:
    step: str
    fault: str
    ending: str  # after `recover` at the latest
    choice: str = ""  # for which that must ask first
    is_blank: bool = False

    def __str__(self):
        return f"{self.step}-{self.fault}"


RESTORE_CELLS = (
    RestoreCell("prepare_data", KILLED, "reverted"),
    RestoreCell("stop_control_plane", KILLED, "reverted"),
    RestoreCell("start_restored", POWER_CUT, "reverted"),
    RestoreCell("await_restored", KILLED, "committed", choice="commit"),
    RestoreCell("ready", REPLY_LOST, "committed"),
    RestoreCell("keep_restored", POWER_CUT, "committed"),
    RestoreCell("stop_restored", POWER_CUT, "reverted"),
    RestoreCell("await_restored", FAILS, "reverted", is_blank=True),
    RestoreCell("start_restored", POWER_CUT, "committed", choice="commit", is_blank=True),
)


# On the lab: the step, the fault, and how it ends after `recover` at the latest. A killed job's step runs on.
TEARDOWN_CELLS = (
    ("enter_teardown", FAILS, "reverted"),
    ("enter_teardown", KILLED, "reverted"),
    ("commit_teardown", KILLED, "committed"),
    ("commit_teardown", POWER_CUT, "committed"),
    ("stop_workloads", KILLED, "committed"),
    ("stop_host", POWER_CUT, "committed"),
)


def teardowns_as_table():
    rows = [["Step", "Fault", "Ends, after `recover` at the latest"], ["---"] * 3]
    rows += [[f"`{step}`", fault.replace("_", " "), ending] for step, fault, ending in TEARDOWN_CELLS]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def restores_as_table():
    rows = [["Step", "Fault", "Hosts", "Ends, after `recover` at the latest"], ["---"] * 4]
    for it in RESTORE_CELLS:
        ending = it.ending + (it.choice and f", with `cleanjoin_in_use={it.choice}`")
        rows.append([f"`{it.step}`", it.fault.replace("_", " "), "1, blank" if it.is_blank else "2", ending])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def as_table():
    """As the manual shows it."""

    def entry(group, step, fault):
        for cell in LAB_CELLS:
            if (cell.step, cell.fault) == (step, fault) and group in ("revert", cell.kind):
                outcome = cell.outcome or cell.ending
                marks = {2: "²", 3: "³"}.get(cell.size, "") + "ʷ" * (group == "revert" and cell.kind == "worker")
                return (f"**{outcome}**" if cell.in_ci else outcome) + marks
        return "·"

    rows = [
        ["", "Step", "It fails", "Reply lost", "Controller killed", "Joiner's power cut", "Helper lost"],
        ["---"] * 7,
    ]
    for group, steps in STEPS.items():
        for step in steps:
            title = group.replace("_", " ").capitalize() if step == steps[0] else ""
            rows.append([title, f"`{step}`", *(entry(group, step, fault) for fault in FAULTS)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
