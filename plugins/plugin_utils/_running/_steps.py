"""The base of the action plugins that run the private module."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _withheld
from ._action import Action, Result, Variables
from ._narration import narrated


@dataclass(frozen=True)
class Call:
    attempt: Mapping[str, Any] = field(default_factory=dict)
    given: Mapping[str, Any] = field(default_factory=dict)
    secrets: str = field(default="", repr=False)


class StepAction(Action):
    def own_call(self, variables: Variables) -> Call:
        return Call(self._task.args["attempt"], self._task.args.get("given", {}), self.secrets_of(variables))

    def secrets_of(self, host: Variables) -> str:
        """The task only names the registered variable, since `display_args_to_stdout` shows its arguments."""
        name = self._task.args.get("secrets_from")
        return str(host[name]["text"]) if name else ""

    def take(self, side: str, step: str, calls: Sequence[Call], variables: Variables) -> list[Result]:
        """A result for each call."""
        options = {
            "side": side,
            "step": step,
            "calls": [{"attempt": call.attempt, "given": call.given} for call in calls],
            "secrets": [call.secrets for call in calls],
        }
        options["withheld"] = _withheld.needed_for(options["calls"])
        subject = calls[0].attempt.get("host") or self._task.delegate_to or variables["inventory_hostname"]
        with narrated(self._task, self._connection, subject):
            result: Result = self._execute_module("cleanjoin.k8s._step", options, task_vars=variables)
        replies = result.pop("replies", None) or [{}] * len(calls)
        return [{**result, **replies[0]}, *(reply or result for reply in replies[1:])]
