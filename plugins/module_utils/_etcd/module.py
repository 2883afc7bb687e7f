"""What the etcd modules share: their options, and how an outcome becomes a result."""

from __future__ import annotations

from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from .._errors import Failure
from .._public import PublicModule
from .._waiting import Checkpoint, Deadline
from .change import Change, Outcome, Unconfirmed
from .cluster import Cluster
from .connection import connect
from .matching import Selector
from .model import Member
from .tls import Certificates
from .transports import CHOICES

_CONNECTION_OPTIONS = {
    "endpoints": {"type": "list", "elements": "str"},
    "ca_cert": {"type": "path"},
    "client_cert": {"type": "path"},
    "client_key": {"type": "path", "no_log": False},
    "transport": {"type": "str", "choices": list(CHOICES), "default": "auto"},
    "wait_timeout": {"type": "int", "default": 120},
}

SELECTOR_OPTIONS = {
    "id": {"type": "str"},
    "peer_urls": {"type": "list", "elements": "str"},
    "name": {"type": "str"},
}
CHANGE_OPTIONS = {**SELECTOR_OPTIONS, "_attempt": {"type": "dict"}}

# From the cluster and the roles' attempt, to the change's checkpoint.
Permit = Callable[[Cluster, dict[str, Any]], Checkpoint]
# What the roles' attempt writes down of the change.
Sequel = Callable[[Cluster, dict[str, Any], Outcome], None]


def etcd_module(options: dict[str, Any], **constraints: Any) -> AnsibleModule:
    return PublicModule(
        argument_spec={**_CONNECTION_OPTIONS, **options},
        required_together=[("client_cert", "client_key")],
        required_by={"client_cert": "ca_cert"},
        supports_check_mode=True,
        **constraints,
    )


def cluster_of(module: AnsibleModule) -> Cluster:
    params = module.params
    certificates = None
    if params["ca_cert"] is not None:
        certificates = Certificates(params["ca_cert"], params["client_cert"], params["client_key"], are_options=True)
    return connect(params["endpoints"], certificates, params["transport"])


def deadline_of(module: AnsibleModule) -> Deadline:
    if module.params["wait_timeout"] < 0:
        raise Failure("wait_timeout cannot be negative.")
    return Deadline(module.params["wait_timeout"])


def run_change(
    module: AnsibleModule,
    kind: type[Change],
    permit: Permit,
    otherwise: Callable[[Cluster], Checkpoint],
    then: Sequel | None = None,
) -> None:
    """`otherwise` gives the checkpoint of a call that is not the roles'."""
    try:
        selector = Selector.parse(**{option: module.params[option] for option in SELECTOR_OPTIONS})
        cluster, attempt = cluster_of(module), module.params["_attempt"]
        checkpoint = permit(cluster, attempt) if attempt else otherwise(cluster)
        outcome = kind(cluster, selector, deadline_of(module), module.check_mode, checkpoint).run()
        if attempt and then:
            then(cluster, attempt, outcome)
    except Failure as failure:
        module.fail_json(msg=str(failure), changed=isinstance(failure, Unconfirmed))
    for warning in outcome.warnings:
        module.warn(warning)
    result = {"changed": outcome.changed, **outcome.details}
    if module._diff:
        result["diff"] = {"before": _listing(outcome.before), "after": _listing(outcome.after)}
    module.exit_json(**result)


def _listing(members: list[Member]) -> str:
    return "".join(
        f"{member.id or '(new)'} {member.name or '(unnamed)'} {','.join(member.peer_urls)} "
        f"{'learner' if member.is_learner else 'voter'}\n"
        for member in sorted(members, key=lambda member: member.peer_urls)
    )
