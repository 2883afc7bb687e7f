"""Through a control plane, bring the Nodes of all the turn's hosts to their labels and taints."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._operations.labels import Request
from ..plugin_utils import _surveyed
from ..plugin_utils._joining import _labels
from ..plugin_utils._outcome import error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import ModuleAction
from ..plugin_utils._turns._progress import turn_of


class ActionModule(ModuleAction):
    def perform(self, variables: Variables) -> Result:
        """It never fails, since Ansible would fail every host of the play. Each host notes its own report."""
        plan, everyone = variables["__cleanjoin_plan"], _surveyed.hosts(variables)
        number = [turn["id"] for turn in plan["turns"]].index(turn_of(variables)["id"])
        hosts = [it for it in everyone if number in plan["order"].get(it.name, ())]
        uids = _labels.uids_of(hosts, _surveyed.cluster_of(everyone) or {})
        wanted = {uids[it.name]: _labels.wanted_by(it) for it in hosts if it.name in uids}
        request = Request(wanted, max(it.settings["step_timeout"] for it in hosts))
        reply = self.ask("foresee_labels" if self._task.check_mode else "set_labels", asdict(request), variables)
        reports = {it.name: asdict(_labels.IN_DOUBT) for it in hosts}
        for name, uid in uids.items():
            reports[name] = reply["nodes"][uid] if "nodes" in reply else {"is_lost": True, "error": error_of(reply)}
        try_the_next = any(it.get("is_open", True) for it in reports.values())
        return {"changed": False, "reports": plain(reports), "try_the_next": try_the_next}
