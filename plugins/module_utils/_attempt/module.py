"""What the roles' private modules share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from .._errors import Failure
from .._host import programs
from .model import Announce, Attempt, Result, Secrets, Unreadable


def run_and_exit(module: AnsibleModule, step: Callable[[], Result]) -> None:
    programs.extend_path()
    try:
        result = step()
    except (Failure, OSError) as error:
        module.fail_json(msg=programs.redact(str(error)), unreadable=isinstance(error, Unreadable))
    else:
        module.exit_json(**result)


def run_step(steps: Sequence[str], perform: Callable[[str, Attempt, dict[str, Any], Announce], Result]) -> None:
    module = AnsibleModule(
        argument_spec={
            "attempt": {"type": "dict", "required": True},
            "step": {"type": "str", "required": True, "choices": list(steps)},
            "given": {"type": "dict", "default": {}},
            "announced": {"type": "bool", "default": False},
            "secrets": {"type": "str", "no_log": True},
        }
    )
    options = module.params
    given = dict(options["given"])
    if options["secrets"]:
        given["secrets"] = Secrets.parse(options["secrets"])

    def announce(text: str) -> None:
        # A module cannot print. The action plugin does, and runs the step again.
        if not options["announced"]:
            module.exit_json(changed=False, announcement=text)

    run_and_exit(module, lambda: perform(options["step"], Attempt(**options["attempt"]), given, announce))
