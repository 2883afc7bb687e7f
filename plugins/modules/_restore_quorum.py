from __future__ import annotations

DOCUMENTATION = r"""
module: _restore_quorum
short_description: Private. Make this host's etcd member a cluster of one
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
options:
  id:
    description: Names the folder for the copy of the data.
    type: str
    required: true
  held_elsewhere:
    description: The hosts on which the data of other members was seen, by member ID.
    type: dict
    required: true
  timeout:
    description: Seconds that each wait may take.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._attempt.module import result_of
from ..module_utils._errors import Failure
from ..module_utils._quorum.restoration import Restoration
from ..module_utils._rules.attempt import Result


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "id": {"type": "str", "required": True},
            "held_elsewhere": {"type": "dict", "required": True},
            "timeout": {"type": "int", "required": True},
        },
        supports_check_mode=True,
    )
    options = module.params

    def restore() -> Result:
        restoration = Restoration(options["id"], options["held_elsewhere"], options["timeout"])
        try:
            return restoration.run(module.check_mode)
        except (Failure, OSError) as failure:
            return {
                "failed": True,
                "changed": restoration.has_begun,
                "refused": not restoration.has_begun,
                "msg": str(failure),
            }

    result = result_of(restore)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)


if __name__ == "__main__":
    main()
