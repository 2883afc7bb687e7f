"""Which tasks of the role `revert` carry out each verdict."""

from __future__ import annotations

from ...module_utils._operations.look import Situation
from ...module_utils._rules.attempt import BOOTSTRAP, CONTROL_PLANE
from ...module_utils._rules.decision import Verdict


def for_a_restore(verdict: Verdict) -> list[str]:
    return {Verdict.ROLL_FORWARD: ["keep_restored"], Verdict.ROLL_BACK: ["put_back"]}.get(verdict, [])


def for_verdict(now: Situation) -> list[str]:
    """Ansible keeps to their order only for a host that is alone in its turn, so a worker's join gets one."""
    if now.attempt.change:
        return ["end_change"] if now.is_unfinished else []
    take_away = ["remove_member", "roll_back"] if now.attempt.kind == CONTROL_PLANE else ["roll_back"]
    if now.attempt.departure:
        roll_back = ["call_off"]
    else:
        roll_back = ["roll_back_bootstrap"] if now.attempt.kind == BOOTSTRAP else take_away
    return {
        Verdict.ROLL_BACK: roll_back,
        Verdict.ROLL_FORWARD: ["roll_forward"],
        Verdict.REMOVE: ["take_over", *take_away],
        Verdict.RESTART_ETCD: ["restart_etcd"],
        Verdict.IN_USE: ["leave_alone"],
        Verdict.SUPERSEDED: ["leave_alone"],
    }.get(now.verdict, [])
