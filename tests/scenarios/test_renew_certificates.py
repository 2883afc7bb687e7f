"""`renew_certificates`, judged by handshakes and by the files. The reports are named in the tests that have them."""

import re

import pytest

from tests.scenarios.rig import bare, expiry, observe
from tests.scenarios.rig.controller import FAIL, WORKERS
from tests.scenarios.rig.expiry import KUBELETS, PKI
from tests.scenarios.rig.writer import writing_to
from tests.support.authority import in_days

FILES = "find /etc/kubernetes /var/lib/kubelet/pki -type f -exec sha256sum {} + -exec stat -c '%n %a %U' {} + | sort"


def containers(host):
    """The ID of each component's."""
    listed = host.sh("ctr -n k8s.io tasks list | awk '/RUNNING/ {print $1, $2}'").stdout.splitlines()
    found = {host.run("cat", f"/proc/{pid}/comm").stdout.strip(): name for name, pid in map(str.split, listed)}
    del found["busybox"]  # The lab's pause, which runs in every Pod.
    return found


def require_served(host):
    leaves = expiry.leaves(host)
    assert expiry.shown_at(host, 6443) == leaves[f"{PKI}/apiserver.crt"]
    assert expiry.shown_at(host, 2379) == leaves[f"{PKI}/etcd/server.crt"]
    assert observe.is_ready(host)


def require_heartbeats(witness):
    earlier = observe.heartbeats(witness)
    observe.until("every kubelet", lambda: all(it > earlier[name] for name, it in observe.heartbeats(witness).items()))


def test_a_failed_check_puts_the_earlier_ones_back_and_a_renewal_leaves_etcd_running(first, controller):
    controller.inventory("cp1")
    files, earlier, running = first.sh(FILES).stdout, expiry.leaves(first), containers(first)

    verify = controller.write("verify.yml", [FAIL])
    controller.play("renew_certificates", cleanjoin_verify_tasks=verify).expect(cp1="reverted")
    assert first.sh(FILES).stdout == files
    require_served(first)

    controller.play("renew_certificates", cleanjoin_kubeconfig_dest="admin.conf").expect(cp1="committed")
    assert [file for file, it in expiry.leaves(first).items() if it == earlier[file]] == [KUBELETS]
    require_served(first)
    # website#28875: they read their certificates only when they start.
    assert {name for name, it in containers(first).items() if it == running[name]} == {"etcd"}
    assert (controller.folder / "admin.conf").read_text() == first.run("cat", "/etc/kubernetes/admin.conf").stdout
    assert first.sh("grep -rl 'PRIVATE KEY\\|key-data' /var/lib/cleanjoin", check=False).stdout == ""
    assert observe.cluster_state(first)["our keys"] == []


@pytest.mark.exhaustive
def test_one_command_brings_back_a_cluster_whose_certificates_have_all_expired(lab, controller):
    control_planes = bare.cluster(lab, 3)
    first, [worker] = control_planes[0], bare.blank_hosts(lab, WORKERS["w1"])
    bare.join(first, worker, control_plane=False)
    hosts, names = [*control_planes, worker], ("cp1", "cp2", "cp3", "w1")
    controller.inventory(*names)
    tokens = observe.objects(first, "secrets")
    expiry.expire(first, *hosts)
    for host in (hosts[1], worker):  # Their kubelets cannot even start. The others' programs still run.
        host.reboot()
    assert not any(map(observe.is_ready, control_planes))

    audit = controller.play("audit")
    assert audit.status
    assert audit.audit["faults"][0]["command"].startswith("ansible-playbook cleanjoin.k8s.renew_certificates")
    # kubernetes#102556: kubeadm's own check leaves the kubelets out.
    assert any(it["subject"] == "w1" and f"{KUBELETS} expired" in it["message"] for it in audit.audit["warnings"])
    before = observe.untouched([worker])
    plan = controller.play("renew_certificates", "--check").expect(**dict.fromkeys(names, "unchanged")).report
    assert all("kubelet.conf" in it["planned"] for it in plan.values())
    assert observe.untouched([worker]) == before

    run = controller.play("renew_certificates", "-vvv").expect(**dict.fromkeys(names, "committed"))

    for host in hosts:
        assert min(it.not_valid_after_utc for it in expiry.leaves(host).values()) > in_days(360)
        assert host.sh("ls /etc/kubernetes/bootstrap*", check=False).stdout == ""
    for host in control_planes:
        require_served(host)
    require_heartbeats(first)
    observe.kubectl(first, "logs", "--namespace=kube-system", "etcd-n2", "--tail=1")
    assert observe.objects(first, "secrets") == tokens
    assert re.findall(r"PRIVATE KEY|key-data|LS0tLS1CRUdJTiB[SF]|\b[a-z0-9]{6}\.[a-z0-9]{16}\b", run.output) == []
    controller.play("audit").expect_faults()


@pytest.mark.exhaustive
def test_a_serving_cluster_loses_no_write_and_a_kubelet_gets_a_certificate_that_it_renews(lab, controller):
    first, second = bare.cluster(lab, 2)
    [worker] = bare.blank_hosts(lab, WORKERS["w1"])
    bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "cp2", "w1")
    # kubeadm#1753: one that is written into kubelet.conf never changes.
    worker.sh(rf"""sed -i "s|\(client-[a-z]*\): .*|\1-data: $(base64 -w0 {KUBELETS})|" /etc/kubernetes/kubelet.conf""")
    files, earlier = worker.sh(FILES).stdout, expiry.leaves(worker)[KUBELETS]

    verify = controller.write("verify.yml", [FAIL])
    controller.play("renew_certificates", "-lw1", cleanjoin_verify_tasks=verify).expect(w1="reverted")
    assert worker.sh(FILES).stdout == files
    with writing_to(second):
        controller.play("renew_certificates").expect(cp1="committed", cp2="committed", w1="committed")

    assert expiry.leaves(worker).keys() == {KUBELETS}
    assert expiry.leaves(worker)[KUBELETS] != earlier
    require_heartbeats(first)
    controller.play("renew_certificates", "-lw1").expect(w1="unchanged")


@pytest.mark.exhaustive
def test_a_ca_that_is_external_or_near_its_end_fails_the_run(first, controller):
    controller.inventory("cp1")
    first.sh(f"cd {PKI}; for key in ca front-proxy-ca etcd/ca; do mv $key.key $key.away; done")
    files = first.sh(FILES).stdout
    assert "external" in controller.play("renew_certificates").expect(cp1="refused").report["cp1"]["cause"]
    assert first.sh(FILES).stdout == files

    first.sh(f"cd {PKI}; mv ca.away ca.key; mv etcd/ca.away etcd/ca.key")
    expiry.shorten_the_ca(first, in_days(20))
    others = {f"the CA {PKI}/ca.crt": "needs_operator", "other certificates of cp1": "needs_operator"}
    run = controller.play("renew_certificates").expect(cp1="committed", **others)
    assert f"{in_days(20):%Y-%m-%d}" in run.report[f"the CA {PKI}/ca.crt"]["cause"]
    assert "front-proxy-client.crt" in run.report["other certificates of cp1"]["cause"]
    require_served(first)


@pytest.mark.exhaustive
def test_the_control_plane_is_left_running_if_its_kubelet_would_not_start_it_again(first, controller):
    controller.inventory("cp1")
    first.sh("echo 'maxPods: many' >> /var/lib/kubelet/config.yaml")
    files, running = first.sh(FILES).stdout, containers(first)

    run = controller.play("renew_certificates").expect(cp1="needs_operator")

    assert "The kubelet does not stay up" in run.report["cp1"]["cause"]
    assert (first.sh(FILES).stdout, containers(first), observe.is_ready(first)) == (files, running, True)
