"""Work out a host's outcome from what the control planes have reported of its Node's labels and taints."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._rules.wire import parse
from ..plugin_utils._joining import _labels
from ..plugin_utils._outcome import COMMITTED, Outcome
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import ControllerAction, Result, Variables
from ..plugin_utils._turns import _outcomes


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        host = variables["inventory_hostname"]
        so_far = parse(Outcome, plain(variables["__cleanjoin_plan"]["outcomes"][host]))
        tries = [plain(it["reports"][host]) for it in variables["__cleanjoin_set_labels"]["results"] if "reports" in it]
        outcome = _labels.outcome_of(so_far, tries, self._task.check_mode)
        is_change = outcome.outcome == COMMITTED and outcome != so_far
        return {"changed": is_change, "outcomes": _outcomes.with_noted(asdict(outcome), variables)}
