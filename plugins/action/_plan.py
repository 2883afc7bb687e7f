"""Decide from the first look through which stages the run goes. Workers that only have to join need none."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._rules.attempt import CHANGES, DEPARTURES, RECONFIGURE, RENEW, RESTORE, TEARDOWN, UPDATES
from ..plugin_utils import _surveyed
from ..plugin_utils._changing._updates import CLUSTER
from ..plugin_utils._joining import _turns as joining
from ..plugin_utils._outcome import UNCHANGED, Outcome
from ..plugin_utils._revert import _turns as recovery
from ..plugin_utils._revert._recovery import has_a_reconfiguration
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._turns._plan import Plan, Turn

_TAKING_BACK = "finish a run of reconfigure, by taking its hosts back unless it has committed or is alive"


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, hosts = variables["__cleanjoin_run"], _surveyed.hosts(variables)
        operation, check_mode = run["operation"], self._task.check_mode
        # A restore finishes no earlier attempt, for which there may be no cluster.
        unfinished = Plan() if operation == RESTORE else recovery.plan(hosts, run, check_mode, forks=1)
        saves_kubeconfig = run["kubeconfig_dest"] and not run["is_preflight"]

        def stage(role: str, tasks: str, looks_for: str = operation) -> Turn:
            return Turn(role, tasks, hosts=run["batch"], operation=looks_for)

        stages = [stage("revert", "earlier_attempts")] if unfinished.turns else []
        ends_reconfiguration = operation in ("recover", RECONFIGURE) and has_a_reconfiguration(hosts)
        stages += [stage("_change", "end_reconfiguration")] * (ends_reconfiguration and not check_mode)
        plan, look_again = Plan(), [stage("_attempt", "look_again")] * bool(stages)
        if any(case.restoring for turn in unfinished.turns for case in turn.cases.values()):
            stages.append(stage("revert", "restart_kubelets"))
        if operation == RESTORE:
            stages = [stage("_restore", "restoring"), stage("revert", "restart_kubelets"), stage("_attempt", "fail")]
        elif operation in recovery.OPERATIONS:
            planned = {CLUSTER: Outcome(UNCHANGED, planned=_TAKING_BACK)} if ends_reconfiguration and check_mode else {}
            plan = Plan(outcomes={**unfinished.outcomes, **planned})
            stages += [stage("_attempt", "fail")] * bool(stages or any(it.fails for it in plan.outcomes.values()))
        elif operation == TEARDOWN:
            stages += [*look_again, stage("_teardown", "teardown")]
        elif operation in DEPARTURES:
            stages += [*look_again, stage("_depart", "departures")]
        elif operation in UPDATES:
            stages += [*look_again, stage("_change", "prepare"), *[stage("_change", operation)] * (not check_mode)]
        elif operation in CHANGES:
            stages += look_again
            if operation == RENEW and not (check_mode or _surveyed.cluster_of(hosts)):
                stages += [stage("_change", "changes"), stage("_attempt", "look_again")]
            stages.append(stage("_change", "changes"))
        elif stages or any(host.facts.get("listener") for host in hosts) or not _surveyed.cluster_of(hosts):
            stages += look_again
            if operation == "bootstrap" or (operation == "cluster" and not _surveyed.cluster_of(hosts)):
                stages += [stage("bootstrap", "founding"), stage("_attempt", "look_again", "join")]
            stages = stages[:-1] if operation == "bootstrap" else [*stages, stage("join", "joins")]
        else:
            plan = joining.plan(operation, hosts, variables, check_mode)
            if saves_kubeconfig and plan.turns:  # Only stages are sure to come in their order.
                plan, stages = Plan(), [stage("join", "joins")]
        if saves_kubeconfig:
            stages.append(stage("_attempt", "save_kubeconfig"))
        if operation in CHANGES:
            stages.append(stage("_attempt", "fail"))
        return self.result_of(replace(plan, turns=[*plan.turns, *stages]), hosts, variables)
