"""Fail a host whose outcome asks for it, with its first error. The run's first host answers for what has no host."""

from __future__ import annotations

from ..plugin_utils._running._action import ControllerAction, Result, Variables
from ..plugin_utils._turns import _outcomes


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        host, run = variables["inventory_hostname"], variables["__cleanjoin_run"]
        outcomes = _outcomes.in_this_role([host], variables) if host in run["hosts"] else {}
        if run["hosts"][:1] == [host]:
            outcomes |= {
                name: it for name, it in _outcomes.of_all(variables).items() if name not in variables["groups"]["all"]
            }
        for name, outcome in outcomes.items():
            if outcome.fails:
                error = f"{outcome.cause} [{outcome.headline()}]".strip()
                return {"failed": True, "msg": error if name == host else f"{name}: {error}"}
        return {"changed": False}
