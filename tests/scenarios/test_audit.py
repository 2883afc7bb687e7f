"""A cluster with a history: what `audit` and `join` say of it, and that their commands mend it."""

import re

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.controller import WORKERS
from tests.support.authority import Authority, in_days

pytestmark = pytest.mark.exhaustive

ADMIN_CONF = "/etc/kubernetes/admin.conf"


def warnings(run):
    return {(it["kind"], it["subject"]): f"{it['message']} {it['command']}" for it in run.audit["warnings"]}


def test_an_expired_admin_conf_a_restored_member_and_a_lost_scheduler(lab, controller, first):
    _, worker = bare.blank_hosts(lab, 2, WORKERS["w1"])
    controller.inventory("cp1", "cp2", "w1")
    found = warnings(controller.play("audit").expect_faults())
    assert [*found] == [("node_not_ready", "cp1")]
    assert "NetworkPluginNotReady" in found["node_not_ready", "cp1"]

    authority = Authority.of(*(first.run("cat", f"/etc/kubernetes/pki/ca.{it}").stdout for it in ("crt", "key")))
    working, ended = first.run("cat", ADMIN_CONF).stdout, in_days(-2)

    def take_from(kubeconfig, *keys):
        text = first.run("cat", ADMIN_CONF).stdout
        for line in (rf" {key}-data: .*" for key in keys):
            text = re.sub(line, re.search(line, kubeconfig)[0], text)
        first.write(ADMIN_CONF, text)

    take_from(authority.kubeconfig("", authority.issue(until=ended)), "client-certificate", "client-key")
    cause = controller.play("join", "-lw1").expect(w1="refused").report["w1"]["cause"]
    assert f"{ADMIN_CONF} expired on {ended:%Y-%m-%d}" in cause
    first.write(ADMIN_CONF, working)
    take_from(Authority().kubeconfig("", ("", "")), "certificate-authority")
    run = controller.play("audit", "-lcp1").expect_faults(("unknown", "cluster", "renew_certificates"))
    assert f"{ADMIN_CONF} trusts another CA" in run.audit["faults"][0]["message"]
    [renewal] = re.findall(r"kubeadm certs renew admin\.conf", cause)
    assert renewal in run.audit["faults"][0]["command"]
    first.sh(renewal)

    observe.etcdctl(first, "member", "update", observe.member_id(first, "n1"), "--peer-urls=http://localhost:2380")
    run = controller.play("join").expect(cp1="unchanged", cp2="refused", w1="committed")
    [cause] = run.report["cp2"]["cause"].splitlines()
    assert "http://localhost:2380" in cause
    correction = cause.partition("exec etcd-n1 -- ")[2]

    worker.sh("sed -i s/10.77.0.1:/n1:/ /etc/kubernetes/kubelet.conf")
    first.write("/etc/kubernetes/pki/front-proxy-client.crt", authority.issue(until=in_days(1 / 24))[0])
    first.sh("mv /etc/kubernetes/manifests/kube-scheduler.yaml /root")
    lease = ("get", "lease", "kube-scheduler", "-nkube-system", "-ojsonpath={.spec.holderIdentity}")
    observe.until("the scheduler to end", lambda: not observe.kubectl(first, *lease).stdout)
    run = controller.play("audit").expect_faults(("no_scheduler", "cluster", "audit"))
    found = warnings(run)
    assert found["peer_url", "cp1"].endswith(correction)
    assert "cp1's own address" in found["stored_endpoint", "w1"]
    assert "front-proxy-client.crt was issued by another CA" in found["certificate", "cp1"]
    assert "kube-scheduler.yaml is missing" in found["component_down", "cp1"]
    assert "kubelet-client-current.pem" in run.audit["rows"][2]["certificates"][0]["file"]

    first.sh(correction)  # The lab's image of etcd has no etcdctl, and its hosts have.
    first.sh("kubeadm certs renew front-proxy-client; mv /root/kube-scheduler.yaml /etc/kubernetes/manifests")
    controller.play("join", "-lcp2").expect(cp2="committed")
    found = warnings(controller.play("audit").expect_faults())
    assert {kind for kind, _ in found} - {"no_leader"} == {"node_not_ready", "stored_endpoint"}

    for ending, text in zip(("crt", "key"), authority.issue(until=ended), strict=True):
        first.write(f"/etc/kubernetes/pki/apiserver.{ending}", text)
    observe.until("the API server to load it", lambda: not observe.is_ready(first))
    run = controller.play("audit").expect_faults(("half_joined", "cp1", "renew_certificates"))
    assert f"apiserver.crt expired on {ended:%Y-%m-%d}" in run.audit["faults"][0]["message"]
    assert "kubeadm certs renew apiserver" in run.audit["faults"][0]["command"]
