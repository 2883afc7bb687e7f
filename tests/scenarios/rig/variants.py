"""Clusters that differ from the usual one in their versions, their network, their paths or their distribution."""

from dataclasses import dataclass

from tests.scenarios.rig import bare, observe, snap
from tests.support.programs import KUBERNETES_VERSION


@dataclass
class Kubeadm:
    kubernetes: str = KUBERNETES_VERSION
    ansible: str = ""

    # What the first error says when each of these cannot start.
    errors = (("etcd", "etcd keeps crashing"), ("kube-apiserver", "kube-apiserver keeps crashing"))

    def prepare(self, lab, controller, *numbers):
        """Boots blank hosts, and gives the controller its variables."""
        hosts = bare.blank_hosts(lab, *numbers)
        documents = bare.documents()
        documents["ClusterConfiguration"]["kubernetesVersion"] = f"v{self.kubernetes}"
        self.configure(documents)
        controller.ansible = self.ansible
        controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
        return hosts

    def configure(self, documents):
        pass

    def variables_of(self, host):
        return {}

    def peer_url(self, host):
        return f"https://{host.address}:2380"

    def node_addresses(self, host):
        return [host.address]

    def damage(self, host, component):
        host.break_image(component)

    def mend(self, host, component):
        host.mend_image(component)

    def cluster_state(self, host):
        return observe.cluster_state(host)


class IPv6(Kubeadm):
    """The hosts have no IPv4 address but loopback's, so Ansible too comes over IPv6."""

    def prepare(self, lab, controller, *numbers):
        hosts = super().prepare(lab, controller, *numbers)
        for host in hosts:
            host.sh(r"ip -4 address flush dev eth0; sed -i 's/^10\.77\.0\./fd77::/' /etc/hosts")
            host.write(observe.SETTINGS, f"SERVER=https://[{host.address6}]:6443 ETCD=https://[::1]:2379\n")
        return hosts

    def configure(self, documents):
        networking = {"serviceSubnet": "fd96::/108", "podSubnet": "fd88::/56"}
        documents["ClusterConfiguration"].update(controlPlaneEndpoint="[fd77::1]:6443", networking=networking)

    def variables_of(self, host):
        return {"ansible_host": host.address6}

    def peer_url(self, host):
        return f"https://[{host.address6}]:2380"

    def node_addresses(self, host):
        return [host.address6]


class DualStack(Kubeadm):
    def configure(self, documents):
        networking = {"serviceSubnet": "10.96.0.0/16,fd96::/108", "podSubnet": "10.88.0.0/16,fd88::/56"}
        documents["ClusterConfiguration"]["networking"] = networking
        for kind in ("InitConfiguration", "JoinConfiguration"):
            # Each host's own, since the documents are a template.
            documents[kind]["nodeRegistration"]["kubeletExtraArgs"].append({"name": "node-ip", "value": "{{ both }}"})

    def variables_of(self, host):
        return {"both": ",".join(self.node_addresses(host))}

    def node_addresses(self, host):
        return [host.address, host.address6]


class Moved(Kubeadm):
    """Another API port, certificate folder and data folder. /var/lib/etcd is some other etcd's."""

    def prepare(self, lab, controller, *numbers):
        hosts = super().prepare(lab, controller, *numbers)
        for host in hosts:
            host.write("/var/lib/etcd/member/wal/other.wal", "not ours")
            host.write(observe.SETTINGS, f"SERVER=https://{host.address}:7443 PKI=/srv/k8s/pki/etcd\n")
        return hosts

    def configure(self, documents):
        cluster = documents["ClusterConfiguration"]
        cluster.update(controlPlaneEndpoint="10.77.0.1:7443", certificatesDir="/srv/k8s/pki")
        cluster["etcd"]["local"]["dataDir"] = "/srv/k8s/etcd"
        documents["InitConfiguration"]["localAPIEndpoint"] = {"bindPort": 7443}
        documents["JoinConfiguration"].update(
            controlPlane={"localAPIEndpoint": {"bindPort": 7443}}, caCertPath="/srv/k8s/pki/ca.crt"
        )


class Snap(Kubeadm):
    """Its stand-in."""

    errors = (("etcd", "failed to promote etcd learner"), ("kube-apiserver", "failed to wait for kube-apiserver"))
    damage, mend, cluster_state = map(staticmethod, (snap.damage, snap.mend, snap.cluster_state))

    def prepare(self, lab, controller, *numbers):
        controller.variables = {"cleanjoin_distribution": "k8s-snap", "cleanjoin_step_timeout": 25}
        return snap.blank_hosts(lab, *numbers)
