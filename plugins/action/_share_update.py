"""Once the hosts have had their turns: change what they share or, for `reconfigure`, decide against that."""

from __future__ import annotations

from dataclasses import asdict

from ..module_utils._operations.around_updates import Sharing
from ..module_utils._rules.attempt import COMMIT
from ..plugin_utils import _surveyed
from ..plugin_utils._input._reading import settings_of
from ..plugin_utils._outcome import KEPT
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import ModuleAction
from ..plugin_utils._turns import _outcomes


class ActionModule(ModuleAction):
    def perform(self, variables: Variables) -> Result:
        run, plan = variables["__cleanjoin_run"], variables["__cleanjoin_plan"]
        outcomes, version = _outcomes.of_all(variables).values(), str(run["kubernetes_version"])
        is_own = "due" in plan  # Otherwise it is an earlier run's reconfiguration.
        has_failed, has_begun = any(it.fails for it in outcomes), is_own and bool(plan["due"])
        commits = is_own and not has_failed and bool(plan["shared"] or (has_begun and not version))
        ends_it = not is_own or (has_begun and not version and all(it.outcome != KEPT for it in outcomes))
        if not (commits or ends_it):
            return {"changed": False, "skipped": True}
        cluster = _surveyed.cluster_of(_surveyed.control_planes(variables, with_nodes=False))
        sharing = Sharing(
            cluster_uid=cluster["uid"] if cluster else "",
            timeout=settings_of(variables, self._templar).step_timeout,
            version=version,
            run=run["id"] if is_own else "",
            commits=commits,
            has_begun=has_begun,
            kept=[*run["hosts"]] if run["in_use"] == COMMIT and not is_own else [],
        )
        request = {**asdict(sharing), "configuration": (commits and plan["shared"]) or None}
        result = self.ask("share_update", request, variables)
        if result.get("failed"):
            return {**result, "try_the_next": bool(result.get("unusable") or result.get("host_lost"))}
        return {"changed": result["changed"], "shared": result}
