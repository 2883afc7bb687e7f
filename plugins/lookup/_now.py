from __future__ import annotations

DOCUMENTATION = r"""
name: _now
short_description: Private. What the tasks need to know of the host's turn, as it stands now
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
"""

from dataclasses import asdict
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._operations import restore, update
from ..module_utils._operations.catalogue import STEPS
from ..module_utils._operations.look import Situation
from ..module_utils._operations.step import FORWARD, ModuleStep
from ..module_utils._rules.attempt import RENEW, RESTORE, UPGRADE
from ..plugin_utils._outcome import COMMITTED
from ..plugin_utils._plain import plain
from ..plugin_utils._revert import _lists
from ..plugin_utils._turns import _outcomes
from ..plugin_utils._turns._progress import Variables, progress_of, turn_of, variables_of


class LookupModule(LookupBase):
    def run(self, terms: list[Any], variables: Variables, **_: Any) -> list[dict[str, Any]]:
        return [plain(kubeconfig_sources(variables) if terms == ["kubeconfig_sources"] else now(variables))]


def kubeconfig_sources(variables: Variables) -> dict[str, list[str]]:
    """The first control plane that has one, if any."""
    outcomes = _outcomes.in_this_role(variables["__cleanjoin_run"]["control_planes"], variables)
    is_new = variables["__cleanjoin_run"]["operation"] in (RESTORE, RENEW, UPGRADE)
    committed = [name for name, it in outcomes.items() if it.outcome == COMMITTED and (is_new or not it.summary)]
    working = variables["__cleanjoin_plan"]["working"]
    return {"hosts": ([*committed, *working] if is_new else [*working, *committed])[:1]}


def now(variables: Variables) -> dict[str, Any]:
    host, turn = variables["inventory_hostname"], turn_of(variables)
    if host not in turn["cases"]:
        return {"own_turn": []}
    progress, after = progress_of(variables), turn["after"]
    if progress.case.restoring:
        return {**asdict(progress.case), "lists": _lists.for_a_restore(restore.verdict_on(progress))}
    last = [_outcomes.noted(after["id"], variables_of(it, variables)) for it in after["hosts"]] if after else []
    requests = {name: step.due(progress) for name, step in STEPS.items() if issubclass(step, ModuleStep)}
    return {
        **asdict(progress.case),
        "own_turn": [turn["file"]] if all(it and not it.fails for it in last) else [],
        "is_batch": progress.is_batch,
        "helpers": turn["helpers"],
        "helper": progress.helper or host,  # Without one, no step is delegated that would run.
        "helper_left": any(it.helper_left and not step.chooses_helper for step, it in progress.taken.items()),
        "undo_timeout": progress.case.attempt.undo_timeout,
        "installs": update.installs(progress),
        "lists": _lists.for_verdict(Situation(progress)) if progress.try_number != FORWARD else [],
        **{name: asdict(request) if request else {} for name, request in requests.items()},
    }
