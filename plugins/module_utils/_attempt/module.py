"""What the roles' private modules share."""

from __future__ import annotations

from typing import Callable

from .._errors import Failure, HelperLeft
from .._host import programs
from .._redaction import redact
from .model import Result
from .stored import Unreadable


def result_of(step: Callable[[], Result]) -> Result:
    programs.extend_path()
    try:
        return step()
    except (Failure, OSError) as error:
        kinds = {"unreadable": isinstance(error, Unreadable), "helper_left": isinstance(error, HelperLeft)}
        return {"failed": True, "msg": redact(str(error)), **kinds}
