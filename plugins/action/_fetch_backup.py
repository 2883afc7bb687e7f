"""For a restore from a backup that only a control plane has. It passes the controller encrypted."""

from __future__ import annotations

import os

from ..module_utils._backup.outbox import Copy
from ..module_utils._rules.wire import parse
from ..plugin_utils._input._reading import settings_of
from ..plugin_utils._outcome import error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._copies import FetchAction, in_transit


class ActionModule(FetchAction):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        """A failure would end the play for every host, with no report. The next task fails with it."""
        result = super().run(tmp, task_vars)
        return {"changed": False, "problem": error_of(result) if result.get("failed") else ""}

    def perform(self, variables: Variables) -> Result:
        (path, passphrase), timeout = in_transit(variables), settings_of(variables, self._templar).step_timeout
        name = os.path.basename(plain(variables["__cleanjoin_run"]["backup"]))
        result = self.ask("hand_out_backup", {"name": name, "passphrase": passphrase, "timeout": timeout}, variables)
        if not result.get("failed"):
            self.fetch(parse(Copy, plain(result)), path, path.name, timeout, variables)
        return result
