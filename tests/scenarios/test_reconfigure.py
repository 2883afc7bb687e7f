"""`reconfigure`, judged by the hosts' processes and files. The reports are named in the tests that have them."""

import json
import re

import pytest
from cryptography import x509

from tests.scenarios.rig import bare, expiry, observe, running
from tests.scenarios.rig.controller import FAIL, WORKERS
from tests.scenarios.rig.tripwire import Tripwire
from tests.scenarios.rig.writer import writing_to

API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_WHO_IS_LEFT = "while [ -d /proc/$1 ]; do sleep 0.1; done; cat /proc/$2/comm 2>&- || echo nobody"  # when etcd has ended


def wanting(controller, **flags):
    """The cluster's documents, with these flags of the API server. The controller has them as they are changed."""
    documents = bare.documents()
    extra = documents["ClusterConfiguration"]["apiServer"]["extraArgs"]
    extra += [{"name": name.replace("_", "-"), "value": it} for name, it in flags.items()]
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    return documents


def stored(host, name="kubeadm-config"):
    return observe.kubectl(host, "get", "configmap", name, "-nkube-system", "-ojsonpath={.data}").stdout


def names_shown_by(host, port):
    extension = expiry.shown_at(host, port).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return {str(it.value) for it in extension.value}


def test_a_flag_is_shown_and_restarts_only_its_component_and_a_second_run_changes_nothing(first, controller):
    controller.inventory("cp1")
    cluster = wanting(controller)["ClusterConfiguration"]
    cluster["scheduler"] = {"extraArgs": [{"name": "v", "value": "3"}]}
    cluster["scheduler"]["extraEnvs"] = [{"name": "WORD", "value": "hunter2"}]
    cluster["apiServer"]["certSANs"] = ["api.lab.test"]
    files, processes, names = running.files(first), running.processes(first), names_shown_by(first, 6443)

    plan = controller.play("reconfigure", "--check", "--diff", "-v").expect(cp1="unchanged")
    assert {"+--v: 3", "+api.lab.test"} <= set(plan.output.splitlines())
    assert "restart kube-scheduler;" in plan.report["cp1"]["planned"]
    assert "hunter2" not in plan.output
    assert running.files(first) == files

    controller.play("reconfigure").expect(cp1="committed")
    assert running.restarted(first, processes) == {"kube-scheduler"}
    assert "--v=3" in running.flags(first, "kube-scheduler")
    assert names_shown_by(first, 6443) == {*names, "api.lab.test"}
    assert "api.lab.test" in stored(first)

    controller.play("reconfigure").expect(cp1="unchanged")
    assert observe.cluster_state(first)["our keys"] == []


@pytest.mark.exhaustive
def test_every_host_is_taken_back_if_the_last_fails_and_the_rerun_finishes(lab, controller):
    control_planes = bare.cluster(lab, 3)
    first, [worker] = control_planes[0], bare.blank_hosts(lab, WORKERS["w1"])
    bare.join(first, worker, control_plane=False)
    hosts, names = [*control_planes, worker], ("cp1", "cp2", "cp3", "w1")
    controller.inventory(*names)
    documents = wanting(controller, max_requests_inflight="500")
    documents["ClusterConfiguration"]["etcd"]["local"] |= {"serverCertSANs": ["etcd.lab.test"]}
    documents["ClusterConfiguration"]["etcd"]["local"]["extraArgs"][0]["value"] = "4000000000"
    documents["KubeletConfiguration"]["podPidsLimit"] = 999
    files, configuration = [*map(running.files, hosts)], stored(first)
    verify = controller.write("verify.yml", [FAIL | {"when": "inventory_hostname == 'w1'"}])

    with writing_to(first):
        run = controller.play("reconfigure", cleanjoin_verify_tasks=verify).expect(**dict.fromkeys(names, "reverted"))
        assert [name for name in names if run.report[name]["cause"]] == ["w1"]
        assert ([*map(running.files, hosts)], stored(first)) == (files, configuration)
        assert all("inflight" not in running.flags(it, "kube-apiserver") for it in control_planes)

        ids = running.processes(second := control_planes[1])
        second.sh(f"(set -- {ids['etcd']} {ids['kube-apiserver']}; {_WHO_IS_LEFT}) > /run/left 2>&1 < /dev/null &")
        controller.play("reconfigure").expect(**dict.fromkeys(names, "committed"))

    assert second.run("cat", "/run/left").stdout == "nobody\n"  # kubeadm#2991
    for host in control_planes:
        assert "--max-requests-inflight=500" in running.flags(host, "kube-apiserver")
        assert "--quota-backend-bytes=4000000000" in running.flags(host, "etcd")
        assert "etcd.lab.test" in names_shown_by(host, 2379)
    live = json.loads(observe.kubectl(first, "get", "--raw", "/api/v1/nodes/n11/proxy/configz").stdout)
    assert live["kubeletconfig"]["podPidsLimit"] == 999
    assert "podPidsLimit: 999" in stored(first, "kubelet-config")
    assert observe.cluster_state(first)["our keys"] == []
    controller.play("reconfigure").expect(**dict.fromkeys(names, "unchanged"))


@pytest.mark.exhaustive
def test_the_member_is_named_whose_silence_keeps_the_api_server_from_serving(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    wanting(controller)["ClusterConfiguration"]["scheduler"] = {"extraArgs": [{"name": "v", "value": "3"}]}

    def cut_off(_host):
        second.cut_off(from_the_machine=False)
        observe.until("the API server to notice", lambda: not observe.is_ready(first))

    wire = Tripwire()
    wire.before["await_host"] = cut_off
    wire.after["await_host"] = lambda _host: second.unblock_ports()
    with wire.on(first, second):
        run = controller.play("reconfigure", cleanjoin_step_timeout=30, **wire.variables)

    assert run.outcomes["cp1"] == "reverted"
    assert re.search(r"etcd has no quorum .*n2 at https://10.77.0.2:2379", run.report["cp1"]["cause"])


@pytest.mark.exhaustive
def test_an_unknown_flag_is_named_and_the_only_control_plane_serves_again(first, controller):
    controller.inventory("cp1")
    wanting(controller, no_such_flag="1")
    files = running.files(first)

    run = controller.play("reconfigure").expect(cp1="reverted")

    assert "unknown flag: --no-such-flag" in run.report["cp1"]["cause"]
    assert (running.files(first), observe.is_ready(first)) == (files, True)
    assert observe.cluster_state(first)["our keys"] == []


@pytest.mark.exhaustive
def test_what_is_unsafe_or_would_drop_an_edit_is_refused_and_a_patch_is_followed(first, controller):
    controller.inventory("cp1")

    def refusal(**variables):
        files = running.files(first)
        run = controller.play("reconfigure", **variables).expect(cp1="refused")
        assert running.files(first) == files
        return run.report["cp1"]["cause"]

    cluster = wanting(controller)["ClusterConfiguration"]
    cluster |= {"networking": {"podSubnet": "10.9.0.0/16"}, "controlPlaneEndpoint": "n1:6443"}
    cause = refusal()
    assert ("networking.podSubnet" in cause, "controlPlaneEndpoint" in cause) == (True, True)
    wanting(controller, service_cluster_ip_range="10.8.0.0/16")
    assert "--service-cluster-ip-range of kube-apiserver cannot be changed" in refusal()
    wanting(controller)["KubeletConfiguration"]["maxPod"] = 5
    assert "does not know: maxPod" in refusal()

    # kubeadm#950, and kubeadm#2823
    wanting(controller)
    first.sh("cp /etc/kubernetes/manifests/kube-scheduler.yaml{,.bak}")
    assert "kube-scheduler.yaml.bak" in refusal()
    first.sh("rm /etc/kubernetes/manifests/*.bak; echo 'podPidsLimit: 7' >> /var/lib/kubelet/config.yaml")
    assert "podPidsLimit is 7, and would be not set" in refusal()

    patch = {"metadata": {"annotations": {"lab.test/patched": "anew"}}}
    first.write("/etc/kubeadm-patches/kube-apiserver+merge.json", json.dumps(patch))
    run = controller.play("reconfigure", cleanjoin_discard_edits=True).expect(cp1="committed")
    assert "podPidsLimit is 7" in run.report["cp1"]["warnings"][0]
    assert "lab.test/patched: anew" in first.run("cat", API_SERVER).stdout
    assert "podPidsLimit" not in first.run("cat", "/var/lib/kubelet/config.yaml").stdout
