"""Tables for the screen. No I/O."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ._outcome import UNCHANGED, Outcome

_HEADINGS = ("HOST", "OUTCOME", "CAUSE", "UNDONE", "LEFT", "LOGS")
_THINGS = re.compile(r"member|Pods|credentials|(?:un)?cordon|(?<!cordoned the )\bNode|files")
_HOSTS_NAMED = 3
_CAUSE_WIDTH, _LEFT_WIDTH = 64, 40


def lay_out(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def of_outcomes(outcomes: Mapping[str, Outcome]) -> str:
    """Hosts that have ended alike share a row. What is cut short here stands in full above it, and in the report."""
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name, outcome in outcomes.items():
        alike[_cells(outcome)].append(name)
    return "\n".join(lay_out([_HEADINGS, *((names(hosts), *cells) for cells, hosts in alike.items())]))


def _cells(outcome: Outcome) -> tuple[str, ...]:
    cause = outcome.cause or (outcome.planned and f"would {outcome.planned.partition(',')[0]}")
    problems = outcome.cause.splitlines() if outcome.outcome != UNCHANGED and not outcome.failed_task else []
    cells = (
        outcome.outcome,
        _shorten(problems or [cause], _CAUSE_WIDTH),
        ", ".join(dict.fromkeys(thing for deed in outcome.undone for thing in _THINGS.findall(deed)[:1])),
        _shorten(outcome.left, _LEFT_WIDTH),
        outcome.logs,
    )
    return tuple(cell or "-" for cell in cells)


def _shorten(items: Sequence[str], width: int) -> str:
    first = " ".join(items[0].split()) if items else ""
    more = f" (and {len(items) - 1} more)" if len(items) > 1 else ""
    return (first if len(first) <= width else f"{first[: width - 3].rstrip()}...") + more


def names(hosts: Sequence[str]) -> str:
    rest = len(hosts) - _HOSTS_NAMED
    return ", ".join(hosts[:_HOSTS_NAMED]) + (f" and {rest} more" if rest > 0 else "")
