import pytest
import yaml

from tests.scenarios.rig import bare, observe

KUBE_VIP = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "kube-vip", "namespace": "kube-system"},
    "spec": {
        "hostNetwork": True,
        "containers": [
            {
                "name": "kube-vip",
                "image": "lab.test/busybox:1",
                "imagePullPolicy": "Never",
                "command": ["httpd", "-f", "-p", "2112"],
            }
        ],
    },
}


@pytest.fixture
def founder(lab, controller):
    """A host with things of its own: a CA, a static Pod, an unrelated container, and a kubelet that is off."""
    [host] = bare.blank_hosts(lab, 1)
    host.run("kubeadm", "init", "phase", "certs", "ca", "--kubernetes-version=v1.34.3")
    host.sh("chown deploy /etc/kubernetes/pki/ca.crt; chmod 440 /etc/kubernetes/pki/ca.key")
    host.write("/etc/kubernetes/manifests/kube-vip.yaml", yaml.safe_dump(KUBE_VIP), 0o640)
    host.write("/var/lib/kubelet/config.yaml", "# kubeadm overwrites this\n", 0o604)
    host.run("systemctl", "disable", "--now", "kubelet")
    host.sh("ctr -n k8s.io run -d --null-io lab.test/busybox:1 bystander sleep 3600")
    controller.inventory("cp1")
    return host


def test_a_failed_init_leaves_the_host_as_it_was_and_the_retry_works(controller, founder):
    founder.break_image("kube-apiserver")
    before = observe.host_state(founder)
    authority = founder.run("cat", "/etc/kubernetes/pki/ca.crt").stdout

    run = controller.play("bootstrap").expect(cp1="reverted")

    assert "kube-apiserver keeps crashing" in run.errors()[-1]
    assert observe.host_state(founder) == before
    # The Pods did run, and their logs were saved before they went.
    saved = founder.run("ls", f"{run.report['cp1']['logs']}/pods").stdout
    assert "kube-vip" in saved
    assert "etcd" in saved
    # Its data is of little use without its keys, which are nowhere else.
    keys = founder.sh("grep -rl 'PRIVATE KEY' /var/lib/cleanjoin /run/cleanjoin").stdout.split()
    assert all("/aside/" in key for key in keys)
    assert any(key.endswith("/pki/sa.key") for key in keys)

    founder.mend_image("kube-apiserver")
    controller.play("bootstrap").expect(cp1="committed")

    assert founder.run("cat", "/etc/kubernetes/pki/ca.crt").stdout == authority
    assert observe.objects(founder, "secrets") == []
    founder.reboot()
    observe.until("the API server after a reboot", lambda: observe.is_ready(founder))


@pytest.mark.exhaustive
def test_a_failed_verify_task_reverts_a_bootstrap_and_its_no_log_holds(controller, founder):
    tasks = [{"ansible.builtin.shell": "echo hunter$((1 + 1)) >&2; false", "no_log": True}]
    before = observe.host_state(founder)

    run = controller.play("bootstrap", "-vvv", cleanjoin_verify_tasks=controller.write("verify.yml", tasks))

    run.expect(cp1="reverted")
    assert "hunter2" not in run.output + str(run.report)
    assert observe.host_state(founder) == before
    assert founder.sh("ls /var/lib/cleanjoin/*/aside/var/lib/etcd/member/wal/*.wal").stdout


@pytest.mark.exhaustive
def test_a_cluster_that_others_have_joined_is_never_reverted(lab, controller, founder):
    verify = controller.write("verify.yml", [{"ansible.builtin.fail": {}}])
    controller.play("bootstrap", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep").expect(cp1="kept")
    bare.join(founder, *bare.blank_hosts(lab, 11), control_plane=False)
    observe.until("the worker's Node", lambda: "n11" in observe.nodes(founder))

    run = controller.revert("cp1").expect(cp1="needs_operator")

    assert "others have joined its cluster (n11)" in run.report["cp1"]["left"][0]
    founder.reboot()
    observe.until("the API server after a reboot", lambda: observe.is_ready(founder))
    assert sorted(observe.nodes(founder)) == ["n1", "n11"]
    assert "cleanjoin" not in str(observe.as_kubeadm_leaves_it(founder, founder))
    controller.play("cluster").expect(cp1="unchanged")
