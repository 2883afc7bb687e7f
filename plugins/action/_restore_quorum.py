"""Restore quorum on the survivor, with what the survey has seen elsewhere, and put the result into words."""

from __future__ import annotations

from ..module_utils._rules.attempt import REPLACE, new_id
from ..plugin_utils import _surveyed
from ..plugin_utils._outcome import COMMITTED, NEEDS_OPERATOR, REFUSED, UNCHANGED, Outcome, error_of, playbook_command
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Action, Result, Variables
from ..plugin_utils._surveyed import Host
from ..plugin_utils._turns._plan import Plan, as_variable


class ActionModule(Action):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        result = super().run(tmp, task_vars)
        run, outcome = (task_vars or {})["__cleanjoin_run"], self._outcome_of(result)
        plan = Plan(outcomes=dict.fromkeys(run["hosts"], outcome))
        working = run["hosts"] if outcome.outcome == COMMITTED else []
        ended: Result = plain({**as_variable(plan, run), "changed": bool(result.get("changed")), "working": working})
        return ended

    def perform(self, variables: Variables) -> Result:
        hosts = _surveyed.hosts(variables)
        survivor = next((host for host in hosts if host.selected), None)
        if not survivor:  # It is in another batch.
            return {"failed": True, "refused": True}
        if why := _against(survivor, hosts):
            return {"failed": True, "refused": True, "msg": why}
        others = (host for host in hosts if host is not survivor and host.facts.get("etcd_data"))
        options = {
            "id": new_id(),
            "held_elsewhere": {host.facts["etcd_data"]["member_id"]: host.name for host in others},
            "timeout": survivor.settings["step_timeout"],
        }
        return self.run_module(variables, options=options)

    def _outcome_of(self, result: Result) -> Outcome:
        if result.get("refused"):
            return Outcome(REFUSED, error_of(result))
        if result.get("failed"):
            steps = [
                "The flag is in no file. Start the kubelet if it is stopped, and look with audit.",
                "If there is still no quorum, run this again. Any copy of the data is in /var/lib/cleanjoin.",
            ]
            return Outcome(NEEDS_OPERATOR, error_of(result), next_steps=steps)
        dropped = ", ".join(f"{member['id']} ({member['name'] or 'unnamed'})" for member in result["dropped"])
        if self._task.check_mode:
            return Outcome(UNCHANGED, planned=f"stop etcd, copy its data, and start it without the members {dropped}")
        return Outcome(
            COMMITTED,
            summary="etcd has quorum, with this host as its only member",
            done=[f"copied the data to {result['copy']}", f"dropped the etcd members {dropped}"],
            next_steps=[
                "Never start the lost hosts from their old disks: together they could form a second cluster.",
                f"Their Nodes are left. Run remove for each, or: {playbook_command(REPLACE, cleanjoin_hosts='HOSTS')}",
            ],
        )


def _against(survivor: Host, hosts: list[Host]) -> str:
    """What only the other hosts can tell."""
    if survivor.problem:
        return survivor.problem
    if survivor.traits.against_restoring_quorum:
        return survivor.traits.against_restoring_quorum
    cluster_id = (survivor.facts["etcd_data"] or {}).get("cluster_id")
    for host in hosts:
        etcd = host.facts.get("etcd")
        if etcd and etcd["has_quorum"] and etcd["cluster_id"] == cluster_id:
            return f"etcd has quorum, as {host.name} sees it, so there is nothing to restore. Look with audit."
        if host.problem and not host.is_lost:
            return f"{host.name} answers, and may still have a voter's data, but cannot be looked at: {host.problem}"
    return ""
