"""The look for what names a server: in a real API server, and in kubeconfigs that kubectl has written."""

import json
import subprocess

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import layout
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import drain
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import reliance

from tests.support.apiserver_objects import ago, node, pod

pytestmark = pytest.mark.xdist_group("kube")


@pytest.fixture
def look(api, monkeypatch, tmp_path):
    (tmp_path / "manifests").mkdir()
    for name, path in (("CONFIG", ""), ("MANIFESTS", "manifests"), ("KUBELET_FLAGS", "flags")):
        monkeypatch.setattr(layout, name, tmp_path / path)
    monkeypatch.setattr(reliance.kube, "connect_local", lambda: api)
    monkeypatch.setattr(reliance.programs, "running", dict)
    return lambda: reliance.look(Kubeadm(), at_the_cluster=True)


def kubeconfig_for(path, url):
    subprocess.run(["kubectl", f"--kubeconfig={path}", "config", "set-cluster", "c", f"--server={url}"], check=True)
    return path.read_text()


def named(settings):
    return {it["where"]: [*it["servers"]] for it in settings}


def test_a_hosts_files_are_read_where_its_programs_read_them(look, tmp_path, monkeypatch):
    monkeypatch.setattr(reliance.programs, "running", lambda: {1: ["/bin/kubelet", f"--kubeconfig={tmp_path}/own"]})
    kubeconfig_for(tmp_path / "own", "https://[2001:DB8:0::2]:6443")
    for unused in ("kubelet.conf", "controller-manager.conf", "old.conf"):
        kubeconfig_for(tmp_path / unused, "https://192.0.2.9:6443")
    text = kubeconfig_for(tmp_path / "admin.conf", "https://me:hunter2@192.0.2.2:6443")
    (tmp_path / "admin.conf").write_text(f"#    server: https://192.0.2.9:6443\n{text}")
    (tmp_path / "scheduler.conf").write_text(json.dumps({"clusters": [{"cluster": {"server": "https://192.0.2.3"}}]}))
    layout.manifest("kube-scheduler").touch()
    command = ["kube-apiserver", "--etcd-servers=https://192.0.2.2:2379,https://192.0.2.3:2379"]
    layout.manifest("kube-apiserver").write_text(json.dumps({"spec": {"containers": [{"command": command}]}}))

    found = look()

    assert named(found["on_host"]) == {
        f"{tmp_path}/own": ["2001:db8:0::2"],
        f"{tmp_path}/scheduler.conf": ["192.0.2.3"],
        f"{tmp_path}/admin.conf": ["192.0.2.2"],
        f"--etcd-servers of {layout.manifest('kube-apiserver')}": ["192.0.2.2", "192.0.2.3"],
    }
    assert found["on_host"][0]["servers"] == {"2001:db8:0::2": ["2001:db8::2"]}
    assert "hunter2" not in json.dumps(found)


def test_what_the_cluster_stores_is_found(look, server, tmp_path):
    for namespace, name, data in (
        ("kube-public", "cluster-info", {"kubeconfig": kubeconfig_for(tmp_path / "a", "https://192.0.2.1:6443")}),
        ("kube-system", "kube-proxy", {"kubeconfig.conf": kubeconfig_for(tmp_path / "b", "https://192.0.2.2:6443")}),
        ("kube-system", "kubeadm-config", {"ClusterConfiguration": "controlPlaneEndpoint: '[2001:db8::3]:6443'\n"}),
        ("kube-system", "kubernetes-services-endpoint", {"KUBERNETES_SERVICE_HOST": "2001:db8::4"}),
    ):
        server.add(f"/api/v1/namespaces/{namespace}/configmaps", {"metadata": {"name": name}, "data": data})
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod("", "n2")["spec"]}
    template["spec"]["containers"][0]["env"] = [{"name": "KUBERNETES_SERVICE_HOST", "value": "192.0.2.5"}]
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    server.add("/apis/apps/v1/namespaces/kube-system/daemonsets", {"metadata": {"name": "cilium"}, "spec": spec})

    assert named(look()["in_cluster"]) == {
        "the ConfigMap kube-public/cluster-info": ["192.0.2.1"],
        "the ConfigMap kube-system/kube-proxy": ["192.0.2.2"],
        "the ConfigMap kube-system/kubeadm-config": ["2001:db8::3"],
        "the ConfigMap kube-system/kubernetes-services-endpoint": ["2001:db8::4"],
        "KUBERNETES_SERVICE_HOST of the DaemonSet kube-system/cilium": ["192.0.2.5"],
    }


def test_a_volume_is_local_if_only_one_node_can_mount_it(look, server, api):
    def add_volume(name, key="", value="", *, is_claimed=True):
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
        spec["local" if key else "hostPath"] = {"path": "/srv"}
        rule = {"key": key, "operator": "In", "values": [value]}
        spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}} if key else {}
        spec |= {"claimRef": {"namespace": "default", "name": f"for-{name}"}} if is_claimed else {}
        server.add("/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})

    for name in ("n2", "n3"):
        server.add("/api/v1/nodes", node(name, "True", ago(0), labels={"host": name, "zone": "a"}))
    add_volume("disk", "host", "n2")
    add_volume("spare", "host", "n2", is_claimed=False)
    add_volume("zonal", "zone", "a")
    add_volume("folder")
    body = pod("db", "n2")
    uses = ("disk", "zonal", "folder")
    body["spec"]["volumes"] = [{"name": it, "persistentVolumeClaim": {"claimName": f"for-{it}"}} for it in uses]

    [said] = drain.describe(api, [server.add("/api/v1/namespaces/default/pods", body)])

    assert said.endswith("again; its volume disk stays on the host; its volume folder stays on the host)")
    assert {name: its for name, its in look()["local_claims"].items() if name} == {
        "n2": "disk (of the claim default/for-disk)"
    }


def test_a_look_that_fails_says_why_and_fails_no_survey(look, front):
    front.on("GET", "/daemonsets", lambda _: (503, "text/plain", b"overloaded"))
    assert "overloaded" in look()["problem"]
