"""A control plane on another container runtime, in a cluster that bare kubeadm built on containerd 1.7."""

import json

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.real_node import pods
from tests.scenarios.rig.real_node.late import failing_late
from tests.scenarios.rig.real_node.runtimes import Containerd2, CriO

pytestmark = pytest.mark.exhaustive

BAD_FLAG = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--no-such-flag"}]


@pytest.fixture(params=[Containerd2, CriO], ids=["containerd-2", "cri-o"])
def runtime(request):
    return request.param()


def test_a_join_is_reverted_twice_and_commits_and_the_host_is_removed(runtime, lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    runtime.install(joiner)
    joiner.install_network_plugin()
    pods.run_agents(first)
    observe.until("the first agent", lambda: observe.objects(first, "pods", "-lapp=agent"))
    controller.inventory("cp1", "cp2")
    cluster_before, host_before = observe.cluster_state(first), observe.host_state(joiner)

    def require_no_pods():
        assert runtime.containers(joiner) == []
        assert joiner.sh("ip -brief link show type veth | grep -v ^eth0; ls /run/netns", check=False).stdout == ""
        assert joiner.run("pidof", "etcd", "kube-apiserver", "httpd", "conmon", check=False).stdout == ""

    joiner.write("/etc/kubeadm-patches/kube-apiserver1+json.json", json.dumps(BAD_FLAG))
    run = controller.play("join").expect(cp1="unchanged", cp2="reverted")
    joiner.run("rm", "/etc/kubeadm-patches/kube-apiserver1+json.json")

    assert "kube-apiserver keeps crashing" in run.report["cp2"]["cause"]
    assert "unknown flag: --no-such-flag" in run.report["cp2"]["cause"]
    require_no_pods()

    with failing_late(controller, joiner, "join") as late:
        pods.await_agent(first, joiner)
        assert runtime.containers(joiner)

    late.run.expect(cp1="unchanged", cp2="reverted")
    require_no_pods()
    observe.require_cluster_state(first, cluster_before)
    changed = observe.host_state(joiner) ^ host_before
    assert {line for line in changed if "/var/lib/cni" not in line} == set()

    controller.play("join").expect(cp1="unchanged", cp2="committed")

    assert observe.voters(joiner) == ["n1", "n2"]
    assert observe.nodes(joiner)["n2"]["status"]["nodeInfo"]["containerRuntimeVersion"].startswith(runtime.version)
    pods.await_agent(first, joiner)

    controller.play("remove", cleanjoin_hosts="cp2").expect(cp2="committed")

    assert observe.voters(first) == list(observe.nodes(first)) == ["n1"]
    require_no_pods()
