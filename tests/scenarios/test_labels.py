"""Labels and taints from a bootstrap and a join on, as kubectl shows them."""

import pytest

from tests.scenarios.rig import bare, observe

ROLE = "node-role.kubernetes.io/worker"


def seen(control_plane, name):
    """Without what Kubernetes, kubeadm and the lab put there."""
    node = observe.nodes(control_plane)[name]
    labels = {key: it for key, it in node["metadata"]["labels"].items() if "/" not in key or key == ROLE}
    taints = [f"{it['key']}:{it['effect']}" for it in node["spec"].get("taints", ())]
    return labels, {it for it in taints if not it.startswith(("node.kubernetes.io/", "lab.test/"))}


@pytest.mark.exhaustive
def test_they_are_set_at_the_join_and_kept_true(lab, controller):
    first, _ = bare.blank_hosts(lab, 1, 11)
    worker = {"cleanjoin_node_labels": {ROLE: None, "rack": 7}, "cleanjoin_node_taints": ["gpu=yes:NoSchedule"]}
    controller.inventory("cp1", "w1", cp1={"cleanjoin_node_taints": []}, w1=worker)

    controller.play("cluster").expect(cp1="committed", w1="committed")

    assert seen(first, "n1") == ({}, set())
    assert seen(first, "n11") == ({ROLE: "", "rack": "7"}, {"gpu:NoSchedule"})

    observe.kubectl(first, "label", "node", "n11", "theirs=1")
    observe.kubectl(first, "taint", "node", "n11", "theirs:NoSchedule")
    before = seen(first, "n11")
    worker = {"cleanjoin_node_labels": ["rack=8"], "cleanjoin_node_taints": ["strict:NoExecute"]}
    controller.inventory("cp1", "w1", cp1={"cleanjoin_node_taints": []}, w1=worker)

    plan = controller.play("cluster", "--check").expect(cp1="unchanged", w1="unchanged")

    assert "set the taint strict:NoExecute, which evicts" in plan.report["w1"]["planned"]
    assert seen(first, "n11") == before

    run = controller.play("cluster").expect(cp1="unchanged", w1="committed")

    assert f"removed the label {ROLE}" in run.report["w1"]["done"]
    assert seen(first, "n11") == ({"rack": "8", "theirs": "1"}, {"strict:NoExecute", "theirs:NoSchedule"})
    controller.play("join").expect(cp1="unchanged", w1="unchanged")
