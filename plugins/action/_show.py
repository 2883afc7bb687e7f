"""Print lines as they are. `debug` would quote them."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        Display().display(str(self._task.args["text"]))
        return {"changed": False}
