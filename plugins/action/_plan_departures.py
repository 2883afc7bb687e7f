"""Turn the survey into a turn for each departure, and an outcome for whoever has none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils._distributions import choice as distributions
from ..module_utils._errors import Failure, Refusal
from ..module_utils._kube import machines, options
from ..module_utils._rules.attempt import CONTROL_PLANE, RECONCILE, REPLACE, WORKER, Attempt, new_id
from ..module_utils._rules.decision import Case
from ..module_utils._rules.machine import Machine
from ..plugin_utils import _surveyed
from ..plugin_utils._input._reading import users_file
from ..plugin_utils._outcome import REFUSED, UNCHANGED, Outcome
from ..plugin_utils._plain import plain
from ..plugin_utils._repairs import _leavers, _lineup, _orphans, _wiping
from ..plugin_utils._repairs._leavers import Departure
from ..plugin_utils._repairs._lineup import Lineup
from ..plugin_utils._revert import _turns as recovery
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._planning import PlanAction
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._plan import Plan, Turn


class ActionModule(PlanAction):
    def perform(self, variables: Variables) -> Result:
        run, check_mode = variables["__cleanjoin_run"], self._task.check_mode
        operation, lineup = run["operation"], _lineup.line_up(_surveyed.hosts(variables))
        if operation == RECONCILE:
            try:
                plan = _orphans.plan(lineup, _machines(run, variables))
            except Refusal as refusal:
                plan = _leavers.Plan([], dict.fromkeys(run["hosts"], Outcome(REFUSED, str(refusal))))
        else:
            left_out = map(_leavers.left_out, variables["__cleanjoin_left_out"]["results"])
            plan = _leavers.plan(operation, lineup, [*left_out])

        before = _outcomes.of_all(variables)
        outcomes = {**dict.fromkeys(run["hosts"], Outcome(UNCHANGED)), **plan.outcomes}
        outcomes.update(
            {it.name: _leavers.skipped("A host that had to leave before it has failed.") for it in plan.departures}
        )
        if operation == REPLACE and check_mode:
            blank = (it.name for it in lineup.hosts if it.is_blank and plan.outcomes.get(it.name) == Outcome(UNCHANGED))
            outcomes.update(dict.fromkeys(blank, Outcome(UNCHANGED, planned="join it, as it has no old identity")))
        # What the recovery has come to, or in check mode would do, may say more.
        recovered = {**recovery.plan(lineup.hosts, run, check_mode, forks=1).outcomes, **before}
        for name, outcome in outcomes.items():
            earlier = recovered.get(name) if name in plan.outcomes else None
            says_more = earlier and earlier.attempt and (earlier.planned or earlier.fails or not outcome.fails)
            outcomes[name] = earlier if earlier and says_more else outcome.after(before.get(name))
        for it in plan.departures:
            warnings = [*filter(None, [_about_the_datastore(it, lineup)]), *plan.warnings.get(it.name, ())]
            if it.line.host and it.leaver.wipes:
                warnings += _wiping.warnings(it.line.host, it.leaver.cleans_host)
            outcomes[it.name] = replace(outcomes[it.name], warnings=warnings)

        leaving = {it.name for it in plan.departures}
        stay = [host for host in lineup.hosts if host.name not in leaving]
        turns = [
            Turn(
                "_depart",
                "foresee" if check_mode else "depart",
                _case_for(operation, it, lineup, run["hosts"][0]),
                helpers=_surveyed.helpers(stay),
                in_order=True,
                needs_the_last=it.is_control_plane or it.is_awaited,
            )
            for it in plan.departures
        ]
        return self.result_of(Plan(turns, outcomes, before), stay, variables)


def _machines(run: Mapping[str, Any], variables: Variables) -> list[machines.Machine]:
    """Asked from the controller, so that the management cluster's credentials never leave it."""
    name, given = "cleanjoin_management_kubeconfig", dict.fromkeys(options.ARGUMENT_SPEC)
    if run["management_kubeconfig"]:
        given["kubeconfig"] = users_file(name, run["management_kubeconfig"], variables, any_size=True)
    elif run["management_cluster"]:  # as AWX's Kubernetes credential gives them
        name = "the K8S_AUTH_ variables"
        given |= ArgumentSpecValidator(options.ARGUMENT_SPEC).validate({}).validated_parameters
    else:
        return []
    try:
        return machines.machines(options.connect({**given, "transport": "auto"}), run["management_cluster"])
    except Failure as failure:
        raise Refusal(
            f"The controller cannot list the Machines with {name}, so nothing is removed. {failure}"
        ) from None


def _about_the_datastore(departure: Departure, lineup: Lineup) -> str:
    is_skipped = lineup.has_external_etcd and departure.is_control_plane and departure.line.host
    return f"The cluster's datastore is {lineup.datastore}, whose members are not looked at." if is_skipped else ""


def _case_for(operation: str, departure: Departure, lineup: Lineup, first_host: str) -> dict[str, Case]:
    """By the host that runs its tasks."""
    host, leaver = departure.line.host, departure.leaver
    runner = next(it for it in lineup.hosts if it.name == (host.name if host else first_host))
    attempt = _new_attempt(operation, departure, lineup, runner.settings["step_timeout"])
    case = Case(
        attempt,
        departure.name,
        planned=_planned(attempt, departure),
        leaver=leaver,
        has_no_host=not host,
        out_of_reach="" if leaver.cleans_host else "There is nothing to do on the host.",
    )
    return {runner.name: case}


def _new_attempt(operation: str, departure: Departure, lineup: Lineup, step_timeout: int) -> Attempt:
    line, leaver = departure.line, departure.leaver
    facts = line.host.facts if line.host and leaver.cleans_host else {}
    if line.node:
        node_name = line.node["name"]
    elif line.host and facts:
        node_name = line.host.kubelet_name
    else:
        node_name = f"etcd-member-{leaver.member_id}"  # The record needs a name that is nobody else's.
    is_anothers = not line.node and any(node["name"] == node_name for node in lineup.nodes)
    return Attempt(
        id=(attempt_id := new_id()),
        kind=CONTROL_PLANE if departure.is_control_plane else WORKER,
        host=departure.name,
        node_name=attempt_id.lower() if is_anothers else node_name,
        cluster_uid=lineup.cluster["uid"] if lineup.cluster else "",
        token_id="",
        step_timeout=step_timeout,
        tasks_timeout=0,
        departure=operation,
        distribution=lineup.cluster["distribution"] if lineup.cluster else distributions.DEFAULT,
        datastore=lineup.datastore,
        **plain(vars(Machine.of(facts) if facts else Machine.behind(line.node, node_name))),
    )


def _planned(attempt: Attempt, departure: Departure) -> str:
    member, leaver, name = departure.line.member, departure.leaver, attempt.node_name
    role = "learner" if member and member["is_learner"] else "voter"
    steps = (
        leaver.drains and f"cordon and drain Node {name}",
        member and member["is_leader"] and "move etcd's leadership",
        member and f"remove the {role} {_surveyed.member_in_words(member)}",
        leaver.cleans_host and "stop the kubelet and every Pod",
        leaver.node_uid and f"delete Node {name} (UID {leaver.node_uid})",
        leaver.snap_member and f"have the snap remove its member {leaver.snap_member}",
        leaver.cleans_host and _wiping.planned(attempt, leaver),
        attempt.departure == REPLACE and "join it anew",
    )
    return "; ".join(step for step in steps if step)
