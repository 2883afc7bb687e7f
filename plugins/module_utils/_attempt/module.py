"""What the roles' private modules share."""

from __future__ import annotations

from typing import Callable

from .._errors import Failure, UnusableHelper
from .._host import programs
from .._redaction import redact
from .._rules.attempt import Result
from .stored import Unreadable


def result_of(step: Callable[[], Result]) -> Result:
    programs.extend_path()
    try:
        return step()
    except (Failure, OSError) as error:
        kinds = {"unreadable": isinstance(error, Unreadable), "unusable": isinstance(error, UnusableHelper)}
        return {"failed": True, "msg": redact(str(error)), **kinds}
