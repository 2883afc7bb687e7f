"""kube-proxy and CoreDNS, which kubeadm deploys."""

import json

from tests.scenarios.rig import observe
from tests.scenarios.rig.real_node import images
from tests.support.programs import KUBERNETES_VERSION, conda_packages, kubernetes_programs

_COREDNS = "1.8.4"
# kubeadm's needs a later CoreDNS, and a name server to forward to.
_COREFILE = ".:53 {\n errors\n health\n ready\n kubernetes cluster.local\n}\n"
_PROXY = {
    "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
    "kind": "KubeProxyConfiguration",
    # Its Pod is privileged, and would otherwise resize the real machine's table of connections.
    "conntrack": {"maxPerCore": 0},
    "oomScoreAdj": 0,
}


def archives():
    proxy = {"usr/local/bin/kube-proxy": kubernetes_programs() / "kube-proxy"}
    dns = {"bin/coredns": conda_packages(f"coredns-{_COREDNS}", f"coredns=={_COREDNS}") / "bin/coredns"}
    return [
        images.archive(f"registry.k8s.io/kube-proxy:v{KUBERNETES_VERSION}", proxy, with_iptables=True),
        images.archive(f"registry.k8s.io/coredns/coredns:v{_COREDNS}", dns),
    ]


def enable(documents):
    documents["ClusterConfiguration"].update(proxy={}, dns={"imageTag": f"v{_COREDNS}"})
    documents[_PROXY["kind"]] = _PROXY


def settle_coredns_on(control_plane):
    """The lab's images have no entry point, so it also gets a command."""
    pod = {"nodeName": control_plane.name, "containers": [{"name": "coredns", "command": ["coredns"]}]}
    patches = {
        "configmap/coredns": {"data": {"Corefile": _COREFILE}},
        "deployment/coredns": {
            "spec": {"strategy": {"$retainKeys": ["type"], "type": "Recreate"}, "template": {"spec": pod}}
        },
    }
    for name, patch in patches.items():
        observe.kubectl(control_plane, "patch", "--namespace=kube-system", name, "-p", json.dumps(patch))
