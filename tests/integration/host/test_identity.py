"""The MAC addresses of a container, which here is a network namespace with no way out."""

import os
import subprocess

from tests.support.programs import collections_path, oldest_python

SHOW = "from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.identity import *; print(*mac_addresses())"
SCRIPT = """
"$0" -c "$1"
ip link add eth0 address 02:00:00:00:00:01 type veth peer name cali1 address ee:ee:ee:ee:ee:ee
"$0" -c "$1"
ip link add docker0 type bridge
ip link add eth1 type veth peer name cali2
"$0" -c "$1"
"""


def test_what_comes_and_goes_beside_its_first_interface_makes_no_difference():
    environment = {"PYTHONPATH": str(collections_path()), "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    argv = ["unshare", "--net", "sh", "-ec", SCRIPT, oldest_python(), SHOW]
    shown = subprocess.run(argv, env=environment, capture_output=True, text=True, check=True).stdout
    assert shown.splitlines() == ["", "02:00:00:00:00:01", "02:00:00:00:00:01"]
