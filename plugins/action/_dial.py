"""Call, from a control plane, the listeners that the other hosts have started for their preflight."""

from __future__ import annotations

from ..plugin_utils import _surveyed
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import ModuleAction


class ActionModule(ModuleAction):
    def perform(self, variables: Variables) -> Result:
        hosts, caller = _surveyed.hosts(variables), self._task.delegate_to
        joiners = [it.name for it in hosts if it.is_control_plane and it.selected and it.facts.get("is_outside")]
        working, calls = _surveyed.working(hosts), []
        for host in hosts:
            if host.name != caller and (listener := host.facts.get("listener")):
                call = {"host": host.name, "address": host.facts["address"], "name": listener["name"]}
                calls += [{**call, "port": port} for port in listener["ports"]]
                calls += [{**call, "port": host.facts["api_port"], "name": ""}] if host.facts["api_port"] else []
        # For workers alone, one control plane stands for all.
        if not calls or caller not in ([*working, *joiners] if joiners else working[:1]):
            return {"changed": False, "skipped": True}
        return self.ask("dial", calls, variables)
