"""On real links, in a network namespace of the test's own."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import pod_bridges

from tests.lab.process import CLONE_NEWNET, system_call

RANGES = ["10.244.3.0/24", "fd88:0:0:3::/64"]
BRIDGE = "link add cni0 type bridge"
CABLE = "link add eth0 type veth peer name eth1"


def left_after_release(commands, spare=()):
    def in_a_namespace():
        system_call("unshare", CLONE_NEWNET)  # for this thread, and what it starts
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
        pod_bridges.release(RANGES, spare)
        lines = subprocess.check_output(["ip", "-brief", "address"], text=True).splitlines()
        return [address for line in lines for address in line.split()[2:]]

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(in_a_namespace).result()


def test_an_idle_bridge_loses_the_addresses_of_the_nodes_ranges_and_no_other():
    addresses = ("10.244.3.1/24", "fd88:0:0:3::1/64", "10.88.0.1/16")
    assert left_after_release([CABLE, BRIDGE, *(f"address add {it} dev cni0" for it in addresses)]) == ["10.88.0.1/16"]


@pytest.mark.parametrize(
    ("links", "address", "spare"),
    [
        pytest.param([BRIDGE, CABLE, "link set eth0 master cni0"], "10.244.3.1/24 dev cni0", (), id="a port"),
        pytest.param([CABLE], "10.244.3.1/24 dev eth0", (), id="no bridge"),
        pytest.param([BRIDGE], "10.244.3.1/32 dev cni0", (), id="only within the range"),
        pytest.param([BRIDGE], "10.244.3.1/24 dev cni0", ["10.244.3.1"], id="there before"),
    ],
)
def test_what_may_be_the_hosts_own_stays(links, address, spare):
    assert left_after_release([*links, f"address add {address}"], spare) == address.split()[:1]
