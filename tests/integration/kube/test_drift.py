"""What kubeadm does to a file when it stores it is no difference. Real kubeadm stores it, on a real API server."""

import subprocess

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight import components
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _drift

pytestmark = pytest.mark.xdist_group("kube")

CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
OF_V1BETA3 = """
apiVersion: kubeadm.k8s.io/v1beta3
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.0.0.1, bindPort: 8443}
nodeRegistration: {name: n1, criSocket: "unix:///unused"}
---
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: 1.34.3
controlPlaneEndpoint: lb.example.com
networking: {podSubnet: 10.244.0.0/16}
apiServer:
  timeoutForControlPlane: 4m
  certSANs: [LB.example.com, 10.0.0.100]
  extraArgs: {profiling: "false", event-ttl: 30m, enable-admission-plugins: ""}
  extraVolumes: [{name: audit, hostPath: /a, mountPath: /b, readOnly: false}]
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
failSwapOn: false
failCgroupV1: false
readOnlyPort: 0
protectKernelDefaults: false
shutdownGracePeriod: 90s
logging: {flushFrequency: 5s}
evictionHard: {nodefs.available: "0%"}
registerWithTaints: [{key: a, value: "", effect: NoSchedule}]
containerRuntimeEndpoint: unix:///unused
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
mode: ipvs
ipvs: {strictARP: true, syncPeriod: 1m}
conntrack: {maxPerCore: 0}
"""


def printed_defaults():
    argv = ["kubeadm", "config", "print", "init-defaults", f"--component-configs={','.join(components.CONFIG_MAPS)}"]
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.fixture
def store(server, api, kubeconfig, tmp_path):
    def as_kubeadm_does(text):
        (tmp_path / "kubeadm.yaml").write_text(text)
        for phase in (("upload-config", "all"), ("addon", "kube-proxy")):
            options = (f"--config={tmp_path / 'kubeadm.yaml'}", f"--kubeconfig={kubeconfig}")
            subprocess.run(["kubeadm", "init", "phase", *phase, *options], check=True)
        found = {**components.describe(api)["stored_components"], **server.get(f"{CONFIG_MAPS}/kubeadm-config")["data"]}
        assert found.keys() == set(_drift.KINDS)
        return {kind: yaml.safe_load(it) for kind, it in found.items()}

    yield as_kubeadm_does
    for name in ("kubeadm-config", "kubelet-config", "kube-proxy"):
        server.remove(f"{CONFIG_MAPS}/{name}")
    server.remove("/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy")


def warnings(text, stored):
    return [*_drift.warnings([*yaml.safe_load_all(text)], stored, "the file")]


def test_the_printed_defaults_are_no_difference(store, api):
    stored = store(printed_defaults())
    assert warnings(printed_defaults(), stored) == []
    assert warnings("{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration}", stored) == []
    assert components.describe(api)["forbids_cgroup_v1"]

    [warning] = warnings("{kind: KubeletConfiguration, failSwapOn: false}", stored)
    assert "failSwapOn is false there and not set in the cluster" in warning


def test_only_an_edit_is_a_difference(store, api):
    stored = store(OF_V1BETA3)
    assert warnings(OF_V1BETA3, stored) == []
    assert not components.describe(api)["forbids_cgroup_v1"]

    edited = OF_V1BETA3.replace("30m", "2h").replace("networking: {podSubnet: 10.244.0.0/16}", "")
    assert warnings(edited.replace("90s", "30s").replace("strictARP: true", "strictARP: false"), stored) == [
        f"The {kind} in the file differs from the cluster's, and is not applied: {found}."
        f" The cluster goes by its ConfigMap {config_map}."
        for kind, config_map, found in (
            (
                "ClusterConfiguration",
                "kubeadm-config",
                "apiServer.extraArgs.event-ttl is 2h there and 30m in the cluster;"
                " networking.podSubnet is not set there and 10.244.0.0/16 in the cluster",
            ),
            ("KubeletConfiguration", "kubelet-config", "shutdownGracePeriod is 30s there and 1m30s in the cluster"),
            ("KubeProxyConfiguration", "kube-proxy", "ipvs.strictARP is false there and true in the cluster"),
        )
    ]
