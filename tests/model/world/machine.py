"""A model host. Its files are real, so that the real journal works on them. Its kubelet and Pods are not."""

import base64
import shutil

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import LABEL
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kubeadm import layout, written

from .kube import SECRETS


class Machine:
    def __init__(self, world, name, number):
        self.world, self.name, self.id = world, name, f"machine-{name}"
        self.address = f"10.0.0.{number}"
        self.peer_url, self.client_url = f"https://{self.address}:2380", f"https://{self.address}:2379"
        self.root = world.folder / name
        self.store, self.volatile = self.root / "store", self.root / "run"
        self.config, self.data_folder = self.root / "kubernetes", self.root / "etcd"
        self.manifests, self.flags = self.config / "manifests", self.config / "kubeadm-flags.env"
        self.kubelet_conf = self.config / "kubelet.conf"
        self.manifests.mkdir(parents=True)

        self.is_up = True
        self.cluster = None  # whose certificates it has
        self.data = None  # the member whose data is on its disk
        self.containers = set()
        self.guard = None
        self.token_id = ""
        self.has_certificate = False
        self.maker = ""  # the attempt whose files the kubelet runs on
        self._kubelet_started = None
        self._has_registered = False

    @property
    def etcd_runs(self):
        return "etcd" in self.containers and self.data in self.cluster.members

    @property
    def serves_api(self):
        is_voter = self.cluster and self.data in self.cluster.voters
        return "kube-apiserver" in self.containers and is_voter and self.etcd_runs and self.cluster.has_quorum

    @property
    def is_blank(self):
        has_files = self.flags.exists() or self.kubelet_conf.exists() or any(self.manifests.iterdir())
        return not (has_files or self.containers or self.data or self.guard)

    def power_off(self):
        self.is_up, self._kubelet_started, self.containers = False, None, set()
        for process in [it for it in self.world.clock.processes if it.machine is self and not it.dead]:
            self.world.clock.kill(process)
        shutil.rmtree(self.volatile, ignore_errors=True)
        self.world.judge.saw_crash()

    def boot(self):
        if not self.is_up:
            self.is_up = True
            self.systemctl("start")

    def crash_etcd(self):
        """With its kubelet, which would start it again."""
        self.containers.discard("etcd")
        self._kubelet_started = None
        self.world.judge.saw_crash()

    def systemctl(self, command):
        if command in ("stop", "restart"):
            self._kubelet_started = None
        if command in ("start", "restart") and not self._kubelet_started and (not self.guard or self.guard.exists()):
            self._kubelet_started, self._has_registered = self.world.clock.now, False

    def write_kubelet_files(self, maker, label):
        self.maker = maker
        self.flags.write_text(f'KUBELET_KUBEADM_ARGS="--node-labels={label}"\n')
        self.systemctl("restart")

    def write_manifests(self, *components):
        for component in components:
            (self.manifests / f"{component}.yaml").write_text(component)

    def tick(self):
        """The kubelet's work, which comes a little after what has caused it."""
        if not self._kubelet_started or not self.maker or not self.flags.exists():
            return
        if self._has_registered and len(self.containers) == len(layout.COMPONENTS):
            return
        self.containers |= {manifest.stem for manifest in self.manifests.glob("*.yaml")}
        member = self.cluster.member_at(self)
        if "etcd" in self.containers and member and not self.data:
            self.data, member.has_started = member, True
            (self.data_folder / "member/wal").mkdir(parents=True)
            (self.data_folder / "member/wal/0.wal").touch()
        api = self.cluster.api
        if not self._has_registered and any(machine.serves_api for machine in self.world.machines.values()):
            self.has_certificate |= f"{SECRETS}/bootstrap-token-{self.token_id}" in api.by_path
            if self.has_certificate:
                authority = b"-----BEGIN CERTIFICATE-----\nY2E=\n-----END CERTIFICATE-----"
                self.kubelet_conf.write_text(f"certificate-authority-data: {base64.b64encode(authority).decode()}\n")
                label = written.flag(self.flags.read_text(), "node-labels").partition(f"{LABEL}=")[2]
                api.register(self, {LABEL: label} if label else {}, self.maker)
                self._has_registered = True

    def wipe(self):
        for folder in (self.config, self.data_folder):
            shutil.rmtree(folder, ignore_errors=True)
        self.manifests.mkdir(parents=True)
        self.data, self.guard, self.maker, self.has_certificate = None, None, "", False
