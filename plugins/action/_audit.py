"""Line up the survey, show the table, and name the faults and the warnings."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils import _surveyed
from ..plugin_utils._outcome import UNCHANGED, Outcome
from ..plugin_utils._repairs import _audit, _lineup
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._turns._plan import Plan


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        hosts = _surveyed.hosts(variables)
        found = _audit.audit(_lineup.line_up(hosts))
        Display().display(_audit.to_text(found))
        summary = ", ".join(f"{fault['kind']} ({fault['subject']})" for fault in found["faults"])
        plan = Plan(outcomes={host.name: Outcome(UNCHANGED) for host in hosts if host.selected})
        return {
            **self.result_of(plan, hosts, variables),
            "audit": found,
            "failure": summary and f"The audit has found: {summary}.",
            "warnings": [f"The audit warns of: {_audit.summary(found['warnings'])}."] if found["warnings"] else [],
        }
