"""Copy a control plane's admin.conf to the controller, for its owner's eyes only. The task must have no_log."""

from __future__ import annotations

import base64
from pathlib import Path

from ..module_utils._host import disk
from ..module_utils._host.layout import ADMIN_CONF
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Action, Result, Variables


class ActionModule(Action):
    def perform(self, variables: Variables) -> Result:
        fetched = self.run_module(variables, "ansible.builtin.slurp", {"src": str(ADMIN_CONF)})
        if fetched.get("failed"):
            return fetched
        text = base64.b64decode(fetched["content"]).decode()
        destination = Path(plain(self._task.args["dest"])).resolve()
        changed = not destination.exists() or destination.read_text(errors="replace") != text
        if changed and not self._task.check_mode:
            disk.write_atomically(destination, text)
        return {"changed": changed}
