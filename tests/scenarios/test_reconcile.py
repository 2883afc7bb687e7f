"""`reconcile`. The cluster is its own management cluster, and the Machines are custom resources on it."""

import json
import os

import pytest

from tests.scenarios.rig import bare, observe
from tests.support.machines import DEFINITION, machine
from tests.support.programs import kubernetes_programs


@pytest.mark.exhaustive
def test_a_dead_member_with_no_node_goes_once_no_machine_provisions_and_an_unnamed_one_stays(lab, controller):
    first, _, third = bare.cluster(lab, 3)
    observe.etcdctl(first, "member", "add", "x", "--learner", "--peer-urls=https://10.77.0.9:2380")
    dead, unnamed = observe.member_id(first, "n3"), observe.member_id(first, "")
    third.off()
    observe.until("the Node to go", lambda: not observe.kubectl(first, "delete", "node", "n3", check=False).returncode)
    observe.kubectl(first, "create", "-f-", input=json.dumps(DEFINITION))
    create = json.dumps(machine("new"))
    observe.until("Machines", lambda: not observe.kubectl(first, "create", "-f-", input=create, check=False).returncode)
    controller.inventory("cp1", "cp2")
    controller.environment["PATH"] = f"{kubernetes_programs()}{os.pathsep}{os.environ['PATH']}"
    kubeconfig = controller.write("management.conf", first.run("cat", "/etc/kubernetes/admin.conf").stdout)
    controller.variables["cleanjoin_management_kubeconfig"] = kubeconfig
    before = observe.members(first)
    orphan = f"etcd member {dead} (n3)"
    others = {"cp1": "unchanged", "cp2": "unchanged", f"etcd member {unnamed} (unnamed)": "skipped"}

    run = controller.play("audit").expect_faults(
        ("dead_voter", dead, "reconcile"),
        ("member_without_node", dead, "reconcile"),
        ("unstarted_learner", unnamed, "etcd_member"),
    )
    assert run.audit["failures_tolerated"] == 0

    run = controller.play("reconcile").expect(**others, **{orphan: "skipped"})
    assert "The Machine default/new has no node reference" in run.report[orphan]["cause"]
    assert observe.members(first) == before

    observe.kubectl(first, "patch", "machine", "new", "--type=merge", "-p", json.dumps(machine("new", node_name="n2")))
    run = controller.play("reconcile", "--check").expect(**others, **{orphan: "unchanged"})
    assert f"remove the voter {dead}" in run.report[orphan]["planned"]
    assert observe.members(first) == before

    controller.play("reconcile").expect(**others, **{orphan: "committed"})
    assert observe.members(first) == {key: member for key, member in before.items() if key != dead}
    assert observe.cluster_state(first)["our keys"] == []
