"""Run a module as usual, except that losing the host is a failure that `rescue` sees."""

from __future__ import annotations

from ..plugin_utils._action import Action, Result, Variables


class ActionModule(Action):
    _supports_async = True

    def perform(self, variables: Variables) -> Result:
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        result: Result = self._execute_module(task_vars=variables, wrap_async=in_background)
        return result
