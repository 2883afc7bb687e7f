"""The base of the action plugins that make a plan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .. import _secrets, _surveyed
from .._surveyed import Host
from .._turns import _outcomes
from .._turns._plan import Plan, as_variable
from . import _withheld
from ._action import ControllerAction, Result, Variables


class PlanAction(ControllerAction):
    def result_of(self, plan: Plan, hosts: Sequence[Host], variables: Variables) -> Result:
        """It takes the place of the plan before it, and keeps that one's outcomes where it has none."""
        so_far = _outcomes.of_all(variables)
        told = {(name, warning) for name, it in so_far.items() for warning in it.warnings}
        warnings = ((name, warning) for name, it in plan.outcomes.items() for warning in it.warnings)
        return {
            **as_variable(replace(plan, outcomes={**so_far, **plan.outcomes}), variables["__cleanjoin_run"]),
            "target": _surveyed.target(hosts),
            "working": _surveyed.working(hosts),
            # A cancelled job leaves the one half on the disk, and -v shows the other.
            "seed": [_withheld.put_aside(_secrets.new_seed()), _secrets.new_seed()],
            "warnings": [f"{name}: {warning}" for name, warning in warnings if (name, warning) not in told],
        }
