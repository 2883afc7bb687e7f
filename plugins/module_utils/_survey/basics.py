"""What every playbook needs to know of a host. The look changes nothing."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from .._attempt import journal as journals
from .._distributions import choice as distributions
from .._errors import Refusal
from .._host import identity, layout, written
from .._rules.attempt import CONTROL_PLANE, Candidate, Secrets, Target


def of_host(candidate: Candidate | None, target: Target | None) -> dict[str, Any]:
    if os.geteuid() != 0:
        raise Refusal("The tasks do not run as root. Set `become: true`.")
    unfinished = journals.unfinished()
    name = unfinished.attempt.distribution if unfinished else distributions.found_here()
    distribution = distributions.named(name)
    candidate = candidate or Candidate(CONTROL_PLANE, "", "", Secrets())
    authorities = written.authorities(written.text_of(layout.KUBELET_CONF))
    return {
        **asdict(identity.here()),
        "distribution": name,
        "traces": distribution.traces(distribution.layout(candidate.kind, candidate.secrets, target)),
        "authorities": authorities,
        "is_outside": not (authorities or unfinished),  # of any cluster and attempt, so preflight examines it
        "registered_name": distribution.flag("kubelet", "hostname-override"),
        "runs_api_server": distribution.runs("kube-apiserver"),
        "unfinished": unfinished and _describe(unfinished),
        "problems": [],
    }


def is_settled(facts: Mapping[str, Any]) -> bool:
    """Whether no attempt has to decide on its place in the cluster. A change leaves that alone."""
    return not facts["unfinished"] or bool(facts["unfinished"]["attempt"].get("change"))


def _describe(journal: journals.Journal) -> dict[str, Any]:
    found = {"attempt": asdict(journal.attempt), "can_advance": journal.can_advance, "has_acted": bool(journal.intents)}
    if journal.teardown and journal.leaver:
        return {**found, "teardown": asdict(journal.teardown), "leaver": asdict(journal.leaver)}
    if journal.update:
        return {**found, "update": asdict(journal.update)}
    return {**found, "restoring": asdict(journal.restoring)} if journal.restoring else found
