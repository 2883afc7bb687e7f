"""kube-vip as a static Pod, which announces the controlPlaneEndpoint by ARP."""

import json

import yaml

from tests.scenarios.rig import observe
from tests.scenarios.rig.real_node import images
from tests.support.programs import given_programs

ADDRESS = "10.77.0.100"
_IMAGE = "lab.test/kube-vip:1"
_SETTINGS = {
    "address": ADDRESS,
    "vip_subnet": "32",
    "vip_interface": "eth0",
    "vip_arp": "true",
    "cp_enable": "true",
    "vip_leaderelection": "true",
}


def image():
    return images.archive(_IMAGE, {"bin/kube-vip": given_programs("kube-vip", "kube-vip") / "kube-vip"})


def install(host, kubeconfig="admin.conf"):
    """A founder needs super-admin.conf, since admin.conf gets its rights only through the endpoint."""
    container = {
        "name": "kube-vip",
        "image": _IMAGE,
        "imagePullPolicy": "Never",
        "command": ["kube-vip", "manager"],
        "env": [{"name": name, "value": value} for name, value in _SETTINGS.items()],
        "securityContext": {"capabilities": {"add": ["NET_ADMIN", "NET_RAW"], "drop": ["ALL"]}},
        "volumeMounts": [{"name": "kubeconfig", "mountPath": "/etc/kubernetes/admin.conf"}],
    }
    spec = {
        "hostNetwork": True,
        "hostAliases": [{"ip": "127.0.0.1", "hostnames": ["kubernetes"]}],
        "containers": [container],
        "volumes": [{"name": "kubeconfig", "hostPath": {"path": f"/etc/kubernetes/{kubeconfig}"}}],
    }
    metadata = {"name": "kube-vip", "namespace": "kube-system"}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    host.write("/etc/kubernetes/manifests/kube-vip.yaml", yaml.safe_dump(pod))


def holders(*hosts):
    return [host for host in hosts if host.run("ip", "-brief", "address", "show", "to", ADDRESS).stdout]


def hand_over(host, others):
    """Returns when only this host has the address."""

    def has_it_alone():
        # Again at each look, as the leader writes its own name back for as long as it has not seen another.
        patch = json.dumps({"spec": {"holderIdentity": host.name}})
        observe.kubectl(host, "patch", "--namespace=kube-system", "lease/plndr-cp-lock", "--type=merge", "-p", patch)
        return holders(host, *others) == [host]

    observe.until(f"{host.name} to take the virtual address", has_it_alone)


def freeze(host):
    """It keeps the address, the kubelet starts no other, and whoever stops it has to kill it."""
    assert holders(host)
    host.sh("kill -STOP $(pidof kube-vip)")
