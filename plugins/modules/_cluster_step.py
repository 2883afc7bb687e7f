from __future__ import annotations

DOCUMENTATION = r"""
module: _cluster_step
short_description: Private. Take one step of an attempt in the cluster, from a control plane
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
extends_documentation_fragment: cleanjoin.k8s._step
"""

from ..module_utils._attempt.helper import Helper
from ..module_utils._attempt.model import Attempt, Secrets
from ..module_utils._attempt.module import run_and_exit, step_module


def main() -> None:
    module = step_module(Helper.STEPS)
    options = module.params
    given = dict(options["given"])
    if options["secrets"]:
        given["secrets"] = Secrets.parse(options["secrets"])
    run_and_exit(module, lambda: getattr(Helper(Attempt(**options["attempt"])), options["step"])(**given))


if __name__ == "__main__":
    main()
