"""People carry on after a cancelled run. What they have built stays, and no outcome says what is not so."""

import json

import pytest

from tests.scenarios.rig import bare, observe, tripwire, workloads
from tests.scenarios.rig.controller import FAIL

pytestmark = pytest.mark.exhaustive

SHORT = {"cleanjoin_step_timeout": 30, "cleanjoin_tasks_timeout": 5}
CHECK = {"ansible.builtin.command": "true"}


def cancel(controller, playbook, step, **variables):
    """Once the step has acted."""
    wire = tripwire.Tripwire()
    wire.after[step] = lambda _: controller.cancel()
    with wire.on(*controller.lab.hosts()):
        assert controller.play(playbook, **SHORT, **variables, **wire.variables).report == {}


def cancel_in_verify(controller, playbook):
    verify = controller.write("verify.yml", [CHECK])
    cancel(controller, playbook, "verify", cleanjoin_verify_tasks=verify)


def lift_the_taint(control_plane, host):
    observe.kubectl(control_plane, "taint", "node", host.name, "cleanjoin.k8s/joining-")


def require_ordinary(control_plane, host):
    assert "cleanjoin" not in str(observe.as_kubeadm_leaves_it(control_plane, host))
    assert host.sh("grep -rl cleanjoin /etc/systemd; ls /var/lib/kubelet | grep cleanjoin", check=False).stdout == ""
    assert observe.cluster_state(control_plane)["our keys"] == []


def test_a_cancelled_bootstrap_that_is_in_use_stays_and_is_committed_and_grown(lab, controller):
    founder, _ = bare.blank_hosts(lab, 1, 11)
    controller.inventory("cp1", "w1")
    cancel_in_verify(controller, "bootstrap")
    lift_the_taint(founder, founder)
    observe.kubectl(founder, "create", "namespace", "shop")
    observe.kubectl(founder, "create", "secret", "generic", "orders", "--namespace=shop", "--from-literal=count=7")
    is_untouched = workloads.run_a_pod(founder, founder)
    key = founder.run("cat", "/etc/kubernetes/pki/ca.key").stdout

    run = controller.play("join").expect(cp1="needs_operator", w1="refused")

    assert "default/web" in run.report["cp1"]["cause"]
    assert "cleanjoin_in_use=commit" in run.report["cp1"]["next_steps"][0]
    assert is_untouched()

    controller.play("recover", cleanjoin_in_use="commit").expect(cp1="committed", w1="unchanged")
    require_ordinary(founder, founder)
    controller.play("cluster").expect(cp1="unchanged", w1="committed")

    assert sorted(observe.nodes(founder)) == ["n1", "n11"]
    assert [secret["metadata"]["name"] for secret in observe.objects(founder, "secrets")] == ["orders"]
    assert (founder.run("cat", "/etc/kubernetes/pki/ca.key").stdout, is_untouched()) == (key, True)


@pytest.mark.parametrize("kubernetes", ["1.31.4", "1.34.3"])
def test_only_data_of_the_operators_own_keeps_a_bootstrap_whose_keys_then_go_aside(lab, controller, kubernetes):
    [founder] = bare.blank_hosts(lab, 1)
    controller.inventory("cp1")
    documents = bare.documents()
    documents["ClusterConfiguration"] |= {"kubernetesVersion": f"v{kubernetes}", "proxy": {}, "dns": {}}
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    before = observe.host_state(founder)
    keep = {"cleanjoin_verify_tasks": controller.write("verify.yml", [FAIL]), "cleanjoin_on_failure": "keep"}
    controller.play("bootstrap", **keep).expect(cp1="kept")
    observe.until("the addons", lambda: len(observe.objects(founder, "pods", "--selector=k8s-app")) == 3)
    observe.kubectl(founder, "create", "configmap", "prices", "--from-literal=tea=3")
    key = founder.run("cat", "/etc/kubernetes/pki/ca.key").stdout
    founder.reboot()
    observe.until("the API server", lambda: observe.is_ready(founder))

    run = controller.play("recover").expect(cp1="needs_operator")

    assert run.report["cp1"]["cause"].endswith("its cluster holds ConfigMap default/prices.")
    controller.play("recover", cleanjoin_in_use="revert").expect(cp1="reverted")
    assert founder.sh("cat /var/lib/cleanjoin/*/aside/etc/kubernetes/pki/ca.key").stdout == key
    assert {line for line in observe.host_state(founder) ^ before if "kube" in line} == set()


def test_a_node_that_a_later_kubelet_has_taken_over_stays_while_its_host_is_out_of_reach(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    cancel_in_verify(controller, "join")
    uid = observe.nodes(first)["n11"]["metadata"]["uid"]
    worker.run("kubeadm", "reset", "--force")
    bare.join(first, worker, control_plane=False)
    worker.block_ports(22, verdict="reject with tcp reset")

    assert "is alive" in controller.play("recover").expect(cp1="unchanged", w1="needs_operator").report["w1"]["cause"]
    lift_the_taint(first, worker)
    is_untouched = workloads.run_a_pod(first, worker)
    controller.play("cluster").expect(cp1="unchanged", w1="needs_operator")

    assert (observe.nodes(first)["n11"]["metadata"]["uid"], is_untouched()) == (uid, True)
    worker.unblock_ports()
    controller.play("recover", cleanjoin_in_use="commit").expect(cp1="unchanged", w1="committed")
    require_ordinary(first, worker)


def test_a_voter_that_was_joined_by_hand_stays_when_its_host_is_dropped_from_the_inventory(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    cancel_in_verify(controller, "join")
    attempts = observe.member_id(first, "n2")
    # kubeadm empties etcd's folder before it stops the kubelet, which could start etcd again in between.
    joiner.run("systemctl", "stop", "kubelet")
    observe.etcdctl(first, "member", "remove", attempts)
    joiner.run("kubeadm", "reset", "--force")
    bare.join(first, joiner, control_plane=True)
    members = observe.members(first)
    assert (attempts in members, observe.voters(first)) == (False, ["n1", "n2"])
    controller.inventory("cp1")

    run = controller.play("recover")

    assert sorted(run.outcomes.values()) == ["needs_operator", "unchanged"], run.output[-6000:]
    assert (observe.members(first), sorted(observe.nodes(first))) == (members, ["n1", "n2"])
    assert observe.cluster_state(first)["our keys"] == []


def test_the_guard_holds_no_kubelet_that_was_set_up_by_hand(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    cancel_in_verify(controller, "join")
    worker.run("kubeadm", "reset", "--force")
    observe.kubectl(first, "delete", "node", "n11")
    bare.join(first, worker, control_plane=False)
    worker.reboot()

    assert not observe.kubelet_is_held_back(worker)
    controller.play("recover").expect(cp1="unchanged", w1="needs_operator")
    assert worker.run("systemctl", "is-active", "kubelet").stdout == "active\n"
    require_ordinary(first, worker)


def test_a_node_in_use_that_the_guard_has_held_back_runs_again_and_is_committed(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    cancel_in_verify(controller, "join")
    lift_the_taint(first, worker)
    worker.reboot()
    assert observe.kubelet_is_held_back(worker)

    controller.play("recover").expect(cp1="unchanged", w1="needs_operator")

    assert worker.run("systemctl", "is-active", "kubelet").stdout == "active\n"
    controller.play("recover", cleanjoin_in_use="commit").expect(cp1="unchanged", w1="committed")
    require_ordinary(first, worker)


def test_a_cancelled_removal_takes_no_pod_that_has_come_since_without_a_drain(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "w1")
    cancel(controller, "remove", "commit_departure", cleanjoin_hosts="w1")
    observe.kubectl(first, "uncordon", "n11")
    is_untouched = workloads.run_a_pod(first, worker, budget={"maxUnavailable": 0})

    controller.play("cluster").expect(cp1="unchanged", w1="needs_operator")

    assert is_untouched()
    observe.kubectl(first, "delete", "pdb", "keep-one")
    run = controller.play("remove", cleanjoin_hosts="w1").expect(w1="committed")
    assert "evicted default/web" in run.report["w1"]["done"][0]
    assert sorted(observe.nodes(first)) == ["n1"]


def test_a_journal_that_is_deleted_under_a_live_run_leaves_nothing_in_the_cluster(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    before, wire = observe.cluster_state(first), tripwire.Tripwire()
    wire.after["add"] = lambda _: joiner.run("rm", "-r", "/var/lib/cleanjoin") and None

    with wire.on(first, joiner):
        run = controller.play("join", "-lcp2", **wire.variables).expect(cp2="residue")

    assert "its journal is gone" in run.report["cp2"]["left"][0]
    assert observe.cluster_state(first) == before
    controller.play("cleanup", cleanjoin_hosts="cp2").expect(cp2="reverted")
    controller.play("join", "-lcp2").expect(cp2="committed")


def test_a_kubelet_that_does_not_read_kubeadms_flags_is_reverted_whole_and_joins(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    unit = "[Service]\nExecStart=\nExecStart=/usr/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS\n"
    worker.write("/etc/systemd/system/kubelet.service.d/20-own.conf", unit)
    worker.run("systemctl", "daemon-reload")
    controller.inventory("cp1", "w1")
    before, wire = (observe.cluster_state(first), observe.host_state(worker)), tripwire.Tripwire()

    def fail_with_an_unmarked_node(_):
        assert "cleanjoin" not in json.dumps(observe.nodes(first)["n11"])
        return tripwire.DROP

    wire.after["join_worker"] = fail_with_an_unmarked_node
    with wire.on(first, worker):
        controller.play("join", "-lw1", **wire.variables).expect(w1="reverted")
    assert (observe.cluster_state(first), observe.host_state(worker)) == before

    tainted = {
        "ansible.builtin.shell": "kubectl get node n11 -oyaml | grep cleanjoin.k8s/joining",
        "delegate_to": "cp1",
    }
    tainted["environment"] = {"KUBECONFIG": "/etc/kubernetes/admin.conf"}
    controller.play("join", "-lw1", cleanjoin_verify_tasks=controller.write("verify.yml", [tainted])).expect(
        w1="committed"
    )
    require_ordinary(first, worker)
