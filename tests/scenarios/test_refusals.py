"""Bad input is refused by name, before anything changes."""

import pytest
import yaml

from tests.scenarios.rig import bare, observe

pytestmark = pytest.mark.exhaustive


def config_with(kind, **fields):
    documents = bare.documents()
    documents[kind].update(fields)
    return list(documents.values())


def test_a_bootstrap_is_refused(lab, controller):
    hosts = bare.blank_hosts(lab, 1, 2)
    controller.inventory("cp1", "cp2")
    hosts[1].run("mv", "/usr/bin/kubectl", "/usr/bin/kubectl.gone")
    before = observe.untouched(hosts)

    def refusal(*arguments, **variables):
        run = controller.play("cluster", "--limit=cp1", *arguments, **variables).expect(cp1="refused")
        return run.report["cp1"]["cause"]

    assert "Did you mean cleanjoin_step_timeout?" in refusal(cleanjoin_step_timout=5)
    assert "10.77.0.9 is not an address of this host" in refusal(cleanjoin_address="10.77.0.9")
    assert "not valid YAML at line 2" in refusal(cleanjoin_kubeadm_config=controller.write("bad.yaml", "a: b\n c: d"))
    assert "netwroking" in refusal(cleanjoin_kubeadm_config=config_with("ClusterConfiguration", netwroking={}))
    no_endpoint = config_with("ClusterConfiguration", controlPlaneEndpoint="")
    assert "needs a controlPlaneEndpoint" in refusal(cleanjoin_kubeadm_config=no_endpoint)
    assert "no_such_module" in refusal(cleanjoin_verify_tasks=controller.write("v.yml", [{"no_such_module": {}}]))

    for variables, named in (
        ({"cleanjoin_on_failure": "ignore"}, "cleanjoin_on_failure"),
        ({"cleanjoin_hosts": "cp1,cp9"}, "cp9"),
    ):
        run = controller.play("cluster", **variables)
        assert run.status != 0
        assert named in run.errors()[-1]

    run = controller.play("cluster").expect(cp1="refused", cp2="refused")
    assert run.report["cp2"]["cause"] == "kubectl is not installed. Install it, in root's PATH."
    assert observe.untouched(hosts) == before

    hosts[1].off()
    assert "cp2 cannot be reached" in refusal()
    assert observe.untouched(hosts[:1]) == before[:1]


def test_each_refusal_names_the_setting_or_the_service_at_fault(lab, controller):
    founder, worker = hosts = bare.blank_hosts(lab, 1, 11)
    lab.write_inventory(controller.folder / "hosts.ini", {"cp1": 1}, {"w1": 11, "again": 11})
    printed = founder.run("kubeadm", "config", "print", "init-defaults").stdout
    controller.write("kubeadm.yaml", f"{printed}controlPlaneEndpoint: api.lab.test:6443\n")
    for host in hosts:
        host.write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
    worker.run("sed", "-i", '1i disabled_plugins = ["io.containerd.grpc.v1.cri"]', "/etc/containerd/config.toml")
    worker.run("systemctl", "restart", "containerd")
    before = observe.untouched([founder])

    run = controller.play("cluster").expect(cp1="refused", w1="refused", again="refused")

    cause, file = run.report["cp1"]["cause"], "cleanjoin_kubeadm_config (kubeadm.yaml)"
    for field in ("localAPIEndpoint.advertiseAddress", "nodeRegistration.name"):
        assert f"{field} of the InitConfiguration in {file}" in cause
    assert "cleanjoin_address" not in cause
    for name in ("cp1", "w1"):
        assert "api.lab.test:6443 does not resolve" in run.report[name]["cause"]
    assert "CRI plugin is disabled" in run.report["w1"]["cause"]
    assert "w1 and again lead to the same machine" in run.report["w1"]["cause"]
    assert observe.untouched([founder]) == before


def test_hosts_of_another_cluster_and_a_second_cluster_are_refused(lab, controller):
    [first] = bare.cluster(lab, 1)
    stranger, blank = bare.blank_hosts(lab, 2, 3)
    config = yaml.safe_dump_all(config_with("ClusterConfiguration", controlPlaneEndpoint="10.77.0.2:6443"))
    stranger.run("sh", "-c", "cat > /tmp/k.yaml && kubeadm init --config=/tmp/k.yaml", input=config)
    before = observe.cluster_state(first), observe.untouched([blank])

    controller.inventory("cp1", "cp2", "cp3")
    run = controller.play("cluster", "--limit=cp3").expect(cp3="refused")
    assert "cp2 belongs to another cluster than cp1" in run.report["cp3"]["cause"]

    lab.write_inventory(controller.folder / "hosts.ini", {"cp1": 1}, {"w1": 2})
    run = controller.play("join").expect(cp1="unchanged", w1="refused")
    assert "belongs to another cluster" in run.report["w1"]["cause"]

    controller.inventory("cp3")
    run = controller.play("cluster").expect(cp3="refused")
    assert "10.77.0.1:6443 already answers as Kubernetes" in run.report["cp3"]["cause"]

    assert (observe.cluster_state(first), observe.untouched([blank])) == before
    assert stranger.run("test", "-e", "/var/lib/cleanjoin", check=False).returncode
