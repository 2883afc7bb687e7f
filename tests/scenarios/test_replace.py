"""`replace`, on clusters that bare kubeadm built."""

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.writer import writing_to

pytestmark = pytest.mark.exhaustive


def test_the_first_host_which_is_the_endpoint_is_reimaged_and_replaced(lab, controller):
    first, second, _ = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    members, old_id, old_node = observe.members(second), observe.member_id(second, "n1"), observe.nodes(second)["n1"]
    first = bare.reimage(lab, first)

    run = controller.play("join", "-lcp1").expect(cp1="refused")
    assert old_id in run.report["cp1"]["cause"]
    assert "cleanjoin.k8s.replace -e cleanjoin_hosts=cp1" in run.report["cp1"]["cause"]
    assert observe.members(second) == members

    with writing_to(second):
        controller.play("replace", cleanjoin_hosts="cp1").expect(cp1="committed")

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n3"]
    assert members.keys() - observe.members(first).keys() == {old_id}
    assert observe.nodes(first)["n1"]["metadata"]["uid"] != old_node["metadata"]["uid"]
    first.run("kubectl", "--cache-dir=/tmp/kube", "get", "nodes")  # through the endpoint
    assert set(first.sh("grep -h server: /etc/kubernetes/*.conf").stdout.split()) == {
        "server:",
        "https://10.77.0.1:6443",
    }


def test_a_voter_whose_data_was_emptied_gets_a_new_member_and_a_second_run_changes_nothing(lab, controller):
    first, _, third = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    old_id = observe.member_id(first, "n3")
    third.sh("systemctl stop kubelet; pkill -9 -x etcd; rm -r /var/lib/etcd/member")
    third.sh("sed -i s/-state=existing/-state=new/ /etc/kubernetes/manifests/etcd.yaml; systemctl start kubelet")

    controller.play("audit").expect_faults(("dead_voter", "cp3", "replace"))
    with writing_to(first):
        controller.play("replace", cleanjoin_hosts="cp3").expect(cp3="committed")

    members = observe.members(first)
    assert observe.voters(first) == ["n1", "n2", "n3"]
    assert old_id not in members
    controller.play("replace", cleanjoin_hosts="cp3").expect(cp3="unchanged")
    assert observe.members(first) == members


def test_a_dead_voter_is_named_to_a_joiner_which_replaces_it_with_another_name_and_address(lab, controller):
    first, _, third = bare.cluster(lab, 3)
    old_id = observe.member_id(first, "n3")
    third.off()
    [successor] = bare.blank_hosts(lab, 4)
    controller.inventory("cp1", "cp2", "cp4")

    run = controller.play("join", "-lcp4").expect(cp4="refused")
    assert f"{old_id} (n3" in run.report["cp4"]["cause"]
    assert "cleanjoin.k8s.replace" in run.report["cp4"]["cause"]

    controller.variables.update(cleanjoin_hosts="cp4", cleanjoin_old_name="n3")
    successor.run("tee", "/usr/local/sbin/kubelet", input="#!/bin/sh\necho Kubernetes v1.99.0\n")
    successor.run("chmod", "+x", "/usr/local/sbin/kubelet")
    run = controller.play("replace").expect(cp4="refused")
    assert "v1.99.0" in run.report["cp4"]["cause"]
    assert observe.voters(first) == ["n1", "n2", "n3"]

    successor.run("rm", "/usr/local/sbin/kubelet")
    run = controller.play("replace", "--check").expect(cp4="unchanged")
    assert f"remove the voter {old_id}" in run.report["cp4"]["planned"]
    assert observe.voters(first) == ["n1", "n2", "n3"]

    with writing_to(first):
        controller.play("replace").expect(cp4="committed")

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n4"]
