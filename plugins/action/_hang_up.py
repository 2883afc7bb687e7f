"""End a host's listener. That needs no module, and so a tenth of the time."""

from __future__ import annotations

import shlex

from ..module_utils._host import listener
from ..plugin_utils._plain import plain
from ..plugin_utils._running import _link
from ..plugin_utils._running._action import Action, Result, Variables


class ActionModule(Action):
    def perform(self, variables: Variables) -> Result:
        marker = shlex.quote(str(listener.FOLDER / plain(self._task.args["name"])))
        with _link.watched(self._connection):
            done = self._low_level_execute_command(f'[ -d /proc/"$(cat {marker})"/fd ] && rm {marker}')
        return {"changed": False, "was_listening": done["rc"] == 0}
