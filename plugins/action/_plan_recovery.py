"""Turn the unfinished attempts that the survey has found into tasks for the undo path."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from ..module_utils._attempt.model import COMMIT, RECONCILE, REFUSE, REMOVE
from ..plugin_utils import _surveyed
from ..plugin_utils._outcome import REFUSED, SKIPPED, UNCHANGED, Outcome
from ..plugin_utils._revert import _recovery
from ..plugin_utils._revert._undo import Case
from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        operation, run = self._task.args["operation"], self._task.args["run"]
        hosts = _surveyed.hosts(run, self._task.args["other_surveys"], variables["hostvars"])
        found = _recovery.find(hosts, with_strays=operation == "recover" and run["is_whole"])
        if operation == RECONCILE:  # It is asked about no host.
            found = _recovery.Findings()
        strays = found.strays if operation == "recover" else {}

        unknown = _recovery.why_nothing_is_known(hosts) if operation == "recover" and not found.own else ""
        outcomes = dict.fromkeys(run["hosts"], Outcome(REFUSED, unknown) if unknown else Outcome(UNCHANGED))
        outcomes.update({name: Outcome(REFUSED, why) for name, why in found.refusals.items()})
        if self._task.check_mode:
            outcomes.update({name: _planned(case) for name, case in {**found.own, **strays}.items()})
            found.own, strays = {}, {}

        def task_for(name: str, case: Case) -> dict[str, Any]:
            # To `recover`, a live attempt is nothing to mend. To the others, it is in the way.
            if_live = SKIPPED if operation == "recover" else REFUSED
            is_asked_again = operation == case.attempt.departure == REMOVE and run["in_use"] == REFUSE
            if_in_use = COMMIT if is_asked_again else run["in_use"]
            return _task_for(replace(case, name=name, if_live=if_live, if_in_use=if_in_use))

        return {
            "changed": False,
            "own": {name: task_for(name, case) for name, case in found.own.items()},
            "strays": [task_for(name, case) for name, case in strays.items()],
            "outcomes": {name: asdict(outcome) for name, outcome in outcomes.items()},
            **_surveyed.helpers(hosts),
        }


def _task_for(case: Case) -> dict[str, Any]:
    # Before its commit a departure has left its host whole, and that may be the only control plane by now.
    may_help = case.attempt.departure and case.recorded and not (case.leaver or case.out_of_reach)
    # So may a joiner that is in use.
    may_help = may_help or (not case.attempt.departure and case.if_in_use == COMMIT and not case.out_of_reach)
    return {
        **asdict(case),
        "undo_timeout": case.attempt.undo_timeout,
        "last_helpers": [case.name] if may_help else [],
    }


def _planned(case: Case) -> Outcome:
    attempt = case.attempt
    unless = "it has committed, is in use or its run is alive" if case.may_be_live else "it has committed or is in use"
    planned = f"finish attempt {attempt.id}, by reverting it unless {unless}"
    if attempt.departure and not (case.recorded and not case.leaver):
        planned = f"finish attempt {attempt.id} of {attempt.departure}, which has committed, unless it is in use"
    return Outcome(UNCHANGED, planned=planned, attempt=attempt.id, node_name=attempt.node_name)
