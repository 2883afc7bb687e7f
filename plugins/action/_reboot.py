"""Ansible's reboot, which says that it waits, and for which a lost host is a failure that `rescue` sees."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import reboot

from ..plugin_utils._running import _losses
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._narration import narrated


class ActionModule(reboot.ActionModule):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        host = (task_vars or {})["inventory_hostname"]
        try:
            with narrated(self._task, self._connection, host):
                result: Result = super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            return {"failed": True, "msg": _losses.in_words(host, error)}
        if result.get("failed") and result.get("rebooted"):
            seconds = self._task.args["reboot_timeout"]
            result["msg"] = f"{host} has not come back within {seconds} s of its reboot. Look at its console."
        return result
