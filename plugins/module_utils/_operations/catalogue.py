"""Every step, by the name that its task gives."""

from __future__ import annotations

from typing import Any, get_args, get_origin

from .._rules.results import Done
from . import bootstrap, change, commit, join, leave, look, maintain, renew, restore, teardown, update
from .step import Step

_OPERATIONS = (look, join, commit, bootstrap, leave, restore, change, maintain, renew, update, teardown)

STEPS: dict[str, type[Step[Any]]] = {
    it.name: it
    for operation in _OPERATIONS
    for it in vars(operation).values()
    if isinstance(it, type) and issubclass(it, Step) and it.__module__ == operation.__name__
}


def result_type(step: type[Step[Any]]) -> type[Done]:
    [result] = next(get_args(base) for base in step.__orig_bases__ if get_origin(base))  # type: ignore[attr-defined]
    return result  # type: ignore[no-any-return]
