"""From the survey of the control planes, say who is to be looked at next, and what they are to be compared with."""

from __future__ import annotations

from ..module_utils._attempt.model import REPLACE
from ..plugin_utils import _surveyed
from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        operation, run = self._task.args["operation"], self._task.args["run"]
        hosts = _surveyed.control_planes(run, self._task.args["other_surveys"], variables["hostvars"])
        target = _surveyed.target(hosts)
        examines = operation in _surveyed.JOINING and not (operation == "bootstrap" and target)
        joiners = [host.name for host in hosts if examines and host.selected and host.facts.get("is_outside")]
        callers = [*_surveyed.helpers(hosts)["working"], *joiners]
        # What is to replace a control plane is compared with the cluster before that one leaves.
        successors = [it.name for it in hosts if operation == REPLACE and target and it.selected and it.facts]
        others = [it for it in (*run["hosts"], *run["bystanders"]) if it not in run["control_planes"]]
        # The first listener must last until every other host has been examined, perhaps five at a time.
        listen_for = 90 + 3 * len(joiners + others)
        return {
            "changed": False,
            "target": target,
            "examination": {"examine": examines, "target": target, "listen_for": listen_for},
            "hosts": joiners + successors + others,
            # For workers alone, one control plane stands for all.
            "callers": (callers if joiners else callers[:1]) if examines else [],
        }
