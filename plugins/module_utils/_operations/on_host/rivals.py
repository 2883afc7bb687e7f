"""Two bootstraps at once. Each writes its journal and then looks at the other hosts, so at least one sees the other."""

from __future__ import annotations

from ..._attempt import journal as journals
from ..._errors import Pending, Refusal
from ..._host import layout
from ..._rules.attempt import BOOTSTRAP, Attempt
from ..._waiting import Deadline, wait_for


def require_none(attempt: Attempt) -> None:
    """Runs on another control plane than the attempt's. Of two that see each other, the later gives way."""

    def look() -> None:
        rival = journals.unfinished()
        if rival and rival.attempt.id != attempt.id:
            name = f"attempt {rival.attempt.id} of {rival.attempt.host}"
            if rival.attempt.kind != BOOTSTRAP or rival.intents or rival.attempt.id < attempt.id:
                raise Refusal(f"Another run is building a cluster: {name}.")
            raise Pending(f"{name} would found a cluster too")
        if layout.KUBELET_CONF.exists():
            raise Refusal("Another control plane of the inventory has got a cluster meanwhile.")

    wait_for("another bootstrap to give way", look, Deadline(attempt.step_timeout))
