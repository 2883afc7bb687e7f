"""`audit` and `cleanup`, after joins that bare kubeadm has failed at."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.writer import writing_to


def test_the_learner_of_a_blocked_join_is_named_and_removed_and_the_host_then_joins(lab, controller):
    [first] = bare.cluster(lab, 1)
    [joiner] = bare.blank_hosts(lab, 2)
    operators_own = ["/etc/kubernetes/pki/encryption.yaml", "/var/lib/kubelet/config.json"]
    for path in operators_own:
        joiner.write(path, "{}")
    controller.inventory("cp1", "cp2")
    members = observe.members(first)
    bare.fail_at_the_learner(first, joiner, seconds=10)
    learner = observe.member_id(first, "")

    run = controller.play("audit")

    run.expect_faults(("unstarted_learner", "cp2", "cleanup"), ("half_joined", "cp2", "cleanup"))
    assert learner in run.audit["faults"][0]["message"]
    assert [line for line in run.output.splitlines() if line.startswith("cp2  ") and learner in line]

    def lasting_state():
        files = joiner.sh("find /etc /var/lib/etcd; test ! -e /var/lib/cleanjoin; systemctl is-active kubelet")
        return observe.cluster_state(first), files.stdout

    before = lasting_state()
    run = controller.play("cleanup", "--check", cleanjoin_hosts="cp2").expect(cp2="unchanged")
    assert f"remove the learner {learner}" in run.report["cp2"]["planned"]
    assert lasting_state() == before

    with writing_to(first):
        controller.play("cleanup", cleanjoin_hosts="cp2").expect(cp2="reverted")

    assert observe.members(first) == members
    assert observe.cluster_state(first)["our keys"] == []
    assert joiner.sh("find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f").stdout.split() == operators_own
    assert joiner.sh("ctr -n k8s.io containers list -q").stdout == ""
    joiner.sh("test -s /var/lib/cleanjoin/*/aside/etc/kubernetes/pki/ca.key")
    controller.play("audit").expect_faults()

    joiner.unblock_ports()
    controller.play("join").expect(cp1="unchanged", cp2="committed")
    assert observe.voters(first) == ["n1", "n2"]

    run = controller.play("cleanup", cleanjoin_hosts="cp2").expect(cp2="refused")
    assert "cleanjoin.k8s.remove -e cleanjoin_hosts=cp2" in run.report["cp2"]["cause"]
    assert observe.voters(first) == ["n1", "n2"]


@pytest.mark.exhaustive
def test_a_join_is_left_alone_while_kubeadm_runs_and_undone_once_its_host_is_reset_or_gone(lab, controller):
    [first] = bare.cluster(lab, 1)
    second, third = bare.blank_hosts(lab, 2, 3)
    controller.inventory("cp1", "cp2", "cp3")
    members = observe.members(first)

    with ThreadPoolExecutor(1) as pool:
        failure = pool.submit(bare.fail_at_the_learner, first, second, seconds=45)
        observe.until("the learner", lambda: len(observe.members(first)) == 2)
        run = controller.play("cleanup", cleanjoin_hosts="cp2").expect(cp2="refused")
        assert observe.member_id(first, "") in run.report["cp2"]["cause"]
    failure.result()

    second.run("kubeadm", "reset", "--force")
    assert len(observe.members(first)) == 2
    controller.play("cleanup", cleanjoin_hosts="cp2").expect(cp2="reverted")
    assert observe.members(first) == members

    bare.fail_at_the_learner(first, third, seconds=10)
    third.off()
    run = controller.play("cleanup", cleanjoin_hosts="cp3").expect(cp3="reverted")
    assert "CA keys" in run.report["cp3"]["left"][0]
    assert observe.members(first) == members
    controller.play("audit").expect_faults()


@pytest.mark.exhaustive
def test_a_host_of_another_cluster_is_named_and_never_cleaned(lab, controller):
    bare.cluster(lab, 1)
    [stranger] = bare.blank_hosts(lab, 11)
    stranger.run("kubeadm", "init", "phase", "certs", "ca", "--kubernetes-version=1.34.3")
    stranger.run("kubeadm", "init", "phase", "kubeconfig", "kubelet", "--kubernetes-version=1.34.3")
    controller.inventory("cp1", "w1")
    before = observe.host_state(stranger)

    controller.play("audit").expect_faults(("other_cluster", "w1", "remove"))
    for playbook in ("cleanup", "remove", "replace"):
        run = controller.play(playbook, cleanjoin_hosts="w1").expect(w1="refused")
        assert "another cluster" in run.report["w1"]["cause"]

    assert observe.host_state(stranger) == before
