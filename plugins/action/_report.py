"""Say how each host ended: on the screen, in the job's statistics and in the report file."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path

from ansible.utils.display import Display

from ..plugin_utils import _table
from ..plugin_utils._outcome import COMMITTED, SKIPPED, UNCHANGED, Outcome
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        run, hostvars = self._task.args["run"], variables["hostvars"]
        # Hosts that an earlier role of this play has dropped are included.
        found = ((name, hostvars[name].get("__cleanjoin_outcome")) for name in variables["ansible_play_hosts_all"])
        outcomes = {
            name: Outcome(**outcome).after([Outcome(**it) for it in hostvars[name].get("__cleanjoin_earlier", [])])
            for name, outcome in found
            if outcome
        }
        # The run's first host answers for the attempts that have no host in it.
        first = next(iter(run["hosts"]), variables["inventory_hostname"])
        strays = {name: Outcome(**it) for name, it in hostvars[first].get("__cleanjoin_strays", {}).items()}
        outcomes.update(strays)
        for name, cautions in self._task.args["cautions"].items():
            outcomes[name] = replace(outcomes[name], warnings=[*map(str, cautions)])
        report = {"check_mode": self._task.check_mode, "hosts": {name: asdict(it) for name, it in outcomes.items()}}
        if "audit" in self._task.args:
            report["audit"] = plain(self._task.args["audit"])

        failures = {name: outcome for name, outcome in outcomes.items() if outcome.fails}
        for name in (*run["hosts"], *strays):
            outcome = outcomes[name]
            is_quiet = outcome.outcome in (UNCHANGED, SKIPPED) and not outcome.planned and not outcome.attempt
            if outcome.outcome == COMMITTED and not (outcome.summary or outcome.explanation()):
                continue  # The table says it all.
            if not is_quiet or (outcome.cause and (failures or outcome.outcome == UNCHANGED or name in strays)):
                Display().display("\n  ".join([f"{name}: {outcome.headline()}", *outcome.explanation()]))
        if run["report"]:
            try:
                Path(plain(run["report"])).write_text(json.dumps(report, indent=2) + "\n")
            except OSError as error:
                Display().warning(f"cleanjoin_report cannot be written: {error}")
        founders = (name for name in run["control_planes"] if name in outcomes and outcomes[name].outcome == COMMITTED)
        source = next(iter((*self._task.args["working"], *founders)), "")
        wants_kubeconfig = run["kubeconfig_dest"] and not failures.keys() >= set(run["hosts"])
        errors = {name: f"{it.cause} [{it.headline()}]".strip() for name, it in failures.items()}
        for name in strays.keys() & errors.keys():
            errors.setdefault(first, f"{name}: {errors[name]}")
        is_the_end = not self._task.args["more_follows"] or errors.keys() >= set(variables["ansible_play_batch"])
        return {
            "changed": False,
            "table": _table.of_outcomes(outcomes) if is_the_end and outcomes and "audit" not in report else "",
            "kubeconfig_source": source if wants_kubeconfig else "",
            "failures": {name: error for name, error in errors.items() if name in run["hosts"]},
            "ansible_stats": {"data": {"cleanjoin": report}, "per_host": False, "aggregate": False},
        }
