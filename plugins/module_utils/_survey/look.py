"""Put together the look that a playbook needs at a host.

Ansible compiles whatever a module imports anew in every task, so each part is imported only where it is needed.
"""

from __future__ import annotations

import json
import time
from typing import Any

from .._attempt import distribution as distributions
from .._attempt.model import Result, Secrets, Target, Wish
from .._kubeadm import manifests
from . import basics, validity


def look(
    wish: dict[str, str] | None = None,
    secrets: Secrets | None = None,
    *,
    closely: bool = False,
    for_joiners: bool = False,
    for_audit: bool = False,
    examine: bool = False,
    listen_for: int = 0,
    target: dict[str, Any] | None = None,
) -> Result:
    began = time.time()
    would_be = Wish(**wish, secrets=secrets) if wish and secrets else None
    to_join = Target(**target) if target else None
    facts = basics.of_host(would_be, to_join)
    distribution = distributions.named(facts["distribution"])
    facts["manifest_faults"] = manifests.faults()
    if facts["runs_api_server"] or for_audit:
        from . import pki

        facts["certificates"] = pki.of_host(distribution)
    if facts["runs_api_server"] and not facts["unfinished"]:
        from . import census

        facts.update(census.of_cluster(distribution, for_audit=for_audit))
        if for_joiners and "cluster" in facts:
            facts.update(census.for_joiners(distribution, has_member=bool(facts["cluster"]["members"])))
    if closely:
        from . import inspection

        inspection.add_to(facts, would_be, to_join, distribution)
    elif would_be and examine and facts["is_outside"]:
        facts.update(distribution.examination(would_be, to_join).in_full(listen_for))
    if for_audit:
        from . import checkup

        checkup.add_to(facts, distribution)
    _name_the_cause(facts)
    if "cluster" in facts:  # Ansible would walk through thousands of them again and again.
        facts["cluster"]["nodes"] = json.dumps(facts["cluster"]["nodes"])
    return {"changed": False, "facts": facts, "clock": [began, time.time()]}


def _name_the_cause(facts: dict[str, Any]) -> None:
    """All that a server says of a certificate is "Unauthorized", if it does not just hang up."""
    for key, needed in (("cluster_problem", validity.TO_ASK_THE_CLUSTER), ("etcd_problem", validity.TO_ASK_ETCD)):
        if key in facts and (cause := validity.cause(facts, needed)):
            facts[key] = f"{cause} As it is: {facts[key]}"
