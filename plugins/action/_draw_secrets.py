"""Draw an attempt's credentials. The task must have no_log."""

from __future__ import annotations

from ..plugin_utils import _secrets
from ..plugin_utils._input._reading import documents_of, settings_of
from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        settings = settings_of(variables, self._templar)
        documents = documents_of(settings, variables, self._loader)
        drawn = _secrets.draw(self._task.args["token_id"], documents, settings.snap_config)
        return {"changed": False, "text": drawn.to_text()}
