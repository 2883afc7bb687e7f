"""Hosts from one image, which on the lab share their kernel and DMI data too."""

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.controller import FAIL

pytestmark = pytest.mark.exhaustive


def test_clones_join_and_none_is_taken_for_another(lab, controller):
    [first] = bare.cluster(lab, 1)
    original, clone = hosts = bare.blank_hosts(lab, 11, 12)
    for host in hosts:
        host.write("/etc/machine-id", first.run("cat", "/etc/machine-id").stdout)
    clone.run("hostname", original.name)
    controller.inventory("cp1", "w1", "w2", w2={"cleanjoin_node_name": "n12"})
    blank = observe.host_state(original)
    failing = {"cleanjoin_verify_tasks": controller.write("verify.yml", [FAIL]), "cleanjoin_on_failure": "keep"}

    run = controller.play("join", "-lw1", **failing).expect(w1="kept")
    assert run.report["w1"]["warnings"] == []

    # The inventory now leads to the clone, whose disk was copied meanwhile.
    [attempt] = original.sh("ls /var/lib/cleanjoin").stdout.split()
    journal = f"/var/lib/cleanjoin/{attempt}/journal.json"
    clone.write(journal, original.run("cat", journal).stdout, 0o600)
    lab.write_inventory(controller.folder / "hosts.ini", {"cp1": 1}, {"w1": 12})
    before = observe.nodes(first)["n11"]["metadata"]["uid"], observe.untouched([clone])
    assert "is foreign" in controller.play("recover", "-lw1").expect(w1="refused").report["w1"]["cause"]
    assert (observe.nodes(first)["n11"]["metadata"]["uid"], observe.untouched([clone])) == before
    clone.run("rm", "-r", "/var/lib/cleanjoin")

    original.reboot()
    controller.inventory("cp1", "w1", "w2", w2={"cleanjoin_node_name": "n12"})
    edited = bare.documents()
    edited["ClusterConfiguration"]["apiServer"]["extraArgs"] += [{"name": "oidc-client-secret", "value": "hunter2"}]
    edited["KubeletConfiguration"]["maxPods"] = 7
    run = controller.play("join", "-lw2", cleanjoin_kubeadm_config=[*edited.values()]).expect(w2="committed")
    of_cluster, of_kubelet = run.report["w2"]["warnings"]
    assert "applied: apiServer.extraArgs.oidc-client-secret is set (hidden" in of_cluster
    assert "applied: maxPods is 7 there and not set in the cluster." in of_kubelet
    assert "hunter2" not in run.output

    controller.play("recover").expect(cp1="unchanged", w1="reverted", w2="unchanged")
    assert sorted(observe.nodes(first)) == ["n1", "n12"]
    assert observe.host_state(original) == blank
