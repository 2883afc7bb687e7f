from __future__ import annotations

DOCUMENTATION = r"""
module: _cluster_step
short_description: Private. Take one step of an attempt in the cluster, from a control plane
description: Used by this collection's roles, and free to change in any release.
author: The cleanjoin.k8s maintainers
extends_documentation_fragment: cleanjoin.k8s._step
"""

from ..module_utils._attempt.cluster import CLUSTER_STEPS, run_on_helper
from ..module_utils._attempt.module import run_step


def main() -> None:
    run_step(CLUSTER_STEPS, run_on_helper)


if __name__ == "__main__":
    main()
