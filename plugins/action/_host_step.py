"""Take one step of an attempt on its own host."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import StepAction


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        with self._packing(self._task.args.get("pack_meanwhile", ()), variables):
            return self.take("host", self._task.args["step"], [self.own_call(variables)], variables)[0]

    @contextmanager
    def _packing(self, modules: Sequence[str], variables: Variables) -> Iterator[None]:
        """Ansible packs a module on its first use, and keeps it for the run. If this fails, it does so then."""
        child = os.fork() if modules else None
        if child == 0:
            try:
                for module in modules:
                    self._configure_module(module, {}, variables)
            finally:
                os._exit(0)
        try:
            yield
        finally:
            if child:
                os.waitpid(child, 0)
