"""A model host. Its files are real, so that the real journal and guard work on them. Its kubelet and Pods are not."""

import base64
import os
import re
import shutil
from pathlib import Path

from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES

from .kube import SECRETS

_AUTHORITY = base64.b64encode(b"-----BEGIN CERTIFICATE-----\nY2E=\n-----END CERTIFICATE-----").decode()


class Machine:
    def __init__(self, world, name, number):
        self.world, self.name, self.id = world, name, "cloned"  # All are from one image.
        self.boot_id = f"boot of {name}"
        self.is_control_plane = name.startswith("cp")
        self.address = f"10.0.0.{number}"
        self.peer_url, self.client_url = f"https://{self.address}:2380", f"https://{self.address}:2379"
        self.root = world.folder / name
        self.store, self.volatile = self.root / "store", self.root / "run"
        self.config, self.data_folder = self.root / "kubernetes", self.root / "etcd"
        self.manifests, self.flags = self.config / "manifests", self.config / "kubeadm-flags.env"
        self.kubelet_conf, self.drop_in = self.config / "kubelet.conf", self.root / "systemd/guard.conf"
        self.manifests.mkdir(parents=True)

        self.is_up = self.answers_ssh = self.reads_flags = True
        self.is_cut_off = False  # from the other members
        self.cluster = None  # whose certificates it has
        self.data = None  # the member whose data is on its disk
        self.containers = set()
        self.token_id = ""
        self.has_certificate = False
        self.maker = ""  # the attempt whose files the kubelet runs on
        self.is_held_back = False
        self.kubelet_is_started = self._has_registered = self._has_news = False

    def __repr__(self):
        return self.name

    @property
    def is_reachable(self):
        return self.is_up and self.answers_ssh

    @property
    def kubelet_runs(self):
        """One that is not configured only crash-loops."""
        return self.kubelet_is_started and bool(self.maker)

    @property
    def etcd_runs(self):
        return "etcd" in self.containers and self.data in self.cluster.members

    @property
    def serves_api(self):
        is_voter = self.cluster and self.data in self.cluster.voters
        return "kube-apiserver" in self.containers and is_voter and self.data.works and self.cluster.has_quorum

    @property
    def node(self):
        return self.world.cluster and self.world.cluster.api.by_path.get(f"{NODES}/{self.name}")

    @property
    def guard(self):
        return self.drop_in.exists()

    @property
    def is_blank(self):
        has_files = self.flags.exists() or self.kubelet_conf.exists() or any(self.manifests.iterdir())
        return not (has_files or self.containers or self.data or self.guard)

    @property
    def is_in_the_cluster(self):
        is_voter = self.world.cluster and self.data in self.world.cluster.voters and self.serves_api
        return bool(self.node and self.kubelet_runs and (is_voter or not self.is_control_plane))

    def power_off(self):
        self.is_up, self.kubelet_is_started, self.containers = False, False, set()
        for process in [it for it in self.world.clock.processes if it.machine is self and not it.dead]:
            self.world.clock.kill(process)
        shutil.rmtree(self.volatile, ignore_errors=True)
        self.world.judge.saw_crash()

    def boot(self):
        if not self.is_up:
            self.is_up, self.boot_id = True, f"{self.boot_id}, again"
            self.systemctl("start")

    def crash_etcd(self):
        """With its kubelet, which would start it again."""
        self.containers.discard("etcd")
        self.kubelet_is_started = False
        self.world.judge.saw_crash()

    def systemctl(self, command):
        if command in ("stop", "restart"):
            self.kubelet_is_started = False
        if command in ("start", "restart") and not self.kubelet_is_started:
            self.is_held_back = not self._may_start()
            self.kubelet_is_started, self._has_registered, self._has_news = not self.is_held_back, False, True

    def write_kubelet_files(self, maker, flags):
        self.maker = maker
        self.write(self.flags, f'KUBELET_KUBEADM_ARGS="{flags}"\n')
        self.systemctl("restart")

    def write_manifests(self, *components):
        self._has_news = True
        for component in components:
            self.write(self.manifests / f"{component}.yaml", component)

    def tick(self):
        """The kubelet's work, which comes a little after what has caused it."""
        if not self.kubelet_runs:
            return
        if self._has_news:
            self.containers |= {manifest.stem for manifest in self.manifests.glob("*.yaml")}
        self._has_news = False
        member = self.cluster.member_at(self)
        if "etcd" in self.containers and member and not self.data:
            self.data, member.has_started = member, True
            (self.data_folder / "member/wal").mkdir(parents=True)
            (self.data_folder / "member/wal/0.wal").touch()
        api = self.cluster.api
        if not self._has_registered and any(machine.serves_api for machine in self.world.machines.values()):
            self.has_certificate |= f"{SECRETS}/bootstrap-token-{self.token_id}" in api.by_path
            if self.has_certificate:
                self.kubelet_conf.write_text(f"certificate-authority-data: {_AUTHORITY}\n")
                api.register(self, self.flags.read_text() if self.reads_flags else "")
                self._has_registered = True
        if self._has_registered:
            api.hear_from(self)

    def wipe(self):
        """As `kubeadm reset` does, which leaves our drop-in."""
        for folder in (self.config, self.data_folder):
            shutil.rmtree(folder, ignore_errors=True)
        self.manifests.mkdir(parents=True)
        self.data, self.maker, self.has_certificate, self.containers = None, "", False, set()

    def _may_start(self):
        """As systemd reads the conditions: all of the plain ones, and one of those with a bar."""
        conditions = re.findall(r"ConditionPathExists=(\|?)(!?)(.*)", self.drop_in.read_text() if self.guard else "")
        found = [(bar, Path(path).exists() != bool(negated)) for bar, negated, path in conditions]
        return all(holds for bar, holds in found if not bar) and any([holds for bar, holds in found if bar] or [True])

    def write(self, path, text):
        path.write_text(text)
        os.utime(path, (self.world.clock.now,) * 2)
