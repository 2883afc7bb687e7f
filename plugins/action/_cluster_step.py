"""Take one step of an attempt in the cluster, from a control plane.

With `shared_after`, the first worker to get here takes the step for each worker whose host has just reached that
step, in one module. The others find their results waiting, so each still succeeds or fails by itself.
"""

from __future__ import annotations

import fcntl
import json
from collections.abc import Iterator
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleConnectionFailure

from ..module_utils._attempt.model import WORKER
from ..plugin_utils._outcome import error_of
from ..plugin_utils._revert._undo import chosen_helper
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import Call, StepAction


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        step, own = self._task.args["step"], self.own_call(variables)
        if own.attempt["kind"] != WORKER or not self._task.args.get("shared_after"):
            [result] = self.take("cluster", step, [own], variables)
            is_to_repeat = result.get("helper_left") and self._task.args.get("may_choose_again")
            return {**result, "failed": False} if is_to_repeat else result

        with Path(constants.DEFAULT_LOCAL_TMP, "cleanjoin-lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._mailbox(own).exists():
                return dict(json.loads(self._mailbox(own).read_text()))
            calls = [own, *(call for call in self._others(own, variables) if not self._mailbox(call).exists())]
            try:
                results = self.take("cluster", step, calls, variables)
            except AnsibleConnectionFailure as error:
                results = [self.lost(error, variables)] * len(calls)
            for call, result in zip(calls, results):
                self._mailbox(call).write_text(json.dumps(_for_another(result)))
        return results[0]

    def _others(self, own: Call, variables: Variables) -> Iterator[Call]:
        registered = "__cleanjoin_begun" if self._task.args["shared_after"] == "begin" else "__cleanjoin_on_host"
        for name in variables["ansible_play_batch"]:
            host = variables["hostvars"][name]
            attempt, last = host.get("__cleanjoin_task", {}).get("attempt", {}), host.get(registered, {})
            is_another = attempt.get("kind") == WORKER and attempt["id"] != own.attempt["id"]
            if is_another and last.get("attempt_id") == attempt["id"] and self._is_next_for(host, last):
                # What a worker is given is the same for all, unless its host has just returned it.
                given = {key: last.get(key, value) for key, value in own.given.items()}
                yield Call(attempt, given, self.secrets_of(host))

    def _is_next_for(self, host: Variables, last: Result) -> bool:
        if last.get("failed") or last["reached"] != self._task.args["shared_after"]:
            return False
        helper = chosen_helper(host.get("__cleanjoin_probes", {}))["name"]
        return bool(self._task.args["step"] == "probe" or helper == self._task.delegate_to)

    def _mailbox(self, call: Call) -> Path:
        """In the folder that Ansible makes for each run, and deletes after it."""
        helper = str(self._task.delegate_to).encode().hex()[:128]
        return Path(constants.DEFAULT_LOCAL_TMP, f"cleanjoin-{call.attempt['id']}-{self._task.args['step']}-{helper}")


def _for_another(result: Result) -> Result:
    if result.get("failed"):
        return {"failed": True, "msg": error_of(result)}
    return {key: result[key] for key in ("changed", "usable", "lacks") if key in result}
