"""Each check of the preflight on real hosts: with the fault, and then with the nearest thing that is none."""

import base64
import json

import pytest
import yaml

from tests.lab.build import PYTHON
from tests.lab.images import tags
from tests.scenarios.rig import bare, observe

WILLING_PROXY = """
import http.server
class Proxy(http.server.BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 3128), Proxy).serve_forever()
"""


def shift_clock(host, seconds):
    """Only for the modules, since the hosts share the real machine's clock."""
    code = f"import time\n_real = time.time\ntime.time = lambda: _real() + {seconds}\n"
    host.write("/opt/python3.9/lib/python3.9/site-packages/sitecustomize.py", code)


def claim_version(host, program, option, answer):
    script = f'#!/bin/sh\n[ "$1" = {option} ] && echo {answer} || exec /usr/bin/{program} "$@"\n'
    host.write(f"/usr/local/sbin/{program}", script, 0o755)


def require_said(text, *expected):
    """Each in a line of its own, and nothing else."""
    lines = text.splitlines() if isinstance(text, str) else text
    assert [words for words in expected if not any(words in line for line in lines)] == [], text
    assert len(lines) == len(expected), text


def test_every_problem_is_named_at_once_and_nothing_changes(lab, controller):
    [first] = bare.cluster(lab, 1)
    joiner, worker = hosts = bare.blank_hosts(lab, 2, 11)
    controller.inventory("cp1", "cp2", "w1", w1={"cleanjoin_node_name": "n1"})

    joiner.block_ports(2380)
    joiner.block_ports(2379, outgoing=True)
    shift_clock(joiner, 900)
    claim_version(joiner, "kubeadm", "version", "v1.33.4")
    joiner.write("/etc/machine-id", first.run("cat", "/etc/machine-id").stdout)
    joiner.sh("mkdir -p /var/lib/etcd; mount -t tmpfs -o size=64m disk /var/lib/etcd; mkdir /var/lib/etcd/member")
    joiner.run("systemd-run", "--unit=squatter", "busybox", "httpd", "-f", "-p", "10257")
    joiner.run("ctr", "--namespace=k8s.io", "images", "remove", tags()["etcd"], tags()["pause"])
    joiner.write("/etc/default/kubelet", "HTTPS_PROXY=http://me:hunter2@127.0.0.1:3128\nNO_PROXY=10.77.0.1\n")
    worker.block_ports(6443, outgoing=True, verdict="reject")
    worker.block_ports(10250)
    claim_version(worker, "kubelet", "--version", "Kubernetes v1.35.0")
    worker.write("/etc/kubernetes/pki/ca.crt", "of an earlier cluster")
    worker.run("systemctl", "stop", "containerd")
    worker.write("/usr/local/sbin/ctr", "#!/bin/sh\n", 0o755)  # so that its state can be taken without the runtime
    before = observe.cluster_state(first), observe.untouched(hosts)

    run = controller.play("preflight").expect(cp1="unchanged", cp2="refused", w1="refused")

    require_said(
        run.report["cp2"]["cause"],
        "leftovers of an earlier join: /var/lib/etcd",
        "cp1 (no answer) cannot reach etcd's peer port 2380 on 10.77.0.2",
        "It cannot reach etcd's client port 2379 on 10.77.0.1",
        "The clock of cp2 is at least 8",
        "kubeadm v1.33.4 cannot set up a host for Kubernetes v1.34.3",
        "/var/lib/etcd has 64 MiB free",
        "Port 10257 is in use",
        f"lacks {tags()['etcd']}, and imagePullPolicy is Never",
        "HTTPS_PROXY in kubelet.service would send traffic for 10.77.0.2 to a proxy",
    )
    require_said(
        run.report["w1"]["cause"],
        "It cannot reach the cluster's endpoint 10.77.0.1:6443",
        "The kubelet v1.35.0 is newer than the cluster's v1.34.3",
        "/etc/kubernetes/pki/ca.crt is left",
        "containerd.service is not running",
        "already has a Node n1",
    )
    require_said(run.report["w1"]["warnings"], "cannot reach the kubelet's port 10250 on 10.77.0.11")
    require_said(run.report["cp2"]["warnings"], f"lacks its sandbox image {tags()['pause']}")
    assert "hunter2" not in run.output
    assert run.summary()[0] == [["cp1", "unchanged"], ["cp2, w1", "refused"]]
    assert (observe.cluster_state(first), observe.untouched(hosts)) == before

    for host in hosts:
        host.unblock_ports()
    joiner.block_ports(2381, 6443)
    shift_clock(joiner, 30)
    claim_version(joiner, "kubeadm", "version", "v1.35.0")
    joiner.sh("mount -o remount,size=200m /var/lib/etcd; mv /var/lib/etcd/{member,lost+found}")
    joiner.write("/etc/default/kubelet", "HTTPS_PROXY=http://127.0.0.1:3128\nNO_PROXY=localhost, 10.77.0.0/24\n")
    claim_version(worker, "kubelet", "--version", "Kubernetes v1.31.4")
    worker.sh("rm /etc/kubernetes/pki/ca.crt /usr/local/sbin/ctr; systemctl start containerd")
    worker.write("/etc/default/kubelet", "HTTPS_PROXY=127.0.0.1:3128\n")
    worker.run("systemd-run", "--unit=proxy", PYTHON, "-c", WILLING_PROXY)
    observe.until("the proxy", lambda: worker.sh("ss -Hltn sport = :3128").stdout)
    controller.inventory("cp1", "cp2", "w1")
    documents = bare.documents()
    documents["JoinConfiguration"]["nodeRegistration"].update(
        imagePullPolicy="IfNotPresent", ignorePreflightErrors=["Port-10257"]
    )
    before = observe.untouched(hosts)

    run = controller.play("preflight", cleanjoin_kubeadm_config=[*documents.values()])

    run.expect(cp1="unchanged", cp2="unchanged", w1="unchanged")
    assert run.report["cp2"]["planned"].startswith("join as a control plane")
    require_said(
        run.report["cp2"]["warnings"],
        f"lacks {tags()['etcd']}. Pull them first",
        "cp1 (no answer) cannot reach the API server's port 6443",
    )
    require_said(run.report["w1"]["warnings"], "HTTPS_PROXY in kubelet.service would send traffic for 10.77.0.1:6443")
    assert run.output.count("changed=0") == 3
    assert observe.untouched(hosts) == before


@pytest.mark.exhaustive
def test_a_join_begins_with_it_and_adds_no_member(lab, controller):
    """A skewed clock, a peer port that is blocked towards the joiner only, and what can be wrong with etcd."""
    [first], [joiner] = bare.cluster(lab, 1), bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")

    def refusal(*arguments, warnings=()):
        before = observe.members(first), observe.untouched([joiner])
        run = controller.play(*arguments or ["join"], "-lcp2").expect(cp2="refused")
        assert (observe.members(first), observe.untouched([joiner])) == before
        require_said(run.report["cp2"]["warnings"], *warnings)
        return run.report["cp2"]["cause"]

    shift_clock(joiner, 15 * 60)
    require_said(refusal(), "s ahead of that of cp1")
    shift_clock(joiner, 0)

    # To the caller, this is just like a host on which nothing listens.
    joiner.block_ports(2380, verdict="reject with tcp reset")
    require_said(refusal(), "cp1 (connection refused) cannot reach etcd's peer port 2380 on 10.77.0.2")
    joiner.unblock_ports()

    observe.etcdctl(first, "member", "add", "stale", "--learner", "--peer-urls=https://10.77.0.9:2380")
    raise_alarm(first)
    play = {"hosts": "all", "become": True, "gather_facts": False, "roles": ["cleanjoin.k8s.join"]}
    site = controller.write("site.yml", [{**play, "environment": {"https_proxy": "http://127.0.0.1:3128"}}])
    require_said(
        refusal(site, warnings=["Its API server would call 10.96.0.0/12, 10.77.0.1 through HTTPS_PROXY"]),
        "(unnamed, https://10.77.0.9:2380) has etcd's one place for a learner",
        "has raised the alarm NOSPACE",
        "HTTPS_PROXY in the environment of Ansible's tasks would send traffic for 10.77.0.1:6443 to",
        "HTTPS_PROXY in the environment of Ansible's tasks would send traffic for 10.77.0.2 to",
    )


def raise_alarm(host):
    script = """
import http.client, os, ssl, sys
os.chdir("/etc/kubernetes/pki/etcd")
context = ssl.create_default_context(cafile="ca.crt")
context.load_cert_chain("healthcheck-client.crt", "healthcheck-client.key")
connection = http.client.HTTPSConnection("127.0.0.1", 2379, context=context)
connection.request("POST", "/v3/maintenance/alarm", sys.argv[1])
assert connection.getresponse().status == 200
"""
    alarm = {"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": str(int(observe.member_id(host, host.name), 16))}
    host.run(PYTHON, "-c", script, json.dumps(alarm))


def keys(secret):
    provider = {"aescbc": {"keys": [{"name": "one", "secret": base64.b64encode(secret * 32).decode()}]}}
    resources = [{"resources": ["secrets"], "providers": [provider, {"identity": {}}]}]
    kind = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}
    return yaml.safe_dump({**kind, "resources": resources})


@pytest.mark.exhaustive
def test_a_control_plane_joins_only_with_the_clusters_encryption_configuration(lab, controller):
    first, joiner = bare.blank_hosts(lab, 1, 2)
    documents = bare.documents()
    api_server = documents["ClusterConfiguration"]["apiServer"]
    api_server["extraArgs"].append({"name": "encryption-provider-config", "value": "/keys/keys.yaml"})
    api_server["extraVolumes"].append({"name": "keys", "hostPath": "/etc/keys", "mountPath": "/keys"})
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    controller.inventory("cp1", "cp2")
    first.write("/etc/keys/keys.yaml", keys(b"a"))
    joiner.block_ports(2380)

    run = controller.play("preflight").expect(cp1="refused", cp2="refused")
    require_said(run.report["cp2"]["cause"], "/etc/keys/keys.yaml is missing", "cannot reach etcd's peer port 2380")

    joiner.unblock_ports()
    controller.play("bootstrap", "-lcp1").expect(cp1="committed")
    observe.kubectl(first, "create", "secret", "generic", "old", "--from-literal=a=b")
    joiner.write("/etc/keys/keys.yaml", keys(b"b"))

    run = controller.play("join").expect(cp1="unchanged", cp2="refused")
    require_said(run.report["cp2"]["cause"], "/etc/keys/keys.yaml differs from the encryption configuration of cp1")

    joiner.write("/etc/keys/keys.yaml", f"# copied\n{keys(b'a')}")
    controller.play("join").expect(cp1="unchanged", cp2="committed")
    assert observe.kubectl(joiner, "get", "secret", "old", "-ojsonpath={.data.a}").stdout == "Yg=="
