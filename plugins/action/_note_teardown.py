"""Work out how a teardown has ended for this host."""

from __future__ import annotations

from dataclasses import asdict, replace

from ..module_utils._rules.wire import parse
from ..plugin_utils._outcome import Outcome
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import ControllerAction, Result, Variables
from ..plugin_utils._teardown import _ending
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._progress import progress_of


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        name, plan = variables["inventory_hostname"], variables["__cleanjoin_plan"]
        if outcome := _ending.outcome_of(progress_of(variables), variables["__cleanjoin_run"]["operation"]):
            before = parse(Outcome, plain(plan["before"][name])) if name in plan["before"] else None
            outcome = replace(outcome.after(before), warnings=plain(plan["outcomes"][name]["warnings"]))
        return {"changed": False, "outcomes": _outcomes.with_noted(asdict(outcome) if outcome else {}, variables)}
