"""Put together the look that a playbook needs at a host.

Ansible compiles whatever a module imports anew in every task, so each part is imported only where it is needed.
"""

from __future__ import annotations

import json
import time
from dataclasses import dataclass
from typing import Any, Optional

from .._distributions import choice as distributions
from .._host import manifests, services
from .._rules.attempt import Candidate, Result, Target
from . import basics, validity


@dataclass(frozen=True)
class Look:
    joiner: Optional[Candidate] = None  # what the host would become, if it is blank
    target: Optional[Target] = None
    closely: bool = False
    for_joiners: bool = False
    for_audit: bool = False
    for_a_change: bool = False
    for_an_update: bool = False
    examine: bool = False
    listen_for: int = 0


def look(request: Look) -> Result:
    began = time.time()
    would_be, to_join, for_audit = request.joiner, request.target, request.for_audit
    facts = basics.of_host(would_be, to_join)
    distribution = distributions.named(facts["distribution"])
    facts["manifest_faults"] = manifests.faults()
    if facts["runs_api_server"] or for_audit or request.for_a_change:
        from . import pki

        facts["certificates"] = pki.of_host(distribution)
        facts["unread_kubeconfigs"] = pki.unread(distribution, facts["certificates"]) if request.for_a_change else {}
    if facts["runs_api_server"] and basics.is_settled(facts):
        from . import census

        facts.update(census.of_cluster(distribution, for_audit=for_audit or request.for_an_update))
        if request.for_joiners and "cluster" in facts:
            facts.update(census.for_joiners(distribution, has_member=bool(facts["cluster"]["members"])))
        if request.for_an_update and "cluster" in facts and not distribution.traits.against_updates:
            facts.update(distribution.update_steps().describe())
    if request.closely:
        from . import inspection

        inspection.add_to(facts, would_be, to_join, distribution)
    elif would_be and request.examine and facts["is_outside"]:
        facts.update(distribution.examination(would_be, to_join).in_full(request.listen_for))
    if for_audit:
        from . import checkup

        checkup.add_to(facts, distribution)
    if request.for_a_change and facts["authorities"]:
        facts["kubelet_is_enabled"] = services.state(distribution.kubelet_unit).enabled
    _name_the_cause(facts)
    if "cluster" in facts:  # Ansible would walk through thousands of them again and again.
        facts["cluster"]["nodes"] = json.dumps(facts["cluster"]["nodes"])
    return {"changed": False, "facts": facts, "clock": [began, time.time()]}


def _name_the_cause(facts: dict[str, Any]) -> None:
    """All that a server says of a certificate is "Unauthorized", if it does not just hang up."""
    for key, needed in (("cluster_problem", validity.TO_ASK_THE_CLUSTER), ("etcd_problem", validity.TO_ASK_ETCD)):
        if key in facts and (cause := validity.cause(facts, needed)):
            facts[key] = f"{cause} As it is: {facts[key]}"
