"""Give each unfinished attempt that the survey has found its turn."""

from __future__ import annotations

from dataclasses import replace

from ..plugin_utils import _surveyed
from ..plugin_utils._revert import _turns
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, hosts = variables["__cleanjoin_run"], _surveyed.hosts(variables)
        plan = _turns.plan(hosts, run, self._task.check_mode, variables["ansible_forks"])
        if run["operation"] not in _turns.OPERATIONS:  # Of the other hosts, the run's own plan will speak.
            names = (case.name for turn in plan.turns for case in turn.cases.values())
            plan = replace(plan, outcomes={name: plan.outcomes[name] for name in names})
        return self.result_of(plan, hosts, variables)
