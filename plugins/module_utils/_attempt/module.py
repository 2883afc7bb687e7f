"""What the roles' private modules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from .._errors import Failure
from .._host import programs


def run_and_exit(module: AnsibleModule, step: Callable[[], dict[str, Any]]) -> None:
    programs.extend_path()
    try:
        result = step()
    except (Failure, OSError) as error:
        module.fail_json(msg=programs.redact(str(error)))
    else:
        module.exit_json(**result)


def step_module(steps: Sequence[str]) -> AnsibleModule:
    return AnsibleModule(
        argument_spec={
            "attempt": {"type": "dict", "required": True},
            "step": {"type": "str", "required": True, "choices": list(steps)},
            "given": {"type": "dict", "default": {}},
            "secrets": {"type": "str", "no_log": True},
        }
    )
