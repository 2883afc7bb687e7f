"""How the hosts stand now: as the plan has it, unless a turn has noted otherwise since."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._rules.wire import parse
from .._outcome import NEEDS_OPERATOR, Outcome, recover_command
from .._plain import plain
from ._progress import Variables, turn_of, variables_of

LOST = "The host was lost during the attempt."


def noted(turn_id: str, host: Variables) -> Outcome | None:
    found = host.get("__cleanjoin_noted", {}).get("outcomes", {}).get(turn_id)
    return _parse(found) if found else None


def with_noted(outcome: Mapping[str, Any], variables: Variables) -> dict[str, Any]:
    """By turn. A host runs several turns of a plan if it stands in for others."""
    plan, earlier = variables["__cleanjoin_plan"], variables.get("__cleanjoin_noted", {}).get("outcomes", {})
    ids = {plan["turns"][number]["id"] for number in plan["order"][variables["inventory_hostname"]]}
    return {**{it: earlier[it] for it in earlier if it in ids}, str(turn_of(variables)["id"]): outcome}


def of_host(name: str, variables: Variables) -> Outcome | None:
    """In this role or, failing that, in an earlier one or an earlier batch."""
    if found := in_this_role([name], variables).get(name):
        return found
    # A host that Ansible has found unreachable has got no result, and keeps the plan that it was lost in.
    own = variables_of(name, variables)
    if "__cleanjoin_run" in own and (found := in_this_role([name], {**own, "inventory_hostname": name}).get(name)):
        return found
    return _parse(own["cleanjoin_result"]) if "outcome" in own.get("cleanjoin_result", {}) else None


def in_this_role(hosts: Iterable[str], variables: Variables) -> dict[str, Outcome]:
    """Of these hosts, and of the cases without a host whose tasks they have run."""
    plan, found = _plan(variables), {}
    for name in hosts:
        if name in plan["outcomes"]:
            found[name] = _parse(plan["outcomes"][name])
        for turn in (plan["turns"][number] for number in plan["order"].get(name, ())):
            if case := turn["cases"].get(name):
                registered = variables_of(name, variables)
                first = registered.get("__cleanjoin_begin_change" if case["attempt"]["change"] else "__cleanjoin_begin")
                has_begun = (first or {}).get("taken", {}).get("turn") == turn["id"]
                if outcome := noted(turn["id"], registered) or (_cut_off(case) if has_begun else None):
                    found[str(case["name"])] = outcome
            elif turn["file"]["tasks"] == "labels" and (outcome := noted(turn["id"], variables_of(name, variables))):
                found[name] = outcome
    return found


def of_all(variables: Variables) -> dict[str, Outcome]:
    """That this role has come to, also those that have no host."""
    plan = _plan(variables)
    return {str(name): _parse(it) for name, it in plan["outcomes"].items()} | in_this_role(plan["order"], variables)


def _plan(variables: Variables) -> Mapping[str, Any]:
    plan: Mapping[str, Any] = variables.get("__cleanjoin_plan", {})
    return plan if plan.get("run") == variables["__cleanjoin_run"]["id"] else {"outcomes": {}, "order": {}}


def _parse(outcome: Mapping[str, Any]) -> Outcome:
    return parse(Outcome, plain(outcome))


def _cut_off(case: Mapping[str, Any]) -> Outcome:
    return Outcome(
        NEEDS_OPERATOR,
        LOST,
        attempt=str(case["attempt"]["id"]),
        node_name=str(case["attempt"]["node_name"]),
        next_steps=[f"When it is back, run: {recover_command(str(case['name']))}"],
    )
