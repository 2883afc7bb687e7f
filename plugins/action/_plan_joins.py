"""Decide who founds the cluster, or who joins it."""

from __future__ import annotations

from ..plugin_utils import _surveyed
from ..plugin_utils._joining import _turns
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        hosts = _surveyed.with_calls(_surveyed.hosts(variables), variables)
        plan = _turns.plan(self._task.args["operation"], hosts, variables, self._task.check_mode)
        return self.result_of(plan, hosts, variables)
