from __future__ import annotations

DOCUMENTATION = r"""
module: _host_step
short_description: Private. Take one step of an attempt on its own host
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
extends_documentation_fragment: cleanjoin.k8s._step
"""

from ..module_utils._attempt.host import HOST_STEPS, run_on_host
from ..module_utils._attempt.module import run_step


def main() -> None:
    run_step(HOST_STEPS, run_on_host)


if __name__ == "__main__":
    main()
