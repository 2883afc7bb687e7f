from __future__ import annotations

DOCUMENTATION = r"""
module: _step
short_description: Private. Look at a host, or take a step of an attempt
description:
  - Used by this collection's action plugins, and free to change in any release.
  - It is one module because Ansible takes half a second to pack each different module of a run.
author: The cleanjoin.k8s maintainers
options:
  step:
    description: The name of the step.
    type: str
    required: true
  calls:
    description: As JSON, the C(attempt) and the C(request) of each that takes the step now. They hold credentials.
    type: str
    required: true
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._attempt.module import result_of
from ..module_utils._rules.attempt import Attempt, Result
from ..module_utils._rules.wire import parse

_AT_ONCE = 50
_ONLY_LOOK = (
    "survey",
    "dial",
    "examine",
    "examine_change",
    "foresee_backup",
    "examine_backup",
    "hand_out_backup",
    "drop_copy",
    "foresee_labels",
    "examine_update",
)
_OF_BACKUPS = ("back_up", "foresee_backup", "hand_out_backup", "drop_copy")


def performer(name: str) -> Callable[[dict[str, Any]], Result]:
    """From a call to its result. Only what the step needs is imported, since that is compiled anew in every task."""
    if name == "survey":
        from ..module_utils._survey.look import Look, look

        return lambda call: look(parse(Look, call["request"]))
    if name == "dial":
        from ..module_utils._preflight.dialing import dial_all

        return lambda call: {"changed": False, "blocked": dial_all(call["request"])}
    if name == "restart_kubelet":
        from ..module_utils._host import kubelet

        return lambda _: {"changed": kubelet.restart_if_joined()}
    if name in ("set_labels", "foresee_labels"):
        from ..module_utils._operations import labels

        return lambda call: labels.take(parse(labels.Request, call["request"]), only_look=name == "foresee_labels")
    if name in ("examine_update", "prepare_update", "share_update"):
        from ..module_utils._operations import around_updates

        return lambda call: around_updates.performer(name)(call["request"])
    if name in _OF_BACKUPS:
        return lambda call: _of_a_backup(name, call["request"])
    from ..module_utils._operations.catalogue import STEPS
    from ..module_utils._operations.on_host.host import Host
    from ..module_utils._operations.step import ClusterStep, HostStep

    step = STEPS[name]
    if issubclass(step, HostStep):
        return lambda call: asdict(parse(step, call["request"]).take(Host(parse(Attempt, call["attempt"]))))
    assert issubclass(step, ClusterStep)
    from ..module_utils._operations.in_cluster.cluster import take

    return lambda call: asdict(take(parse(step, call["request"]), parse(Attempt, call["attempt"])))


def _of_a_backup(name: str, request: dict[str, Any]) -> Result:
    from ..module_utils._backup import outbox, taking

    if name == "drop_copy":
        outbox.drop(request["path"])
        return {}
    if name == "hand_out_backup":
        return asdict(taking.hand_out(request["name"], parse(taking.Request, request)))
    from ..module_utils._survey.look import Look, look

    backup = taking.Backup(parse(taking.Request, request), look(Look())["facts"])
    return asdict(backup.take() if name == "back_up" else backup.foresee())


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True},
            "calls": {"type": "str", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    name, calls = module.params["step"], json.loads(module.params["calls"])
    if module.check_mode and name not in _ONLY_LOOK:
        module.fail_json(msg=f"The step {name} has no check mode.")

    perform = performer(name)  # Before any thread, in which imports are not safe.
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        each = pool.map if len(calls) > 1 else map  # A step that is alone may fork.
        replies = list(each(lambda call: result_of(lambda: perform(call)), calls))
    module.exit_json(replies=replies)


if __name__ == "__main__":
    main()
