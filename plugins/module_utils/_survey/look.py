"""Put together the look that a playbook needs at a host.

Ansible compiles whatever a module imports anew in every task, so each part is imported only where it is needed.
"""

from __future__ import annotations

import json
import time
from typing import Any

from .._attempt import distribution as distributions
from .._attempt.model import Result, Secrets, Target, Wish
from . import basics


def look(
    wish: dict[str, str] | None = None,
    secrets: Secrets | None = None,
    *,
    closely: bool = False,
    for_joiners: bool = False,
    examine: bool = False,
    listen_for: int = 0,
    target: dict[str, Any] | None = None,
) -> Result:
    began = time.time()
    would_be = Wish(**wish, secrets=secrets) if wish and secrets else None
    to_join = Target(**target) if target else None
    facts = basics.of_host(would_be, to_join)
    distribution = distributions.named(facts["distribution"])
    if facts["runs_api_server"] and not facts["unfinished"]:
        from . import census

        facts.update(census.of_cluster(distribution))
        if for_joiners and "cluster" in facts:
            facts.update(census.for_joiners(distribution, has_member=bool(facts["cluster"]["members"])))
    if closely:
        from . import inspection

        inspection.add_to(facts, would_be, distribution)
    elif would_be and examine and facts["is_outside"]:
        facts.update(distribution.examination(would_be, to_join).in_full(listen_for))
    if "cluster" in facts:  # Ansible would walk through thousands of them again and again.
        facts["cluster"]["nodes"] = json.dumps(facts["cluster"]["nodes"])
    return {"changed": False, "facts": facts, "clock": [began, time.time()]}
