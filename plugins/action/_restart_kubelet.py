"""Restart a worker's kubelet once the API serves other data, so that it drops what it has seen. Its Pods go on."""

from __future__ import annotations

from dataclasses import asdict

from ..plugin_utils._outcome import COMMITTED, RESIDUE, SKIPPED, Outcome, error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import ModuleAction
from ..plugin_utils._turns._progress import variables_of


class ActionModule(ModuleAction):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        result = super().run(tmp, task_vars)
        if result.get("skipped") or not (result.get("failed") or result.get("changed")):
            return result
        outcome = Outcome(COMMITTED, summary="its kubelet is restarted, and runs the Pods that the cluster now has")
        if result.get("failed"):
            steps = ["Unless it has rebooted since the restore, run on it: systemctl restart kubelet"]
            left = ["its kubelet, which may still have its view from before"]
            outcome = Outcome(
                SKIPPED if result.get("host_lost") else RESIDUE, error_of(result), left=left, next_steps=steps
            )
        ended: Result = plain({"changed": not result.get("failed"), "outcome": asdict(outcome)})
        return ended

    def perform(self, variables: Variables) -> Result:
        run, host = variables["__cleanjoin_run"], variables["inventory_hostname"]
        noted = (variables_of(name, variables).get("__cleanjoin_noted", {}) for name in run["control_planes"])
        is_worker = host in run["hosts"] and host not in run["control_planes"]
        if not (is_worker and any(it.get("has_shown_other_data") for it in noted)):
            return {"changed": False, "skipped": True}
        return self.ask("restart_kubelet", {}, variables)
