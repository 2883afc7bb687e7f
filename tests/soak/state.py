"""What the operator wants the cluster to be. Each round ends there, so a seed alone decides the whole series."""

from __future__ import annotations

from dataclasses import dataclass, field

from tests.scenarios.rig import releases

CONTROL_PLANES, WORKERS = ("cp1", "cp2", "cp3"), ("w1", "w2")
HOSTS = (*CONTROL_PLANES, *WORKERS)
# By component: its file, and a harmless setting that takes any number.
SETTINGS = {
    "apiServer": ("/etc/kubernetes/manifests/kube-apiserver.yaml", "event-ttl", "{}m"),
    "controllerManager": ("/etc/kubernetes/manifests/kube-controller-manager.yaml", "node-eviction-rate", "0.{}"),
    "etcd": ("/etc/kubernetes/manifests/etcd.yaml", "quota-backend-bytes", "3000000{}"),
    "kubelet": ("/var/lib/kubelet/config.yaml", "containerLogMaxSize", "{}Mi"),
}


@dataclass(frozen=True)
class State:
    hosts: frozenset[str] = frozenset()
    version: str = releases.EARLIER
    settings: dict[str, int] = field(default_factory=lambda: dict.fromkeys(SETTINGS, 100))
    backup: State | None = None  # at the time of the last one

    @property
    def control_planes(self):
        return [it for it in CONTROL_PLANES if it in self.hosts]

    @property
    def absent(self):
        return [it for it in HOSTS if it not in self.hosts]

    def setting(self, component):
        _file, name, value = SETTINGS[component]
        return name, value.format(self.settings[component])

    def documents(self, lab, endpoint):
        found = releases.documents(lab)
        cluster = found["ClusterConfiguration"]
        cluster.update(controlPlaneEndpoint=endpoint, kubernetesVersion=f"v{self.version}", controllerManager={})
        for component in ("apiServer", "controllerManager", "etcd"):
            name, value = self.setting(component)
            cluster[component].get("local", cluster[component])["extraArgs"] = [{"name": name, "value": value}]
        found["KubeletConfiguration"].update([self.setting("kubelet")])
        return [*found.values()]
