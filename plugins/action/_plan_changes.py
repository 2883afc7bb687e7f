"""Turn the survey into a turn for each host that is to take a change, and an outcome for each that is not."""

from __future__ import annotations

from ..module_utils._rules.attempt import MAINTAIN
from ..plugin_utils import _surveyed
from ..plugin_utils._changing import _maintenance, _plan, _renewals
from ..plugin_utils._repairs import _lineup
from ..plugin_utils._revert import _turns as recovery
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._plan import Plan


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, check_mode, hosts = variables["__cleanjoin_run"], self._task.check_mode, _surveyed.hosts(variables)
        lineup, before = _lineup.line_up(hosts), _outcomes.of_all(variables)
        earlier = [*map(str, variables["__cleanjoin_plan"].get("changed_first", ()))]
        changes = _maintenance.plan(lineup) if run["operation"] == MAINTAIN else _renewals.plan(lineup, earlier)
        if any(before[name].fails for name in earlier):
            changes = changes.stopped()
        known = {**recovery.plan(hosts, run, check_mode, forks=1).outcomes, **before}
        outcomes = _plan.outcomes_until_then(changes, known)
        tasks = "foresee" if check_mode else "maintain" if run["operation"] == MAINTAIN else "renew"
        plan = Plan(changes.turns(tasks, hosts, 1 if check_mode else run["batch_size"]), outcomes, before)
        return {**self.result_of(plan, hosts, variables), "changed_first": [*changes.cases]}
