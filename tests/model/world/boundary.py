"""Where the collection's code meets the model: everything that would touch the real machine is replaced here."""

import itertools
import json
import socket
from dataclasses import dataclass, field
from datetime import datetime
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils import _waiting
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import (
    advance,
    credentials,
    journal,
    liveness,
    record,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions import choice
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import config, steps
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import distribution as kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import cluster, connection, data, health, peers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import module as etcd_module
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import (
    disk,
    endpoint,
    identity,
    kubelet,
    layout,
    listener,
    network,
    programs,
    runtime,
    services,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.snapshot import Findings
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import drain, kubectl, local, node_cleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import (
    begin,
    looking,
    restart,
    staying,
    takeover,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules import attempt as model
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import basics, inspection, reliance
from ansible_collections.cleanjoin.k8s.plugins.modules import etcd_member, learner_promote
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running import _withheld
from greenlet import GreenletExit

from .kube import SECRETS, Api
from .kubeadm import Phases

_here = None  # the machine on which code runs now


def enter(machine):
    global _here
    if machine:
        _here = machine
        journal.STORE, journal.VOLATILE = machine.store, machine.volatile
        layout.CONFIG, layout.MANIFESTS = machine.config, machine.manifests
        layout.KUBELET_CONF, layout.KUBELET_FLAGS = machine.kubelet_conf, machine.flags
        kubelet.ARMED = machine.config / "armed"


def install(patch, clock):
    """`patch` is pytest's MonkeyPatch."""
    for module in (
        _waiting,
        begin,
        credentials,
        journal,
        liveness,
        model,
        node_cleanup,
        record,
        steps,
        takeover,
        looking,
    ):
        patch.setattr(module, "time", clock)
    for module in (drain, inspection, node_cleanup):
        patch.setattr(module, "datetime", SimpleNamespace(now=lambda zone: datetime.fromtimestamp(clock.now, zone)))
    for module in (etcd_member, learner_promote):
        patch.setattr(module, "etcd_module", lambda *_, **__: clock.current.module)
    numbers = itertools.count()
    replacements = {
        model: {"secrets": SimpleNamespace(token_hex=lambda _: f"{next(numbers):08x}")},
        journal: {"STORE": None, "VOLATILE": None, "Snapshot": Snapshot},
        layout: dict.fromkeys(("CONFIG", "MANIFESTS", "KUBELET_CONF", "KUBELET_FLAGS")),
        choice: {"found_here": lambda: "kubeadm"},
        kubeadm: {"Snapshot": Snapshot, "_KUBELET_DEFAULTS": ()},
        kubeadm.Kubeadm: {"etcd_data": lambda _: str(_here.data_folder), "share_certificates": _upload_certificates},
        steps: {"Phases": lambda *given: Phases(_here, *given), "Watch": Watch, "connect_local": connect_api},
        advance: {"connect_as": lambda _: None},
        staying: {"connect_local": connect_api},
        _withheld: {"constants": _Controller(clock)},
        etcd_module: {"cluster_of": lambda _: connect_etcd()},
        data: {"owner_of": _owner_of_the_data},
        peers: {"known_members": _no_peer_port},
        listener: {"end_all": lambda: None},
        endpoint: {"addresses_of": lambda _: []},
        looking: {"save_logs": lambda *_: None},
        liveness: {"connect_local": connect_etcd},
        restart: {"connect_local": connect_etcd},
        basics: {"os": SimpleNamespace(geteuid=lambda: 0)},
        connection: {"connect_local": connect_etcd, "connect": lambda urls: cluster.Cluster(_here.cluster, urls)},
        local: {
            "connect_local": connect_api,
            "local_server": lambda: f"https://{_here.address}:6443",
            "has_server": lambda: layout.manifest("kube-apiserver").exists(),
        },
        cluster: {"in_parallel": _in_turn},
        health: {"in_parallel": _in_turn},
        reliance: {"_fixed_addresses": lambda _: {}},
        drain: {"in_parallel": _in_turn},
        config.Documents: {"layout": lambda *_, **__: layout.Layout("", "", str(_here.data_folder))},
        disk: {"write_atomically": _write, "flush": str, "flush_folders": str, "mounts_within": lambda _: []},
        identity: {"here": _identity},
        kubelet: {"guard": lambda unit=None: _here.drop_in, "ARMED": None},
        services: {
            "systemctl": _systemctl,
            "state": lambda _: services.Service(enabled=True, started=_here.kubelet_is_started),
            "is_running": lambda _: _here.kubelet_runs,
        },
        network: {"addresses": lambda: [_here.address]},
        programs: {"run": _run, "kill_owned": _kill_join_tasks, "running": _running, "extend_path": str},
        runtime: {"find_socket": lambda _: ""},
        # The model's addresses may be somebody's real ones.
        socket: dict.fromkeys(("create_connection", "getaddrinfo"), _leaves_the_model),
        kubectl.Kubectl: {"send": _leaves_the_model},
    }
    for owner, attributes in replacements.items():
        for name, replacement in attributes.items():
            patch.setattr(owner, name, replacement)
    patch.setattr(layout, "KUBELET_CONFIG", SimpleNamespace(read_text=str))


def _leaves_the_model(*_, **__):
    pytest.fail("This call would reach the real network. Replace its caller in boundary.py.")


def connect_api():
    return Api(_here)


def connect_etcd():
    if not _here.cluster or (not (_here.manifests / "etcd.yaml").exists() and not _here.data):
        raise Failure("This host is not a kubeadm control plane.")
    others = [member.machine.client_url for member in _here.cluster.members]
    return cluster.Cluster(_here.cluster, [_here.client_url], others)


def call_module(module, options):
    """One of the etcd modules."""
    result = {}

    def fail(msg, **_):
        raise Failure(msg)

    methods = {"exit_json": result.update, "fail_json": fail, "warn": str}
    _here.world.clock.current.module = SimpleNamespace(params=options, check_mode=False, _diff=False, **methods)
    module.main()
    return result


def _identity():
    return identity.Machine(_here.id, _here.name, [_here.address], "", [f"card of {_here.name}"], _here.boot_id)


def _in_turn(function, items):
    return list(map(function, items))


def _write(path, text, mode=None):
    # What unwinds after a power cut writes nothing.
    if _here.world.clock.current.is_killed:
        raise GreenletExit
    _here.write(path, text)
    if path.name == "journal.json":
        _here.world.judge.saw_journal(json.loads(text))


def _systemctl(command, *_):
    if command == "stop" and _here.kubelet_runs:
        _here.world.judge.saw_stop(_here, set())
    _here.systemctl(command)
    return ""


def _kill_join_tasks(attempt):
    clock = _here.world.clock
    for process in clock.processes:
        if process.machine is _here and (process.step, process.attempt) == ("join", attempt) and not process.dead:
            _here.world.later(lambda process=process: process.dead or clock.kill(process))


def _running():
    return {1: ["kubelet", _here.flags.read_text() if _here.reads_flags else ""]} if _here.kubelet_runs else {}


def _owner_of_the_data(folder):
    return _here.data and data.Owner(f"{_here.data.id:x}", f"{_here.cluster.id:x}")


def _no_peer_port(flag):
    raise Failure("The model has no peer port.")


class _Controller:
    """Ansible's settings, for the run whose turn it is."""

    def __init__(self, clock):
        self._clock = clock

    def __getattr__(self, name):
        return {"DEFAULT_LOCAL_TMP": self._clock.current.owner.folder}[name]


def _run(argv, timeout, *, owner, log, checkpoint):
    _here.world.clock.sleep(1)
    checkpoint()


def _upload_certificates(self, configuration, key, timeout):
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
        self.check = self.causes = self.clues = lambda *_: []


@dataclass
class Snapshot:
    """Of a blank host. It is its own container runtime."""

    pod_ids: list = field(default_factory=list)
    network: dict = field(default_factory=dict)

    kubelet_service = services.Service(enabled=True, started=True)
    had_guard_folder = False
    require_running = runtime.Runtime.require_running
    running_in = runtime.Runtime.running_in

    @classmethod
    def take(cls, *_):
        return cls()

    without = take

    @classmethod
    def from_json(cls, data):
        return cls(**data)

    @property
    def runtime(self):
        return self

    def running_containers(self):
        _here.world.clock.pause()
        return [runtime.Container(name, name, name) for name in sorted(_here.containers)]

    new_pods = new_containers = static_containers = running_containers

    def stop_containers(self, containers):
        names = {container.name for container in containers}
        is_restart = _here.world.clock.current.step == "restart_etcd"
        if is_restart and _here.kubelet_runs and (_here.manifests / "kube-apiserver.yaml").exists():
            names.discard("kube-apiserver")  # The kubelet starts it again.
        if names:
            _here.world.judge.saw_stop(_here, names)
        _here.containers -= names

    remove_pods = stop_containers

    def lift_guard(self):
        kubelet.lift_guard(kubelet.UNIT, with_folder=False)

    def restore(self, volumes, deleted_keys, copies, aside):
        aside.mkdir(exist_ok=True)
        _here.world.judge.saw_restore(_here, deleted_keys, aside)
        _here.wipe()
        self.lift_guard()
        _here.systemctl("start")
        return Findings()
