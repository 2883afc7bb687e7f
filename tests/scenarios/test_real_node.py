"""Hosts as production has them: etcd 3.6, kube-vip for the endpoint, kube-proxy, CoreDNS and flannel."""

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.real_node import addons, flannel, kube_vip, pods
from tests.scenarios.rig.real_node.late import failing_late
from tests.scenarios.rig.writer import writing_to

pytestmark = pytest.mark.exhaustive


@pytest.fixture
def etcd_version():
    return "3.6"


@pytest.fixture
def equip(lab, controller):
    """Gives the controller its configuration, and returns what makes a blank host ready for it."""
    archives = [kube_vip.image(), flannel.image(), *addons.archives()]
    documents = bare.documents()
    addons.enable(documents)
    cluster = documents["ClusterConfiguration"]
    cluster.update(controlPlaneEndpoint=f"{kube_vip.ADDRESS}:6443", networking={"podSubnet": flannel.NETWORK})
    cluster["etcd"]["local"]["imageTag"] = lab.etcd_tag
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]

    def equip(host):
        host.run("mkdir", "/lib/modules")  # kube-proxy mounts it.
        flannel.prepare(host)
        for archive in archives:
            host.import_image(archive)
        return host

    return equip


def test_a_reverted_bootstrap_leaves_no_virtual_address_though_kube_vip_had_to_be_killed(lab, controller, equip):
    [host] = map(equip, bare.blank_hosts(lab, 1))
    kube_vip.install(host, "super-admin.conf")
    controller.inventory("cp1")
    before = observe.host_state(host)

    with failing_late(controller, host, "bootstrap") as late:
        kube_vip.freeze(host)

    late.run.expect(cp1="reverted")
    assert not kube_vip.holders(host)
    assert observe.host_state(host) == before


def test_a_service_answers_while_control_planes_are_reverted_joined_removed_and_replaced(lab, controller, equip):
    first, second, third, worker = map(equip, bare.blank_hosts(lab, 1, 2, 3, 11))
    kube_vip.install(first, "super-admin.conf")
    kube_vip.install(second)
    kube_vip.install(third)
    controller.inventory("cp1", "cp2", "w1")

    controller.play("cluster").expect(cp1="committed", cp2="committed", w1="committed")

    flannel.deploy(second)
    addons.settle_coredns_on(second)
    pods.run_agents(second)
    controller.inventory("cp1", "cp2", "cp3", "w1")

    def require_its_pods_reached(host):
        address = pods.await_agent(second, host)
        observe.until(f"the way to the Pods of {host.name}", lambda: pods.fetch(worker, address))

    def require_endpoint_among(*hosts):
        observe.until("one holder of the address", lambda: len(kube_vip.holders(*hosts)) == 1)
        ask = ("curl", "-fsk", "--max-time", "2", f"https://{kube_vip.ADDRESS}:6443/readyz")
        observe.until("the endpoint", lambda: worker.run(*ask, check=False).stdout == "ok")

    with pods.calling_a_service(second, client=worker, server=second), writing_to(second):
        # A join fails when its host has the virtual address, and kube-vip cannot give that up.
        cluster_before, host_before = observe.cluster_state(second), observe.host_state(third)
        with failing_late(controller, third, "join", "-lcp3") as late:
            require_its_pods_reached(third)
            kube_vip.hand_over(third, [first, second])
            kube_vip.freeze(third)

        late.run.expect(cp3="reverted")
        assert not kube_vip.holders(third)
        require_endpoint_among(first, second)
        observe.require_cluster_state(second, cluster_before)
        changed = observe.host_state(third) ^ host_before
        assert {line for line in changed if "/var/lib/cni" not in line} == set()

        # Its new Node gets another range for its Pods.
        controller.play("join", "-lcp3").expect(cp3="committed")
        assert observe.voters(third) == ["n1", "n2", "n3"]
        require_its_pods_reached(third)

        # The holder of the address loses its disk.
        kube_vip.hand_over(first, [second, third])
        old_member = observe.member_id(second, "n1")
        first = equip(bare.reimage(lab, first))
        kube_vip.install(first)
        require_endpoint_among(second, third)
        controller.play("replace", cleanjoin_hosts="cp1").expect(cp1="committed")

        assert observe.voters(first) == ["n1", "n2", "n3"]
        assert old_member not in observe.members(first)
        require_its_pods_reached(first)
        controller.play("audit").expect_faults()

        # The holder of the address leaves, and again kube-vip cannot give it up.
        kube_vip.hand_over(third, [first, second])
        kube_vip.freeze(third)
        controller.play("remove", cleanjoin_hosts="cp3").expect(cp3="committed")

        assert not kube_vip.holders(third)
        require_endpoint_among(first, second)
        assert observe.voters(first) == ["n1", "n2"]
        assert sorted(observe.nodes(first)) == ["n1", "n11", "n2"]
