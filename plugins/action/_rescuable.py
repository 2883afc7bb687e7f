"""Run a module as usual, but show its progress, and make losing the host a failure that `rescue` sees."""

from __future__ import annotations

from ..plugin_utils._running._action import Action, Result, Variables
from ..plugin_utils._running._narration import narrated


class ActionModule(Action):
    _supports_async = True

    def perform(self, variables: Variables) -> Result:
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        with narrated(self._task, self._connection, variables["inventory_hostname"]):
            return self.run_module(variables, wrap_async=in_background)
