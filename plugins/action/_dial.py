"""Call, from a control plane, the listeners that the other hosts have started for their preflight."""

from __future__ import annotations

from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import Call, StepAction


class ActionModule(StepAction):
    def perform(self, variables: Variables) -> Result:
        calls = []
        for host in self._task.args["hosts"]:
            facts = variables["hostvars"][host]["__cleanjoin_second_survey"]["facts"]
            if host != self._task.delegate_to and (listener := facts.get("listener")):
                call = {"host": host, "address": facts["address"], "name": listener["name"]}
                calls += [{**call, "port": port} for port in listener["ports"]]
                calls += [{**call, "port": facts["api_port"], "name": ""}] if facts["api_port"] else []
        if not calls:
            return {"changed": False, "blocked": []}
        return self.take("look", "dial", [Call(given={"calls": calls})], variables)[0]
