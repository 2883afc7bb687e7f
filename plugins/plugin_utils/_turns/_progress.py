"""Read how far a host's case has come from what its tasks have registered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Callable

from ...module_utils._operations.catalogue import STEPS, result_type
from ...module_utils._operations.step import FORWARD, ModuleStep, Progress, Step, Taken
from ...module_utils._rules.attempt import Secrets, Target
from ...module_utils._rules.decision import Case
from ...module_utils._rules.wire import parse
from .._outcome import error_of
from .._plain import plain

Variables = Mapping[str, Any]
Result = Mapping[str, Any]

_NO_HELPER = "No control plane can act for the cluster."


def turn_of(variables: Variables) -> Mapping[str, Any]:
    """A plan that needs no stages has its turns in their place."""
    turn: Mapping[str, Any] = variables.get("__cleanjoin_turn") or variables["__cleanjoin_stage"]
    return turn


def is_batch(turn: Mapping[str, Any]) -> bool:
    """Whether one task takes a step in the cluster for all its hosts. Those of a change each take their own."""
    return len(turn["cases"]) > 1 and not any(case["attempt"]["change"] for case in turn["cases"].values())


def try_number(variables: Variables) -> int:
    return int(variables.get("__cleanjoin_try", FORWARD))


def mark(variables: Variables) -> dict[str, Any]:
    """A registered variable outlives its turn, so each result says whose it is."""
    return {"turn": str(turn_of(variables)["id"]), "try": try_number(variables)}


def is_current(result: Result, variables: Variables) -> bool:
    return mark(variables).items() <= dict(result.get("taken", {})).items()


def variables_of(host: str, variables: Variables) -> Variables:
    found: Variables = variables if host == variables["inventory_hostname"] else variables["hostvars"].raw_get(host)
    return found


def progress_of(variables: Variables, host: str = "", secrets: Callable[[], Secrets] = Secrets) -> Progress:
    """Of the task's own host, or of another in its batch."""
    own = _of_one(variables, host, secrets)
    if not (own.case.restoring or own.case.teardown):
        return own
    return replace(own, together=[_of_one(variables, str(it), secrets) for it in turn_of(variables)["cases"]])


def _of_one(variables: Variables, host: str, secrets: Callable[[], Secrets]) -> Progress:
    host, turn = host or variables["inventory_hostname"], turn_of(variables)
    registered, number = variables_of(host, variables), try_number(variables)
    taken, helper, why_no_helper = {}, "", ""
    for step in STEPS.values():
        results = [it for it in _results(step, registered) if it.get("taken", {}).get("turn") == turn["id"]]
        if found := [it for it in results if host in it["taken"]["hosts"]]:
            taken[step] = _taken(step, found[-1], host)
        if step.chooses_helper and found and found[-1].get("try_the_next"):
            reasons = "".join(f" {it['item']}: {error_of(it)}" for it in found)
            taken[step] = replace(taken[step], error=_NO_HELPER + reasons)
        if step.chooses_helper and results and results[-1]["taken"]["try"] == number:
            helper = next(
                (str(it["item"]) for it in results if it["taken"]["hosts"] and not it.get("try_the_next")), ""
            )
            why_no_helper = taken[step].error if found else ""
    target = variables["__cleanjoin_plan"].get("target")
    progress = Progress(
        case=parse(Case, plain(turn["cases"][host])),
        try_number=number,
        taken=taken,
        helper=helper,
        why_no_helper="" if helper else why_no_helper or _NO_HELPER,
        target=parse(Target, plain(target)) if target else None,
        secrets=secrets,
        is_batch=is_batch(turn),
    )
    # A public module's result has no mark. But if it is due, its task has run before any that asks for it.
    for step in (it for it in STEPS.values() if issubclass(it, ModuleStep)):
        result = registered.get(f"__cleanjoin_{step.name}")
        if result and not result.get("skipped") and step.due(progress):
            done = None if result.get("failed") else parse(result_type(step), plain(result))
            taken[step] = Taken(number, done, "" if done else error_of(result))
    return progress


def _results(step: type[Step[Any]], registered: Variables) -> list[Result]:
    result = registered.get(f"__cleanjoin_{step.name}")
    # Within its own loop, newer releases of ansible-core have an expression in its place, and a retry has no item.
    results = result.get("results", [result]) if isinstance(result, Mapping) else []
    return [it for it in results if "item" in it or not step.chooses_helper]


def _taken(step: type[Step[Any]], result: Result, host: str) -> Taken:
    taken = result["taken"]
    number, its = int(taken["try"]), plain(taken["hosts"][host])
    if isinstance(its, dict):
        return Taken(number, parse(result_type(step), its))
    return Taken(number, None, its or error_of(result), str(taken["task"]), bool(result.get("helper_left")))
