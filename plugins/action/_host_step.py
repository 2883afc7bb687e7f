"""Take one step of an attempt on its own host, if it is due."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._operations.catalogue import STEPS
from ..module_utils._operations.step import EarlierFailure
from ..module_utils._rules.attempt import Secrets
from ..plugin_utils._input._reading import documents_of, settings_of
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import StepAction, credentials_of
from ..plugin_utils._turns._progress import progress_of


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        host = variables["inventory_hostname"]
        progress = progress_of(variables, secrets=lambda: self._secrets(variables))
        try:
            step = STEPS[self._task.args["step"]].due(progress)
        except EarlierFailure as failure:
            return {"failed": True, "msg": str(failure), "failed_task": failure.task}
        result = self.take({host: (progress.case.attempt, step)} if step else {}, variables)
        # users_tasks.yml needs it, and cannot tell it.
        return result if result.get("failed") else {**result, "connection": self._task.connection}

    def _secrets(self, variables: Variables) -> Secrets:
        settings = settings_of(variables, self._templar)
        documents = documents_of(settings, variables, self._loader)
        own = credentials_of(variables["inventory_hostname"], variables)
        return replace(own, documents=documents, snap_config=settings.snap_config)
