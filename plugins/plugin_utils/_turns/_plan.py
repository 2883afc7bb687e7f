"""A plan: the turns that the hosts are to take, and the outcomes that stand until then."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._rules.decision import Case
from .._outcome import Outcome


@dataclass(frozen=True)
class Turn:
    """A tasks file, for a control plane, for a batch of workers, or as a stage that all hosts go through."""

    role: str
    tasks: str
    cases: Mapping[str, Case] = field(default_factory=dict)  # by the host that runs the tasks
    hosts: Sequence[str] = ()  # that take a turn which has no cases
    helpers: Sequence[str] = ()  # the control planes to work through, best first
    in_order: bool = False  # Such turns come first, and one after another.
    needs_the_last: bool = False  # It is skipped unless the last such turn has gone well for all its hosts.
    operation: str = ""  # for which a stage looks at the hosts


@dataclass(frozen=True)
class Plan:
    turns: Sequence[Turn] = ()
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    before: Mapping[str, Outcome] = field(default_factory=dict)  # what this play had come to for each host


def batches(cases: Mapping[str, Case], size: int) -> Iterator[dict[str, Case]]:
    """With no more hosts than there are forks, none waits for a fork while its lease runs out."""
    items = [*cases.items()]
    return (dict(items[start : start + size]) for start in range(0, len(items), size))


def as_variable(plan: Plan, run: Mapping[str, Any]) -> dict[str, Any]:
    """Ansible includes files in the order in which it first hears of them, from whichever host.

    So each host with a case includes every turn that is in order, and take_turn.yml lets only the right one act.
    """
    turns: list[dict[str, Any]] = []
    own, last = defaultdict(list), None
    for number, turn in enumerate(plan.turns):
        file = {"role": f"cleanjoin.k8s.{turn.role}", "tasks": turn.tasks}
        turns.append(
            {
                "id": uuid.uuid4().hex[:12],
                "label": ", ".join(case.name for case in turn.cases.values()) or turn.tasks.replace("_", " "),
                "file": file,
                "entry": {"role": "cleanjoin.k8s._attempt", "tasks": "take_turn"} if turn.in_order else file,
                "cases": {host: asdict(case) for host, case in turn.cases.items()},
                "helpers": turn.helpers,
                "after": last if turn.needs_the_last else None,
                "operation": turn.operation,
            }
        )
        if turn.needs_the_last:
            last = {"id": turns[-1]["id"], "hosts": [*turn.cases]}
        for host in () if turn.in_order else (*turn.cases, *turn.hosts):
            own[host].append(number)
    in_order = [number for number, turn in enumerate(plan.turns) if turn.in_order]
    for host in dict.fromkeys(host for turn in plan.turns for host in turn.cases):
        own[host][:0] = in_order
    return {
        "changed": False,
        "run": run["id"],
        "turns": turns,
        "order": own,
        "outcomes": {name: asdict(it) for name, it in plan.outcomes.items()},
        "before": {name: asdict(it) for name, it in plan.before.items()},
    }
