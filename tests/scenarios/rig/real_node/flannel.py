"""flannel over VXLAN. Its DaemonSet puts the CNI plugin and its configuration onto each Node."""

import json

from tests.scenarios.rig import observe
from tests.scenarios.rig.real_node import images
from tests.support.programs import given_programs

NETWORK = "10.244.0.0/16"
_IMAGE = "lab.test/flannel:1"
_FOLDERS = {"plugins": "/opt/cni/bin", "networks": "/etc/cni/net.d", "state": "/run/flannel"}
_CNI = {
    "name": "cbr0",
    "cniVersion": "1.0.0",
    "plugins": [{"type": "flannel", "delegate": {"hairpinMode": True, "isDefaultGateway": True}}],
}


def image():
    daemon = given_programs("flannel", "flanneld") / "flanneld"
    plugin = given_programs("cni-plugin-flannel", "flannel-amd64") / "flannel-amd64"
    return images.archive(_IMAGE, {"bin/flanneld": daemon, "bin/flannel": plugin}, with_iptables=True)


def prepare(host):
    """The standard plugins go where Kubernetes' packages have them."""
    host.sh("""
        install -D -t /opt/cni/bin /usr/lib/cni/{bridge,host-local,loopback}
        sed -i s,/usr/lib/cni,/opt/cni/bin, /etc/containerd/config.toml
        systemctl restart containerd
    """)


def deploy(control_plane):
    def kubectl(*arguments, **options):
        observe.kubectl(control_plane, "--namespace=kube-system", "create", *arguments, **options)

    network = {"Network": NETWORK, "Backend": {"Type": "vxlan"}}
    files = {"net-conf.json": network, "10-flannel.conflist": _CNI}
    kubectl("configmap", "flannel", *(f"--from-literal={name}={json.dumps(it)}" for name, it in files.items()))
    kubectl("serviceaccount", "flannel")
    kubectl("clusterrole", "flannel", "--verb=get,list,watch,patch", "--resource=pods,nodes,nodes/status")
    kubectl("clusterrolebinding", "flannel", "--clusterrole=flannel", "--serviceaccount=kube-system:flannel")
    kubectl("-f-", input=json.dumps(daemon_set("flannel", _pod())))


def daemon_set(name, pod):
    """For every Node, whatever its taints."""
    template = {"metadata": {"labels": {"app": name}}, "spec": {**pod, "tolerations": [{"operator": "Exists"}]}}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": spec}


def _pod():
    mounts = [{"name": name, "mountPath": path} for name, path in {**_FOLDERS, "config": "/etc/kube-flannel"}.items()]
    common = {"image": _IMAGE, "imagePullPolicy": "Never", "volumeMounts": mounts}
    install = "cp -f /bin/flannel /opt/cni/bin && cp /etc/kube-flannel/10-flannel.conflist /etc/cni/net.d"
    itself = {"POD_NAME": "metadata.name", "POD_NAMESPACE": "metadata.namespace"}
    daemon = {
        "name": "flannel",
        "command": ["flanneld", "--kube-subnet-mgr", "--ip-masq"],
        "env": [{"name": name, "valueFrom": {"fieldRef": {"fieldPath": field}}} for name, field in itself.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"]}},
    }
    return {
        "hostNetwork": True,
        "serviceAccountName": "flannel",
        "initContainers": [{"name": "install", "command": ["sh", "-c", install], **common}],
        "containers": [{**daemon, **common}],
        "volumes": [
            *({"name": name, "hostPath": {"path": path}} for name, path in _FOLDERS.items()),
            {"name": "config", "configMap": {"name": "flannel"}},
        ],
    }
