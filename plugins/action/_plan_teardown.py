"""Turn the survey into one turn for all the hosts of the cluster, unless the teardown is refused."""

from __future__ import annotations

from ..plugin_utils import _surveyed
from ..plugin_utils._plain import plain
from ..plugin_utils._repairs import _leavers
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._teardown import _plan, _recovery
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._plan import Plan, Turn


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, check_mode = plain(variables["__cleanjoin_run"]), self._task.check_mode
        left_out = map(_leavers.left_out, plain(variables["__cleanjoin_left_out"]["results"]))
        hosts, before = [*_surveyed.hosts(variables), *left_out], _outcomes.of_all(variables)
        plan = _plan.plan(hosts, run["confirm_teardown"], check_mode)

        # What has become of an earlier teardown, or in check mode would, says more than that it is in the way or over.
        earlier = {**_recovery.added_to(Plan(), hosts, run, check_mode).outcomes, **before}
        outcomes = {
            name: earlier[name] if name in earlier and earlier[name].attempt and name not in plan.cases else outcome
            for name, outcome in plan.outcomes.items()
        }
        for name, outcome in plan.outcomes.items():
            if outcome.fails and not outcomes[name].fails and not outcomes[name].planned:
                outcomes[name] = outcome.after(before.get(name))
        turns = [Turn("_teardown", "take_apart", plan.cases)] if plan.cases else []
        return self.result_of(Plan(turns, outcomes, before), hosts, variables)
