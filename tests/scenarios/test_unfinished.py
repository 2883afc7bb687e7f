"""Attempts that end in other ways than a failed task, and what the undo path makes of them."""

import pytest

from tests.scenarios.rig import bare, observe, tripwire

pytestmark = pytest.mark.exhaustive

FAIL = {"ansible.builtin.fail": {}}


def test_failures_that_ansible_does_not_describe_are_reverted_too(lab, controller, first):
    workers = bare.blank_hosts(lab, 11, 12)
    controller.inventory("cp1", "w1", "w2")
    before = observe.cluster_state(first), [*map(observe.host_state, workers)]

    for task in ({"ansible.builtin.include_tasks": "missing.yml"}, {**FAIL, "run_once": True}):
        run = controller.play("join", cleanjoin_verify_tasks=controller.write("verify.yml", [task]))

        run.expect(cp1="unchanged", w1="reverted", w2="reverted")
        assert (observe.cluster_state(first), [*map(observe.host_state, workers)]) == before


def test_a_node_that_registers_under_another_name_is_found(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    worker.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--hostname-override=alias\n")
    controller.inventory("cp1", "w1")
    before = observe.cluster_state(first)

    run = controller.play("join", cleanjoin_step_timeout=20).expect(cp1="unchanged", w1="reverted")

    assert "deleted the Node and what it left" in run.report["w1"]["undone"]
    assert observe.cluster_state(first) == before


def test_a_host_that_was_joined_by_hand_since_is_left_alone(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    verify = controller.write("verify.yml", [FAIL])
    controller.play("join", "-lw1", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep").expect(w1="kept")
    worker.run("kubeadm", "reset", "--force")
    observe.kubectl(first, "delete", "node", "n11")
    bare.join(first, worker, control_plane=False)
    node = observe.until("the new Node", lambda: observe.nodes(first).get("n11"))

    wire = tripwire.Tripwire()
    wire.after["abandon"] = lambda _: tripwire.DROP
    with wire.on(first, worker):
        controller.play("recover", "-lw1", **wire.variables).expect(w1="needs_operator")

    assert observe.nodes(first)["n11"]["metadata"]["uid"] == node["metadata"]["uid"]
    assert observe.cluster_state(first)["our keys"] == []
    worker.reboot()
    observe.until("the kubelet", lambda: worker.sh("ss -Hltn sport = 10250").stdout)
    controller.play("join", "-lw1").expect(w1="unchanged")


def test_control_planes_take_their_turns_whatever_the_order_of_the_inventory(lab, controller, first):
    bare.blank_hosts(lab, 2, 3, 11)
    controller.inventory("cp1", "cp2", "cp3", "w1")
    inventory = controller.folder / "hosts.ini"
    # The play's first host is no cluster host, and does not have the variable.
    chosen = "[kube_control_plane:vars]\ncleanjoin_hosts=cp2,cp3\n"
    inventory.write_text(f"[first]\nbastion ansible_connection=local\ncp3\ncp2\n{inventory.read_text()}\n{chosen}")

    controller.play("join").expect(cp2="committed", cp3="committed")

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n3"]
