"""Run a step of an attempt, and say what it waits for while it waits."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._action import Action, Result, Variables


class ActionModule(Action):
    def perform(self, variables: Variables) -> Result:
        result: Result = self._execute_module(task_vars=variables)
        if "announcement" in result:
            Display().display(f"{self._task.args['attempt']['host']}: {result['announcement']}")
            result = self._execute_module(module_args={**self._task.args, "announced": True}, task_vars=variables)
        return result
