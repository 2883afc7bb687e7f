"""Where the collection's code meets the model: everything that would touch the real machine is replaced here."""

import itertools
from dataclasses import dataclass, field
from types import SimpleNamespace

from ansible_collections.cleanjoin.k8s.plugins.module_utils import _waiting
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import (
    credentials,
    distribution,
    journal,
    liveness,
    model,
    record,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import LABEL
from ansible_collections.cleanjoin.k8s.plugins.module_utils._cluster_steps import join
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import cluster, connection, health
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import (
    disk,
    identity,
    kubelet,
    listener,
    network,
    programs,
    runtime,
    services,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.snapshot import Findings
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host_steps import advance, begin, fence, revival
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import local, node_cleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kubeadm import config, endpoint, layout, steps
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kubeadm import distribution as kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import basics
from greenlet import GreenletExit

from .kube import SECRETS, Api

_here = None  # the machine on which code runs now


def enter(machine):
    global _here
    if machine:
        _here = machine
        journal.STORE, journal.VOLATILE = machine.store, machine.volatile
        layout.CONFIG, layout.MANIFESTS = machine.config, machine.manifests
        layout.KUBELET_CONF, layout.KUBELET_FLAGS = machine.kubelet_conf, machine.flags


def install(patch, clock):
    """`patch` is pytest's MonkeyPatch."""
    for module in (_waiting, begin, credentials, journal, liveness, model, node_cleanup, record):
        patch.setattr(module, "time", clock)
    numbers = itertools.count()
    replacements = {
        model: {"secrets": SimpleNamespace(token_hex=lambda _: f"{next(numbers):08x}")},
        journal: {"STORE": None, "VOLATILE": None, "Snapshot": Snapshot, "machine_id": lambda: _here.id},
        layout: dict.fromkeys(("CONFIG", "MANIFESTS", "KUBELET_CONF", "KUBELET_FLAGS")),
        distribution: {"found_here": lambda: "kubeadm"},
        kubeadm: {"Snapshot": Snapshot, "_KUBELET_DEFAULTS": ()},
        kubeadm.Kubeadm: {"etcd_data": lambda _: str(_here.data_folder)},
        steps: {"Phases": Phases, "Watch": Watch, "connect_local": connect_api},
        advance: {"connect_local": connect_api, "connect_as": lambda _: None},
        listener: {"end_all": lambda: None},
        endpoint: {"addresses_of": lambda _: []},
        fence: {"connect_local": connect_etcd, "_save_logs": lambda *_: None},
        liveness: {"connect_local": connect_etcd},
        revival: {"connect_local": connect_etcd},
        basics: {"socket": SimpleNamespace(gethostname=lambda: _here.name), "os": SimpleNamespace(geteuid=lambda: 0)},
        join.Join: {"_upload_certificates": _upload_certificates},
        connection: {"connect_local": connect_etcd, "connect": lambda urls: cluster.Cluster(_here.cluster, urls)},
        local: {"connect_local": connect_api, "local_server": lambda: f"https://{_here.address}:6443"},
        cluster: {"in_parallel": _in_turn},
        health: {"in_parallel": _in_turn},
        config.Documents: {"layout": lambda *_, **__: layout.Layout("", "", str(_here.data_folder))},
        disk: {"write_atomically": _write, "flush_folders": lambda _: None, "mounts_within": lambda _: []},
        identity: {"machine_id": lambda: _here.id},
        kubelet: {"set_guard": _set_guard, "is_guarded": lambda: bool(_here.guard)},
        services: {"systemctl": lambda command, unit: _here.systemctl(command)},
        network: {"addresses": lambda: [_here.address]},
        programs: {"run": _run, "kill_owned": lambda _: None},
        runtime: {"find_socket": lambda _: ""},
    }
    for owner, attributes in replacements.items():
        for name, replacement in attributes.items():
            patch.setattr(owner, name, replacement)
    patch.setattr(layout, "KUBELET_CONFIG", SimpleNamespace(read_text=str))


def connect_api():
    return Api(_here)


def connect_etcd():
    if not _here.cluster or (not (_here.manifests / "etcd.yaml").exists() and not _here.data):
        raise Failure("This host is not a kubeadm control plane.")
    others = [member.machine.client_url for member in _here.cluster.members]
    return cluster.Cluster(_here.cluster, [_here.client_url], others)


def _in_turn(function, items):
    return list(map(function, items))


def _write(path, text, mode=None):
    # What unwinds after a power cut writes nothing.
    if _here.world.clock.current.is_killed:
        raise GreenletExit
    path.write_text(text)


def _set_guard(unit, marker):
    _here.guard = marker


def _run(argv, timeout, *, owner, log, checkpoint):
    _here.world.clock.sleep(1)
    checkpoint()


def _upload_certificates(self, configuration, certificate_key):
    name = f"bootstrap-token-{_here.world.number()}"
    description = {"description": "Proxy for managing TTL for the kubeadm-certs secret"}
    try:
        connect_api().create(SECRETS, {"metadata": {"name": name}, "stringData": description})
    except Pending as pending:
        raise Failure("kubeadm has failed.") from pending
    secret = {"metadata": {"name": "kubeadm-certs", "ownerReferences": [{"name": name}]}}
    _here.cluster.api.put(SECRETS, secret, _here.world.clock.current.attempt)


class Watch:
    """Nothing in the model crash-loops."""

    def __init__(self, *_):
        self.check = self.clues = str


class Phases:
    def __init__(self, folder, run):
        self._attempt, self._run = folder.name, run
        self.discovery_path = folder

    def prepare_init(self, documents):
        pass

    def prepare_join(self, join, discovery, cluster_configuration):
        _here.token_id = discovery["users"][0]["user"]["token"].partition(".")[0]

    def init(self):
        self._run([])
        _here.world.found(_here, self._attempt, f"{LABEL}={self._attempt}")

    def write_certificates(self):
        self._run([])
        _here.cluster = _here.world.cluster
        _here.write_kubelet_files(self._attempt, f"{LABEL}={self._attempt}")

    join_worker = write_certificates

    def start_etcd(self, initial_cluster):
        self._run([])
        _here.write_manifests("etcd")

    def start_control_plane(self):
        self._run([])
        _here.write_manifests(*layout.API_COMPONENTS)

    def finish_control_plane(self):
        self._run([])


@dataclass
class Snapshot:
    """Of a blank host. It is its own container runtime."""

    pod_ids: list = field(default_factory=list)

    kubelet_service = services.Service(enabled=True, started=True)

    @classmethod
    def take(cls, *_):
        return cls()

    @classmethod
    def from_json(cls, data):
        return cls(**data)

    @property
    def runtime(self):
        return self

    def running_containers(self):
        _here.world.clock.pause()
        return [runtime.Container(name, name, name) for name in sorted(_here.containers)]

    new_pods = new_containers = running_containers

    def stop_containers(self, containers):
        if containers:
            _here.world.judge.saw_stop(_here, {container.name for container in containers})
        _here.containers -= {container.name for container in containers}

    remove_pods = stop_containers

    def lift_guard(self):
        _here.guard = None

    def restore(self, *_):
        _here.world.judge.saw_stop(_here, {"etcd"})
        _here.wipe()
        _here.systemctl("start")
        return Findings()
