"""Give the hosts of one stage of `reconfigure` or `upgrade` their turns, unless something has failed before it.

The stage `check` has no turns, but in check mode. The stage `take_back` follows `_share_update`, also in `recover`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..module_utils._rules.attempt import RECONFIGURE
from ..module_utils._rules.update import Shared
from ..module_utils._rules.wire import parse
from ..plugin_utils import _surveyed
from ..plugin_utils._changing import _plan, _reconfiguring, _upgrading
from ..plugin_utils._changing._plan import STOPPED, Changes
from ..plugin_utils._changing._updates import CLUSTER, Looked, Updates
from ..plugin_utils._outcome import COMMITTED, RESIDUE, SKIPPED, UNCHANGED, Outcome, error_of, playbook_command
from ..plugin_utils._plain import plain
from ..plugin_utils._repairs import _lineup
from ..plugin_utils._revert import _turns as recovery
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._surveyed import Host
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._plan import Plan
from ..plugin_utils._turns._progress import variables_of

Outcomes = Mapping[str, Outcome]


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, hosts, stage = variables["__cleanjoin_run"], _surveyed.hosts(variables), self._task.args["stage"]
        before = _outcomes.of_all(variables)
        if stage == "take_back":
            return self.result_of(_taking_back(hosts, before, variables), hosts, variables)
        looked = {it.name: _looked(it.name, variables, is_prepared=stage != "check") for it in hosts if it.selected}
        lineup = _lineup.line_up(hosts)
        if run["operation"] == RECONFIGURE:
            updates = _reconfiguring.plan(lineup, looked, run)
        else:
            updates = _upgrading.plan(lineup, looked, str(run["kubernetes_version"]))
        if stage == "check":
            plan = self._first(updates, hosts, before, run)
        else:
            plan = _of_a_stage(updates, stage, hosts, before, variables)
        is_refused = stage == "check" and any(it.fails for it in (before | dict(plan.outcomes)).values())
        due = [] if is_refused or self._task.check_mode else [*updates.planned()]
        shared = "" if is_refused or self._task.check_mode else updates.shared
        return {**self.result_of(plan, hosts, variables), "due": due, "shared": shared}

    def _first(self, updates: Updates, hosts: Sequence[Host], before: Outcomes, run: Variables) -> Plan:
        check_mode = self._task.check_mode
        changes = Changes(updates.planned(), updates.outcomes, updates.warnings)
        known = {**recovery.plan(hosts, run, check_mode, forks=1).outcomes, **before}
        outcomes = {
            name: replace(it, warnings=updates.warnings.get(name, it.warnings))
            for name, it in _plan.outcomes_until_then(changes, known).items()
        }
        outcomes |= {name: outcomes[name].after(before.get(name)) for name in changes.cases}
        if not check_mode:
            return Plan(outcomes=outcomes)
        if updates.shared:
            name = _first_control_plane(hosts)
            if case := changes.cases.get(name):
                changes.cases[name] = replace(case, planned=f"{case.planned}; in the end, {updates.sharing}")
            else:
                outcomes[name] = replace(outcomes[name], planned=updates.sharing)
        return Plan(changes.turns("foresee", hosts, stops_at_a_failure=False), outcomes)


def _of_a_stage(updates: Updates, stage: str, hosts: Sequence[Host], before: Outcomes, variables: Variables) -> Plan:
    run, cases = variables["__cleanjoin_run"], updates.stages[stage]
    outcomes = dict(_after_sharing(hosts, before, variables)) if stage == _upgrading.WORKERS else {}
    if not any(it.fails for it in before.values()):  # The images may have failed a host.
        outcomes |= {name: it for name, it in updates.outcomes.items() if it.fails or it.outcome == SKIPPED}
    for name in (it for it in cases if before[it].outcome == COMMITTED and it in updates.stages.get("etcd", ())):
        stopped = replace(STOPPED, summary="only its etcd is upgraded", warnings=before[name].warnings)
        outcomes[name] = stopped.after(before[name])
    if any(it.fails for it in (*before.values(), *outcomes.values())):
        return Plan(outcomes=outcomes)
    if run["operation"] == RECONFIGURE:
        cases = _reconfiguring.with_its_first(cases, run["batch_size"])
    return Plan(Changes(cases).turns("update", hosts, run["batch_size"]), outcomes, before)


def _taking_back(hosts: Sequence[Host], before: Outcomes, variables: Variables) -> Plan:
    shared, _ = _shared(variables)
    cases, outcomes = _reconfiguring.taking_back(shared or Shared(), hosts, variables["__cleanjoin_run"]["in_use"])
    outcomes = {name: it.after(before.get(name)) for name, it in outcomes.items()}
    turns = Changes(cases).turns("update", hosts, stops_at_a_failure=False)
    return Plan(turns, {**_after_sharing(hosts, before, variables), **outcomes}, before)


def _after_sharing(hosts: Sequence[Host], before: Outcomes, variables: Variables) -> Outcomes:
    shared, error = _shared(variables)
    is_upgrade = bool(variables["__cleanjoin_run"]["kubernetes_version"])
    if error:
        what = "the addons and kubeadm's ConfigMaps" if is_upgrade else "the record of the reconfiguration"
        again = "this again" if is_upgrade else playbook_command("recover")
        steps = [f"Mend the cause. Then run {again}"]
        return {CLUSTER: Outcome(RESIDUE, error, left=[f"{what}, unfinished"], next_steps=steps)}
    if not (shared and shared.is_stored):
        return {}
    name, done = _first_control_plane(hosts), "stored the configuration in kubeadm's ConfigMaps"
    done = f"upgraded kubeadm's addons, and {done}" if is_upgrade else done
    own = before.get(name, Outcome(UNCHANGED))
    if own.outcome == UNCHANGED:
        own = replace(own, outcome=COMMITTED, summary="the cluster has what its hosts run")
    return {name: own.with_more([done], [])}


def _shared(variables: Variables) -> tuple[Shared | None, str]:
    """Its result, or its error. Neither if it was not due."""
    tried = [it for it in variables["__cleanjoin_shared"].get("results", ()) if not it.get("skipped")]
    if tried and "shared" in tried[-1]:
        return parse(Shared, plain(tried[-1]["shared"])), ""
    return None, " ".join(f"{it['item']}: {error_of(it)}" for it in tried)


def _first_control_plane(hosts: Sequence[Host]) -> str:
    return next((it.name for it in hosts if it.selected and it.is_control_plane and not it.is_blank), CLUSTER)


def _looked(host: str, variables: Variables, *, is_prepared: bool) -> Looked:
    own = variables_of(host, variables)
    prepared = own.get("__cleanjoin_prepared", {}) if is_prepared else {}
    return parse(Looked, plain(prepared.get("looked") or own["__cleanjoin_examined"].get("looked", {})))
