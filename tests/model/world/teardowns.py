"""A model for teardowns, of two control planes and a worker unless it is told otherwise.

The task files, the plan, the verdict, the journal, the guard and all that moves or deletes files are real, in folders.
A process can be stopped after each write to the disk and each move or deletion.
"""

import base64
import itertools
import json
import os
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils import _waiting
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal, liveness
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions import choice
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import distribution
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import data
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import (
    disk,
    files,
    identity,
    kubelet,
    layout,
    network,
    programs,
    runtime,
    services,
    snapshot,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import takeover, teardown
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules import attempt
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import basics, belongings
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running import _withheld

from . import restores
from .playbook import Play
from .processes import Scheduler

ENDPOINT = "lb:6443"
_PLACES = {
    "CONFIG": "etc",
    "MANIFESTS": "etc/manifests",
    "PKI": "etc/pki",
    "ADMIN_CONF": "etc/admin.conf",
    "KUBELET_CONF": "etc/kubelet.conf",
    "BOOTSTRAP_CONF": "etc/bootstrap-kubelet.conf",
    "KUBELET": "kubelet",
    "KUBELET_FLAGS": "kubelet/kubeadm-flags.env",
    "KUBELET_CONFIG": "kubelet/config.yaml",
}
OTHERS = ("etc/audit.yaml", "store/backups/old.tar")  # which are never to go


class Host:
    """It is its own systemd and container runtime."""

    def __init__(self, world, name):
        self.world, self.name, self.root = world, name, world.folder / name
        self.is_control_plane, self.guard = name.startswith("cp"), self.root / "systemd/guard.conf"
        self.is_up = self.answers_ssh = self.has_runtime = True
        self.kubelet_runs, self.running, self.boots = False, set(), 0
        for path in OTHERS:
            self.write(path, "the operator's")
        self.set_up("first")

    def __repr__(self):
        return self.name

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)
        os.utime(self.root / path, (self.world.clock.now,) * 2)

    def set_up(self, cluster):
        """As kubeadm does after a reset."""
        pem = b"-----BEGIN CERTIFICATE-----\n%s\n-----END" % base64.b64encode(cluster.encode())
        kubeconfig = f"certificate-authority-data: {base64.b64encode(pem).decode()}\nserver: https://{ENDPOINT}\n"
        self.secrets = {"kubelet/pki/kubelet.key": f"secret of {cluster}"}
        self.files = {"etc/kubelet.conf": kubeconfig, "etc/pki/ca.crt": cluster, "kubelet/kubeadm-flags.env": 'A=""'}
        if self.is_control_plane:
            self.secrets |= dict.fromkeys(("etc/pki/ca.key", "etcd/member/id"), f"secret of {cluster}")
            self.files |= {f"etc/manifests/{name}.yaml": "{}" for name in layout.COMPONENTS}
        self.files |= self.secrets
        for path, text in self.files.items():
            self.write(path, text)
        (self.root / "kubelet/cleanjoin-guard").unlink(missing_ok=True)
        self.systemctl("start")

    @property
    def is_whole(self):
        has_its_files = all((self.root / path).exists() for path in self.files)
        return has_its_files and (not self.is_up or (self.kubelet_runs and self.running == self._pods_due()))

    @property
    def is_blank(self):
        has_files = any((self.root / path).exists() for path in self.files) or self.guard.exists()
        return not (has_files or self.running)

    @property
    def kept_secrets(self):
        """Wherever they are."""
        names = {Path(path).name for path in self.secrets}
        return sum(name in names for _, _, found in os.walk(self.root) for name in found)

    @property
    def journals(self):
        return [json.loads(it.read_text()) for it in sorted(self.root.glob("store/*/journal.json"))]

    def power_off(self):
        self.is_up, self.kubelet_runs, self.running = False, False, set()
        for process in [it for it in self.world.clock.processes if it.machine is self and not it.dead]:
            self.world.clock.kill(process)
        shutil.rmtree(self.root / "run", ignore_errors=True)

    def boot(self):
        if not self.is_up:
            self.is_up, self.boots = True, self.boots + 1
            self.systemctl("start")

    def systemctl(self, command, *_):
        if command == "stop":
            self.kubelet_runs = False
        elif command == "start" and not (self.guard.exists() and (self.root / "kubelet/cleanjoin-guard").exists()):
            self.kubelet_runs = (self.root / "etc/kubelet.conf").exists()
            self.running |= self._pods_due() if self.kubelet_runs else set()
        return ""

    def _pods_due(self):
        return {"web", *(it.stem for it in self.root.glob("etc/manifests/*"))}

    def pods(self):
        if not self.has_runtime:
            raise Failure("The container runtime does not answer.")
        return [runtime.Pod(it, it, True) for it in sorted(self.running)]

    def running_containers(self):
        return [runtime.Container(it, it, it) for it in sorted(self.running)]

    def uses_host_network(self, pod):
        return pod.name != "web"

    def remove_pods(self, pods):
        if any(pod.name == "web" for pod in pods):
            self.world.had_api.append(all("etcd" in it.running for it in self.world.hosts if it.is_control_plane))
        self.running -= {pod.name for pod in pods}


class World:
    def __init__(self, names=("cp1", "cp2", "w1")):
        self.folder = Path(tempfile.mkdtemp(prefix="cleanjoin-model-", dir="/dev/shm"))
        self.clock, self.here, self._patch = Scheduler(self._enter, lambda: None), None, pytest.MonkeyPatch()
        self.had_api = []  # for each Pod with a network of its own, when it was removed
        self.may_wipe = False
        self.hosts = [Host(self, name) for name in names]
        self.clock.advance_to(self.clock.now + 1)
        self._install()

    def __enter__(self):
        return self

    __exit__, finish = restores.World.__exit__, restores.World.finish

    def proceed(self, steps):
        """Returns whether anything still runs."""
        for _ in range(steps):
            if not self.clock.step():
                return False
            if host := self.here:
                assert all((host.root / path).exists() for path in OTHERS), f"{host} lost a file of the operator's."
                assert self.may_wipe or host.kept_secrets >= len(host.secrets), f"{host} lost keys or data."
                assert host.is_whole or self.has_committed, f"{host} was touched before the commit."
        return True

    @property
    def has_committed(self):
        return any("commit_teardown" in it["intents"] for host in self.hosts for it in host.journals)

    def play(self, playbook, **options):
        run = Run(self, playbook, **options)
        self.finish()
        return run

    def _enter(self, host):
        if host:
            self.here, journal.STORE, journal.VOLATILE = host, host.root / "store", host.root / "run"
            journal.BACKUPS, kubelet.ARMED = host.root / "store/backups", host.root / "kubelet/cleanjoin-guard"
            layout.ETCD_DATA = str(host.root / "etcd")
            for name, path in _PLACES.items():
                setattr(layout, name, host.root / path)

    def _install(self):
        def pausing(work):
            return lambda *given: (work(*given), self.clock.pause())

        numbers = itertools.count()
        for module in (_waiting, journal, liveness, takeover, teardown, attempt):
            self._patch.setattr(module, "time", self.clock)
        replacements = {
            attempt: {
                "secrets": SimpleNamespace(token_hex=lambda _: f"{next(numbers):08x}"),
            },
            journal: dict.fromkeys(("STORE", "VOLATILE", "BACKUPS")),
            layout: dict.fromkeys((*_PLACES, "ETCD_DATA")),
            kubelet: {"ARMED": None, "guard": lambda _=None: self.here.guard},
            choice: {"found_here": lambda: "kubeadm"},
            distribution: {"_KUBELET_DEFAULTS": ()},
            distribution.Kubeadm: {
                "runtime_socket": lambda _: "",
                "layout": lambda own, *_: own.installed_layout(with_etcd=True),
            },
            snapshot: {"_runtime": lambda *_: self.here, "mounts_within": lambda _: []},
            files: {"mount_points": list},
            network: {"features": dict},
            disk: {
                "flush": lambda path: path.is_dir() and self.clock.pause(),
                "flush_folders": str,
                "mounts_within": lambda _: [],
                "move_aside": pausing(disk.move_aside),
                "delete_folder": pausing(disk.delete_folder),
            },
            services: {
                "systemctl": lambda *given: self.here.systemctl(*given),
                "state": lambda _: services.Service(enabled=True, started=self.here.kubelet_runs),
                "is_running": lambda _: self.here.kubelet_runs,
            },
            programs: {
                "run": lambda *_, **__: pytest.fail("A program was run."),
                "kill_owned": str,
                "extend_path": str,
            },
            identity: {"here": lambda: identity.Machine(self.here.name, self.here.name, [], "", [], "")},
            basics: {"os": SimpleNamespace(geteuid=lambda: 0)},
            _withheld: {"constants": SimpleNamespace(DEFAULT_LOCAL_TMP=self.folder)},
        }
        for owner, attributes in replacements.items():
            for name, replacement in attributes.items():
                self._patch.setattr(owner, name, replacement)


class Run(restores.Run):
    """No API server is asked, as a teardown must do without."""

    def __init__(self, world, playbook, *, confirm=ENDPOINT, wipe=False, **options):
        self._confirm, self._wipe = confirm, wipe
        world.may_wipe |= wipe and playbook == "teardown"
        super().__init__(world, playbook, **options)

    def _play(self):
        variables = {
            "ansible_play_hosts_all": self._names,
            "ansible_forks": 5,
            "groups": {"all": [host.name for host in self.world.hosts]},
            "__cleanjoin_called_as": self.playbook,
        }
        role = "_teardown" if self.playbook == "teardown" else "revert"
        Play(self._names, variables, self._execute, self.world.clock.time).run(role)

    def _execute(self, task, module, arguments, name, variables):
        if module == "_survey_the_rest" and name.startswith("w"):
            return {**super()._execute(task, "_survey", arguments, name, variables), "run": "the run"}
        return super()._execute(task, module, arguments, name, variables)

    def _selection(self):
        control_planes = [host.name for host in self.world.hosts if host.is_control_plane]
        left_out = [it.name for it in self.world.hosts if it.name not in (*self._names, *control_planes)]
        own = {"control_planes": control_planes, "looks": {self._names[0]: control_planes}, "left_out": left_out}
        return {**super()._selection(), **own, "confirm_teardown": self._confirm}

    def _survey(self, host):
        def look():
            facts, kubeadm = {**basics.of_host(None, None), **belongings.look()}, distribution.Kubeadm()
            if unfinished := facts["unfinished"]:
                unfinished["seems_live"] = liveness.seems_live(attempt.Attempt(**unfinished["attempt"]))
            elif "etcd" in host.running:
                facts["records"] = {"attempts": [], "unreadable": {}, "fresh": True}
            owner = host.root / "etcd/member/id"
            facts.update(has_files=kubeadm.has_files(), installation=kubeadm.fingerprint(), running_installer="")
            facts.update(runs_etcd=kubeadm.runs("etcd"), cluster_problem="It is not asked.", etcd_data=None)
            return {
                "facts": facts | ({"etcd_data": asdict(data.Owner("", owner.read_text()))} if owner.exists() else {})
            }

        found = self._on_host("survey", host, look)
        problem = {"problem": found.get("msg", ""), "is_lost": "host_lost" in found}
        return {"facts": found.get("facts", {}), "settings": {"step_timeout": 120, "wipe": self._wipe}, **problem}
