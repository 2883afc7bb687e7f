"""A stand-in for kubeadm 1.36 and later, which lack the phase `control-plane-join/etcd`. The rest is a real one's."""

SCRIPT = r"""#!/bin/bash
set -o pipefail
REAL "${@//control-plane-join\/etcd/lost}" 2>&1 |
    sed -u -e '/^  \/etcd /d' -e 's|name: lost|name: control-plane-join/etcd|'
"""


def around(real):
    return SCRIPT.replace("REAL", str(real))
