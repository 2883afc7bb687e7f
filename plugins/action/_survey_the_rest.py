"""Look at a worker, or once more at a control plane that would join, and compare it with the cluster."""

from __future__ import annotations

from ..module_utils._rules.attempt import REPLACE, Target
from ..module_utils._survey.look import Look
from ..plugin_utils import _surveyed
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._survey import SurveyAction


class ActionModule(SurveyAction):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        """Every host that runs the role comes by here, which tells the report for whom to wait."""
        variables = task_vars or {}
        look = self._look_for(variables)
        self.look = look or self.look
        result = super().run(tmp, variables) if look else {"changed": False, "skipped": True}
        return {**result, "run": variables["__cleanjoin_run"]["id"]}

    def _look_for(self, variables: Variables) -> Look | None:
        run, name = variables["__cleanjoin_run"], variables["inventory_hostname"]
        if name not in run["hosts"] and name not in run["bystanders"]:
            return None
        control_planes = _surveyed.control_planes(variables, with_nodes=False)
        target, operation = _surveyed.target(control_planes), run["operation"]
        examines = operation in _surveyed.JOINING and not (operation == "bootstrap" and target)
        own = next((host for host in control_planes if host.name == name), None)
        # What is to replace a control plane is compared with the cluster before that one leaves.
        if own and not (own.facts.get("is_outside") if examines else operation == REPLACE and target and own.facts):
            return None
        # The first listener must last until every other host has been examined, perhaps five at a time.
        # A worker that really joins needs none: its kubelet is called at the commit.
        listen_for = 90 + 3 * len(run["batch"]) if own or self._task.check_mode else 0
        return Look(target=Target(**target) if target else None, examine=examines, listen_for=listen_for)
