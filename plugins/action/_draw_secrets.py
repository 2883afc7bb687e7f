"""Draw an attempt's credentials. The task must have no_log."""

from __future__ import annotations

from ..plugin_utils import _secrets
from ..plugin_utils._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        settings = self.settings(variables)
        drawn = _secrets.draw(self._task.args["token_id"], self.documents(settings, variables), settings.snap_config)
        return {"changed": False, "text": drawn.to_text()}
