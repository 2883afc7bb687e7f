"""Ubuntu 24.04's ansible-core, with jinja2_native, under which it would take a Node's name for a number."""

import pytest

from tests.scenarios.rig import bare, leaks, observe
from tests.scenarios.rig.controller import FAIL


@pytest.mark.exhaustive
def test_a_worker_is_kept_recovered_joined_and_removed(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.ansible = "2.16.3"
    controller.environment.update(leaks.SHOW_ARGUMENTS, ANSIBLE_JINJA2_NATIVE="1")
    controller.inventory("cp1", "w1", w1={"rack": "1e3", "cleanjoin_node_name": "{{ rack }}"})
    before = observe.host_state(worker)
    verify = [leaks.REMEMBER, {"ansible.builtin.import_tasks": controller.write("fail.yml", [FAIL])}]

    run = controller.play(
        "join", "-vvv", cleanjoin_verify_tasks=controller.write("v.yml", verify), cleanjoin_on_failure="keep"
    )

    run.expect(cp1="unchanged", w1="kept")
    assert run.report["w1"]["cause"] == "A later check failed."
    assert sorted(observe.nodes(first)) == ["1e3", "n1"]
    [token] = leaks.remembered([worker])
    assert leaks.found_in(run.output, [token]) == []

    controller.play("recover").expect(cp1="unchanged", w1="reverted")

    assert [*observe.nodes(first)] == ["n1"]
    assert observe.host_state(worker) == before

    controller.play("join", cleanjoin_kubeconfig_dest="admin.conf").expect(cp1="unchanged", w1="committed")

    assert sorted(observe.nodes(first)) == ["1e3", "n1"]
    assert (controller.folder / "admin.conf").read_text() == first.run("cat", "/etc/kubernetes/admin.conf").stdout

    controller.play("remove", cleanjoin_hosts="w1").expect(w1="committed")

    assert [*observe.nodes(first)] == ["n1"]
    assert worker.run("test", "-e", "/etc/kubernetes/kubelet.conf", check=False).returncode
