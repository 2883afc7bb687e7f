from __future__ import annotations

DOCUMENTATION = r"""
module: _survey
short_description: Private. Look at a host and its cluster
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
options:
  kind:
    description: The kind of attempt that the host may make. Without it, the host's variables are not read.
    type: str
  closely:
    description: Also ask who is alive, as an audit or a repair must.
    type: bool
    default: false
  node_name:
    description: Filled in by the action plugin.
    type: str
    default: ""
  address:
    description: Filled in by the action plugin.
    type: str
    default: ""
  secrets:
    description: Filled in by the action plugin.
    type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._attempt.inspection import inspect
from ..module_utils._attempt.model import Secrets
from ..module_utils._attempt.module import run_and_exit
from ..module_utils._attempt.survey import Wish, survey


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "kind": {"type": "str"},
            "closely": {"type": "bool", "default": False},
            "node_name": {"type": "str", "default": ""},
            "address": {"type": "str", "default": ""},
            "secrets": {"type": "str", "no_log": True},
        },
        supports_check_mode=True,
    )
    options = module.params
    wish = None
    if options["kind"]:
        wish = Wish(options["kind"], options["node_name"], options["address"], Secrets.parse(options["secrets"]))
    run_and_exit(module, lambda: (inspect if options["closely"] else survey)(wish))


if __name__ == "__main__":
    main()
