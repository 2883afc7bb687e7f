"""The same story on each version, network and distribution. `tests/run variants` runs them all."""

import pytest

from tests.scenarios.rig import observe
from tests.scenarios.rig.controller import NEWEST, OLDEST
from tests.scenarios.rig.variants import DualStack, IPv6, Kubeadm, Moved, Snap

VARIANTS = {
    "1.31-ansible-2.17": Kubeadm("1.31.4", "2.17.14"),
    "1.32-ansible-2.18": Kubeadm("1.32.3", "2.18.19"),
    "1.33-ansible-2.19": Kubeadm("1.33.4", "2.19.0"),
    "1.34-newest-ansible": Kubeadm(ansible=NEWEST),
    "ipv6": IPv6(ansible=OLDEST),
    "dual-stack": DualStack(),
    "moved": Moved(),
    "snap": Snap(),
}
BY_DEFAULT = ("ipv6",)


@pytest.fixture(params=[pytest.param(it, marks=() if it in BY_DEFAULT else pytest.mark.exhaustive) for it in VARIANTS])
def variant(request):
    return VARIANTS[request.param]


@pytest.fixture
def kubernetes(variant):
    return variant.kubernetes


def test_a_join_fails_before_and_after_the_promotion_and_then_commits(lab, controller, variant):
    first, joiner, worker = hosts = variant.prepare(lab, controller, 1, 2, 11)
    variables = dict(zip(("cp1", "cp2", "w1"), map(variant.variables_of, hosts), strict=True))
    controller.inventory(*variables, **variables)
    controller.play("bootstrap").expect(cp1="committed", cp2="skipped", w1="skipped")
    observe.until("the founder to settle", lambda: observe.has_settled(first))
    cluster_before, host_before = variant.cluster_state(first), observe.host_state(joiner)

    for component, error in variant.errors:
        variant.damage(joiner, component)
        run = controller.play("join", "--limit", "cp2").expect(cp2="reverted")
        variant.mend(joiner, component)

        assert error in run.report["cp2"]["cause"]
        assert variant.cluster_state(first) == cluster_before
        assert observe.host_state(joiner) == host_before

    controller.play("cluster").expect(cp1="unchanged", cp2="committed", w1="committed")

    assert sorted(observe.members(joiner).values()) == [(it.name, variant.peer_url(it), "voter") for it in hosts[:2]]
    nodes = observe.nodes(joiner)
    for host in (joiner, worker):
        status = nodes[host.name]["status"]
        assert [it["address"] for it in status["addresses"][:-1]] == variant.node_addresses(host)
        assert status["nodeInfo"]["kubeletVersion"].startswith(f"v{variant.kubernetes}")
        assert "cleanjoin" not in str(nodes[host.name])
    controller.play("audit").expect_faults()
