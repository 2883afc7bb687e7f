"""In a `rescue`, say which task has failed and why.

Before ansible-core 2.19, a template that names `ansible_failed_result` evaluates whatever the message quotes.
"""

from __future__ import annotations

from ..plugin_utils._outcome import error_of
from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        # Ansible sets neither variable when an include fails, or when another host ran the failed task.
        task, result = variables.get("ansible_failed_task", {}), variables.get("ansible_failed_result", {})
        flags = {key: value for key, value in result.items() if isinstance(value, bool) and not key.startswith("_")}
        return {
            "changed": False,
            "task": task.get("name") or "",
            "result": {**flags, "msg": error_of(result, hidden=bool(task.get("no_log")))},
        }
