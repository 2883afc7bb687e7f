"""Base classes of the action plugins."""

from __future__ import annotations

import contextlib
import gc
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ...module_utils._errors import Failure
from .._plain import plain
from . import _link, _losses

Variables = dict[str, Any]
Result = dict[str, Any]


class Action(ActionBase):
    """Ansible skips `rescue` for an unreachable host. Here a lost host is a failure like any other."""

    _supports_check_mode = True

    def perform(self, variables: Variables) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        super().run(tmp, task_vars)
        try:
            return self.perform(task_vars or {})
        except AnsibleConnectionFailure as error:
            return self.lost(error, task_vars or {})
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}

    def run_module(
        self, variables: Variables, name: str | None = None, options: Any = None, *, wrap_async: bool = False
    ) -> Result:
        """By default the task's own."""
        # Ansible parses every file of the module that it packs, and would spend two fifths of that time in search of
        # garbage. This process ends with the task.
        gc.disable()
        with _link.watched(self._connection):
            result: Result = self._execute_module(name, options, task_vars=variables, wrap_async=wrap_async)
        return result

    def lost(self, error: AnsibleConnectionFailure, variables: Variables) -> Result:
        host = self._task.delegate_to or variables.get("inventory_hostname")
        return {"failed": True, "host_lost": True, "msg": _losses.in_words(host, error)}

    def cleanup(self, force: bool = False) -> None:
        # Removing the remote temporary folder of a lost host would make it unreachable after all.
        with contextlib.suppress(AnsibleConnectionFailure):
            super().cleanup(force)


class ControllerAction(Action):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        result: Result = plain(super().run(tmp, task_vars))
        return result
