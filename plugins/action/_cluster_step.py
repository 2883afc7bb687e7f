"""Take one step in the cluster, from a control plane. For a batch of workers it runs once, for all of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..module_utils._operations.catalogue import STEPS
from ..module_utils._operations.step import FORWARD, EarlierFailure
from ..plugin_utils._outcome import error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import StepAction, credentials_of
from ..plugin_utils._turns._progress import is_batch, is_current, progress_of, try_number, turn_of, variables_of


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        kind, is_for_all = STEPS[self._task.args["step"]], is_batch(turn_of(variables))
        # A step may come twice: through another helper, or in the lists of two workers with different verdicts.
        last = variables.get(f"__cleanjoin_{kind.name}", {})
        is_repeated = not kind.chooses_helper and is_current(last, variables)
        earlier = (
            {host: it or error_of(last) for host, it in plain(last["taken"]["hosts"]).items()} if is_repeated else {}
        )
        served = {host for host, it in earlier.items() if is_for_all and isinstance(it, dict)}

        requests, present = {}, _present(variables) if is_for_all else [variables["inventory_hostname"]]
        for host in (it for it in present if it not in served):
            progress = progress_of(variables, host, partial(credentials_of, host, variables))
            try:
                step = kind.due(progress)
            except EarlierFailure as failure:
                if is_for_all:
                    continue  # The host's own next step fails with it.
                return {"failed": True, "msg": str(failure), "failed_task": failure.task}
            if step and (progress.helper or kind.chooses_helper):
                requests[host] = progress.case.attempt, step
        result = self.take(requests, variables)
        result["taken"]["hosts"] = earlier | result["taken"]["hosts"]
        return result


def _present(variables: Variables) -> Iterator[str]:
    """After a failure, only those of the batch that are in this try."""
    for host in map(str, turn_of(variables)["cases"]):
        looked = variables_of(host, variables).get("__cleanjoin_look_at_host", {})
        if host == variables["inventory_hostname"] or try_number(variables) == FORWARD or is_current(looked, variables):
            yield host
