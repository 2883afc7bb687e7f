"""The bases of the action plugins that run the private module."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils._operations.step import Step
from ...module_utils._rules.attempt import Attempt, Secrets
from .. import _secrets
from .._outcome import error_of
from .._plain import plain
from .._turns._progress import mark, turn_of
from . import _withheld
from ._action import Action, Result, Variables
from ._narration import narrated


def credentials_of(host: str, variables: Variables) -> Secrets:
    attempt, seed = turn_of(variables)["cases"][host]["attempt"], variables["__cleanjoin_plan"]["seed"]
    return _secrets.derive("".join(_withheld.restored(plain(seed))), attempt["id"], attempt["token_id"])


class ModuleAction(Action):
    def call(self, step: str, calls: Sequence[Mapping[str, Any]], subject: str, variables: Variables) -> Result:
        """Its `replies` has one for each call, unless the module itself has failed."""
        options = {"step": step, "calls": json.dumps(_withheld.restored(calls))}
        try:
            with narrated(self._task, self._connection, subject):
                return self.run_module(variables, "cleanjoin.k8s._step", options)
        except AnsibleConnectionFailure as error:
            return self.lost(error, variables)
        except AnsibleError as error:
            return {"failed": True, "msg": error.message}

    def ask(self, step: str, request: Any, variables: Variables) -> Result:
        """For a look that belongs to no attempt."""
        subject = self._task.delegate_to or variables["inventory_hostname"]
        result = self.call(step, [{"request": request}], subject, variables)
        [reply] = result.pop("replies", [{}])
        return {**result, **reply}


class StepAction(ModuleAction):
    def take(self, requests: Mapping[str, tuple[Attempt, Step[Any]]], variables: Variables) -> Result:
        """For these hosts, in one module. Under `taken`, each gets its result or its error."""
        taken = {**mark(variables), "task": self._task.name, "hosts": {}}
        if not requests:
            return {"changed": False, "skipped": True, "taken": taken}
        calls = [{"attempt": asdict(attempt), "request": asdict(step)} for attempt, step in requests.values()]
        subject = ", ".join(attempt.host for attempt, _ in requests.values())
        result = self.call(self._task.args["step"], calls, subject, variables)
        replies = dict(zip(requests, result.pop("replies", ())))
        if not replies:
            failed = {"failed": True, "try_the_next": True, "taken": {**taken, "hosts": dict.fromkeys(requests)}}
            return {"changed": False, **result, **failed}

        errors = {host: error_of(reply) for host, reply in replies.items() if reply.get("failed")}
        is_alone, is_usable = len(replies) == 1, not all(reply.get("unusable") for reply in replies.values())
        taken["hosts"] = {**replies, **(dict.fromkeys(errors) if is_alone else errors)}
        result |= {"changed": any(reply.get("changed") for reply in replies.values()), "taken": taken}
        if errors:
            lines = (error if is_alone else f"{host}: {error}" for host, error in errors.items())
            result |= {"failed": True, "msg": "\n".join(lines)}
        if not is_usable:
            result |= {"helper_left": True, "try_the_next": True}
        return result
