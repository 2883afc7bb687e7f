"""The fault matrix of the changes to a running host: its steps, and the cells that the lab runs."""

from dataclasses import dataclass

from tests.support.matrix import FAILS, KILLED, POWER_CUT, REPLY_LOST

MAINTAIN, RENEW = "maintain", "renew_certificates"
_CLAIM, _RETURN = ("begin_change", "probe_change", "claim_change"), ("await_host", "await_return", "verify")
STEPS = {
    MAINTAIN: (
        *_CLAIM,
        "drain_host",
        "begin_maintenance",
        "maintenance",
        *_RETURN,
        "commit_maintenance",
        "close_change",
    ),
    RENEW: (*_CLAIM, "renew", "restart_renewed", *_RETURN, "commit_renewal", "close_change"),
}
RECONFIGURE, UPGRADE = "reconfigure", "upgrade"
_COMMIT = (*_RETURN, "commit_update", "close_change")
UPDATE_STEPS = {
    RECONFIGURE: (*_CLAIM, "step_down", "update_control_plane", "update_kubelet", *_COMMIT),
    UPGRADE: (
        *("back_up_first", *_CLAIM, "drain_host"),
        *("install_kubeadm", "update_control_plane", "step_down_for_install", "install_kubelet"),
        *("step_down_for_kubelet", "update_kubelet", *_COMMIT),
    ),
}
AROUND_UPDATES = ("examine_update", "prepare_update", "share_update")
_LOOK = ("watch_lease", "watch_host", "look_at_host", "look_at_cluster")
RECOVERY_STEPS = {
    MAINTAIN: (*_LOOK, "await_host", "await_return", "close_change"),
    RENEW: (*_LOOK, "put_back_certificates", "close_change"),
}
UPDATE_RECOVERY_STEPS = (*_LOOK, "put_back_update", "close_change")


@dataclass(frozen=True)
class Cell:
    playbook: str
    step: str
    fault: str
    ending: str  # after `recover` at the latest

    def __str__(self):
        return f"{self.playbook}-{self.step}-{self.fault}"


LAB_CELLS = (
    Cell(MAINTAIN, "drain_host", KILLED, "reverted"),
    Cell(MAINTAIN, "begin_maintenance", REPLY_LOST, "reverted"),
    Cell(MAINTAIN, "await_host", POWER_CUT, "reverted"),
    Cell(MAINTAIN, "commit_maintenance", KILLED, "committed"),
    Cell(RENEW, "claim_change", FAILS, "refused"),
    Cell(RENEW, "renew", POWER_CUT, "reverted"),
    Cell(RENEW, "restart_renewed", KILLED, "reverted"),
    Cell(RENEW, "commit_renewal", REPLY_LOST, "committed"),
    Cell(RENEW, "put_back_certificates", POWER_CUT, "reverted"),
)


UPDATE_CELLS = (
    Cell(RECONFIGURE, "update_control_plane", POWER_CUT, "reverted"),
    Cell(RECONFIGURE, "close_change", KILLED, "reverted"),
    Cell(UPGRADE, "install_kubelet", KILLED, "reverted"),
    Cell(UPGRADE, "update_kubelet", POWER_CUT, "reverted"),
    Cell(UPGRADE, "commit_update", POWER_CUT, "committed"),
)


def as_table():
    cells = (*LAB_CELLS, *UPDATE_CELLS)
    rows = [["Playbook", "Step", "Fault", "Ends, after `recover` at the latest"], ["---"] * 4]
    rows += [[f"`{it.playbook}`", f"`{it.step}`", it.fault.replace("_", " "), it.ending] for it in cells]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
