"""Tables and the closing summary, for the screen. No I/O."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ._outcome import SKIPPED, UNCHANGED, Outcome

_ALL_NAMED, _SOME_NAMED = 12, 3


def lay_out(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def summary(outcomes: Mapping[str, Outcome]) -> str:
    """A row for each outcome, and then all that there is to tell of each host, those that have failed last."""
    rows, stories = defaultdict(list), defaultdict(list)
    has_failures = any(outcome.fails for outcome in outcomes.values())
    for name, outcome in outcomes.items():
        rows[outcome.outcome].append(name)
        is_idle = outcome.outcome in (UNCHANGED, SKIPPED) and not (outcome.planned or outcome.attempt)
        if outcome.outcome == SKIPPED and is_idle and not (has_failures or outcome.earlier_attempts):
            continue
        if (lines := outcome.explanation()) or outcome.summary or outcome.planned:
            stories[outcome.fails, "\n  ".join([outcome.headline(), *lines])].append(name)
    table = lay_out([("HOST", "OUTCOME"), *((names(hosts), outcome) for outcome, hosts in rows.items())])
    told = (f"{', '.join(stories[key])}: {key[1]}" for key in sorted(stories, key=lambda key: key[0]))
    return "\n\n".join(["\n".join(table), *told])


def names(hosts: Sequence[str]) -> str:
    if len(hosts) <= _ALL_NAMED:
        return ", ".join(hosts)
    return f"{', '.join(hosts[:_SOME_NAMED])} and {len(hosts) - _SOME_NAMED} more"
