"""Take one step of an attempt on its own host."""

from __future__ import annotations

from ..plugin_utils._action import Result, Variables
from ..plugin_utils._steps import StepAction


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        return self.take("host", self._task.args["step"], [self.own_call()], variables)[0]
