from __future__ import annotations

DOCUMENTATION = r"""
module: _step
short_description: Private. Look at a host, or take a step of an attempt
description:
  - Used by this collection's action plugins, and free to change in any release.
  - It is one module because Ansible takes half a second to pack each different module of a run.
author: The cleanjoin.k8s maintainers
options:
  side:
    description: Whether the step only looks, concerns the attempt's own host, or concerns the cluster.
    type: str
    required: true
    choices: [look, host, cluster]
  step:
    description: The name of the step.
    type: str
    required: true
  calls:
    description: For each attempt that takes the step now, the C(attempt) and what the step is C(given).
    type: list
    elements: dict
    required: true
  secrets:
    description: For each call, its credentials and the user's kubeadm documents as JSON, or an empty text.
    type: list
    elements: str
    required: true
  withheld:
    description: The secrets for which O(calls) has stand-ins, by those, as JSON.
    type: str
    default: ""
"""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._attempt.model import Attempt, Result, Secrets
from ..module_utils._attempt.module import result_of

_AT_ONCE = 50


def performer(side: str, step: str, calls: list[dict[str, Any]]) -> Callable[[dict[str, Any], dict[str, Any]], Result]:
    """From an attempt and what it is given, to the result.

    Only what the step needs is imported, since all of that is compiled anew in every task.
    """
    if side == "host":
        from ..module_utils._host_steps.dispatch import run_on_host

        return lambda attempt, given: run_on_host(step, Attempt(**attempt), given)
    if side == "cluster":
        from ..module_utils._cluster_steps.dispatch import performer as on_helper

        perform = on_helper(step, [Attempt(**call["attempt"]) for call in calls])
        return lambda attempt, given: perform(Attempt(**attempt), given)
    if step == "dial":
        from ..module_utils._preflight.dialing import dial_all

        return lambda _, given: {"changed": False, "blocked": dial_all(**given)}
    from ..module_utils._survey.look import look

    return lambda _, given: look(**given)


def restored(calls: list[dict[str, Any]], withheld: str) -> list[dict[str, Any]]:
    text = json.dumps(calls)
    for stand_in, secret in json.loads(withheld or "{}").items():
        text = text.replace(json.dumps(stand_in), json.dumps(secret))
    return list(json.loads(text))


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "side": {"type": "str", "required": True, "choices": ["look", "host", "cluster"]},
            "step": {"type": "str", "required": True},
            "calls": {"type": "list", "elements": "dict", "required": True},
            "secrets": {"type": "list", "elements": "str", "required": True, "no_log": True},
            "withheld": {"type": "str", "default": "", "no_log": True},
        },
        supports_check_mode=True,
    )
    side, step, calls, secrets = (module.params[name] for name in ("side", "step", "calls", "secrets"))
    if module.check_mode and side != "look":
        module.fail_json(msg=f"The step {step} has no check mode.")

    calls = restored(calls, module.params["withheld"])
    perform = performer(side, step, calls)  # Before any thread, in which imports are not safe.

    def reply(call: dict[str, Any], its_secrets: str) -> Result:
        given = {**call["given"], **({"secrets": Secrets.parse(its_secrets)} if its_secrets else {})}
        return result_of(lambda: perform(call["attempt"], given))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        each = pool.map if len(calls) > 1 else map  # A step that is alone may fork.
        replies = list(each(reply, calls, secrets))
    module.exit_json(replies=replies)


if __name__ == "__main__":
    main()
