"""A model for restores, in which the control planes have their files. Blank hosts are left to the lab.

The task files, the verdict, the journal, the guard and the swap of folders and keys are real. A process can be stopped
after each write to the disk. A data folder only says whose it is, and a cluster serves when most of its members run.
"""

import contextlib
import importlib
import io
import itertools
import json
import re
import shutil
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.action import _plan_restore
from ansible_collections.cleanjoin.k8s.plugins.module_utils import _waiting
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import advance, journal, liveness
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.module import result_of
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions import choice
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import (
    distribution,
    restore_tool,
    serving,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import restoring as kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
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
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import (
    looking,
    restored,
    restoring,
    unpacking,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.restoring import Unpacked
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import basics
from ansible_collections.cleanjoin.k8s.plugins.modules import _step
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._plain import plain
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running import _withheld

from .boundary import Watch
from .playbook import Play
from .processes import Scheduler

EARLIER, RESTORED = "earlier", "restored"
_CLUSTER = {
    **dict.fromkeys(("uid", "server", "own_server", "authority_data"), "any"),
    "configuration": "{}",
    "nodes": "[]",
    "members": [],
    "snap_members": [],
    "datastore": "etcd",
}


class Host:
    """It is its own systemd, container runtime and API server."""

    def __init__(self, world, name):
        self.world, self.name, self.root = world, name, world.folder / name
        self.data, self.key, self.guard = self.root / "etcd", self.root / "sa.key", self.root / "systemd/guard.conf"
        self.is_up, self.kubelet_runs, self.runs_on, self.boots = True, True, EARLIER, 0
        self.answers_ssh = True
        write_member(self.data, EARLIER)
        self.key.write_text(EARLIER)
        self.write_manifest(self.root / "manifests/kube-apiserver.yaml")
        (self.root / "manifests/etcd.yaml").touch()

    def __repr__(self):
        return self.name

    def write_manifest(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        command = [f"--service-account-signing-key-file={self.key}"]
        path.write_text(json.dumps({"spec": {"containers": [{"command": command}]}}))

    @property
    def has(self):
        """Whose data and whose key."""
        return tuple(it.read_text() if it.exists() else None for it in (self.data / "member/id", self.key))

    @property
    def serves(self):
        fellows = [it for it in self.world.hosts if it.runs_on == self.runs_on]
        return bool(self.runs_on) and 2 * len(fellows) > len(self.world.hosts) and self.runs_on not in self.world.broken

    def power_off(self):
        self.is_up, self.kubelet_runs, self.runs_on = False, False, None
        for process in [it for it in self.world.clock.processes if it.machine is self and not it.dead]:
            self.world.clock.kill(process)
        shutil.rmtree(self.root / "run", ignore_errors=True)

    def boot(self):
        if not self.is_up:
            self.is_up, self.boots = True, self.boots + 1
            self.systemctl("start")

    def systemctl(self, command, *_):
        conditions = re.findall(r"=\|(!?)(.*)", self.guard.read_text() if self.guard.exists() else "")
        may_start = any([Path(path).exists() != bool(negated) for negated, path in conditions] or [True])
        if command in ("stop", "start"):
            self.kubelet_runs = command == "start" and (may_start or self.kubelet_runs)
        if self.kubelet_runs and not self.runs_on and (self.root / "manifests/etcd.yaml").exists():
            assert self.has[0], f"{self} has founded an empty cluster."
            assert self.has[0] == self.has[1], f"{self} has started with the keys of other data."
            self.runs_on = self.has[0]
        self.world.has_served |= self.runs_on == RESTORED and self.serves
        return ""

    def pods(self):
        return [runtime.Pod(it.pod_id, f"{it.name}-{self.name}", True) for it in self.containers()]

    def containers(self):
        return [runtime.Container(it, it, it) for it in layout.COMPONENTS if self.runs_on]

    running_containers = static_containers = containers
    require_running = runtime.Runtime.require_running
    running_in = runtime.Runtime.running_in

    def stop_containers(self, containers, *_):
        self.runs_on = None if containers else self.runs_on

    remove_pods = stop_containers

    def ready(self):
        if not self.serves:
            raise Pending("The API server is not ready.")


def write_member(folder, whose):
    (folder / "member").mkdir(parents=True)
    (folder / "member/id").write_text(whose)


class World:
    def __init__(self, size):
        self.folder = Path(tempfile.mkdtemp(prefix="cleanjoin-model-", dir="/dev/shm"))
        self.clock, self.here, self._patch = Scheduler(self._enter, lambda: None), None, pytest.MonkeyPatch()
        self.hosts = [Host(self, f"cp{number + 1}") for number in range(size)]
        self.broken, self.has_served = set(), False  # whose API servers cannot start, and of the restored cluster
        self.number = itertools.count(1).__next__
        (self.folder / "backup.tar").touch()
        self._install()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in (it for it in self.clock.processes if not it.dead):
            self.clock.kill(process)
        self._patch.undo()
        shutil.rmtree(self.folder)

    def proceed(self, steps):
        """Returns whether anything still runs."""
        for _ in range(steps):
            if not self.clock.step():
                return False
            host = self.here
            for name, now in zip(("id", "sa.key*"), host.has if host else (), strict=False):
                assert now == EARLIER or EARLIER in map(Path.read_text, host.root.rglob(name)), f"{host} lost {name}."
        return True

    def finish(self):
        assert not self.proceed(20_000), "It never ends."

    def play(self, playbook, **options):
        run = Run(self, playbook, **options)
        self.finish()
        return run

    def _enter(self, host):
        if host:
            self.here, journal.STORE, journal.VOLATILE = host, host.root / "store", host.root / "run"
            layout.MANIFESTS, kubelet.ARMED = host.root / "manifests", host.root / "armed"

    def _unpack(self, attempt, *_):
        host, places = self.here, journal.Places(attempt.id)
        places.make(places.unpacked)
        places.unpacked_snapshot.touch()
        (places.unpacked / "backup.json").write_text('{"snapshot": {"revision": 1}}')
        host.write_manifest(disk.mirrored(str(layout.manifest("kube-apiserver")), places.unpacked / "files"))
        disk.mirrored(str(host.key), places.unpacked / "files").write_text(RESTORED)
        return Unpacked(member_name=host.name, peer_url=f"https://{host.name}:2380")

    def _install(self):
        def owner_of(folder):
            file = Path(folder, "member/id")
            return data.Owner("", file.read_text()) if file.exists() else None

        def run_tool(_journal, _image, folder, _options):
            self.clock.sleep(25)
            write_member(folder, RESTORED)

        def here():
            return identity.Machine(self.here.name, self.here.name, [], "", [], str(self.here.boots))

        for module in (_waiting, journal, liveness, restoring, kubeadm, _plan_restore):
            self._patch.setattr(module, "time", self.clock)
        replacements = {
            journal: {"STORE": None, "VOLATILE": None},
            layout: {"MANIFESTS": None, "KUBELET_CONF": self.folder / "none", "KUBELET_FLAGS": self.folder / "none"},
            kubelet: {"ARMED": None, "guard": lambda _=None: self.here.guard},
            choice: {"found_here": lambda: "kubeadm"},
            distribution: {"_KUBELET_DEFAULTS": ()},
            distribution.Kubeadm: {
                "runtime_socket": lambda _: "",
                "installed_layout": lambda *_, **__: layout.Layout("", str(self.folder), str(self.here.data)),
            },
            snapshot: {"_runtime": lambda *_: self.here, "mounts_within": lambda _: [], "_LANDMARKS": ()}
            | {"_LOG_FOLDERS": (), "_CNI_FOLDERS": ()},
            files: {"mount_points": list},
            network: {"features": dict},
            disk: {
                "flush": lambda path: path.is_dir() and self.clock.pause(),
                "flush_folders": str,
                "mounts_within": lambda _: [],
            },
            services: {
                "systemctl": lambda *given: self.here.systemctl(*given),
                "state": lambda _: services.Service(enabled=True, started=self.here.kubelet_runs),
            },
            programs: {
                "run": lambda *_, **__: pytest.fail("A program was run."),
                "kill_owned": str,
                "extend_path": str,
            },
            identity: {"here": here},
            basics: {"os": SimpleNamespace(geteuid=lambda: 0)},
            data: {"owner_of": owner_of},
            unpacking: {"unpack": self._unpack},
            looking: {"save_logs": lambda *_: None},
            restore_tool: {"run": run_tool},
            kubeadm: {"Watch": Watch, "connect_local": lambda: self.here, "_mark_control_plane": str},
            serving: {"_trouble_with_etcd": str},
            restored: {"connect_local": lambda: self.here},
            advance: {"connect_as": lambda _: None},
            _withheld: {"constants": SimpleNamespace(DEFAULT_LOCAL_TMP=self.folder)},
        }
        for owner, attributes in replacements.items():
            for name, replacement in attributes.items():
                self._patch.setattr(owner, name, replacement)


class Run:
    """`before` and `after` are by step and host. Each is called once, and may return the step's result."""

    def __init__(self, world, playbook, *, in_use="refuse", verify=None, keep=False, only=None):
        self.world, self.playbook, self.before, self.after, self.steps, self.report = world, playbook, {}, {}, [], {}
        self._in_use, self._verify, self._keep = in_use, verify, keep
        self._names = [host.name for host in only or world.hosts]
        self.process = world.clock.start(self._play, None, self)

    @property
    def outcomes(self):
        return [self.report.get(host.name, {}).get("outcome") for host in self.world.hosts]

    def _play(self):
        variables = {
            "ansible_play_hosts_all": self._names,
            "ansible_connection": "cleanjoin.k8s._ssh",
            "ansible_forks": 5,
            "playbook_dir": str(self.world.folder),
            "groups": {"all": [host.name for host in self.world.hosts]},
            "__cleanjoin_called_as": self.playbook,
        }
        role = "_restore" if self.playbook == "restore" else "revert"
        Play(self._names, variables, self._execute, self.world.clock.time).run(role)

    def _execute(self, task, module, arguments, name, variables):
        [host] = (it for it in self.world.hosts if it.name == name)
        if module == "_select":
            return self._selection()
        if module == "_survey_the_rest":
            return {"skipped": True, "run": "the run"}
        if module == "_survey":
            return self._survey(host)
        if module == "verify":
            return self._on_host("verify", host, lambda: self._verify(host) or {})
        plugin = importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.action.{module}")
        action = object.__new__(plugin.ActionModule)
        action._task = SimpleNamespace(name=task["name"], args=arguments, check_mode=False, connection="ssh")
        action.upload = lambda *_: ""
        action.call = lambda step, calls, *_: self._call(host, step, *json.loads(json.dumps(calls)))
        with contextlib.redirect_stdout(io.StringIO()):
            result = action.perform(variables)
        if "ansible_stats" in result:
            self.report = result["ansible_stats"]["data"]["cleanjoin"]["hosts"]
        return plain(result)

    def _selection(self):
        everyone = [host.name for host in self.world.hosts]
        return {
            "id": "the run",
            "operation": self.playbook,
            "in_use": self._in_use,
            "backup": "backup.tar",
            "batch": self._names,
            "hosts": self._names,
            "control_planes": everyone,
            "looks": {self._names[0]: everyone},
            "is_whole": self._names == everyone,
            "is_preflight": False,
            "bystanders": [],
            "report": "",
            "kubeconfig_dest": "",
            "distribution": "",
        }

    def _survey(self, host):
        def look():
            facts = {**basics.of_host(None, None), "runs_etcd": True, "etcd_data": asdict(data.Owner(host.name, ""))}
            facts |= {"traces": ["its files"], "cluster_problem": "It does not serve."}
            return {"facts": facts | ({"cluster": _CLUSTER} if host.serves and not facts["unfinished"] else {})}

        settings = {"step_timeout": 120, "tasks_timeout": 100, "keep": self._keep}
        settings["verify_tasks"] = "verify.yml" if self._verify else ""
        found = self._on_host("survey", host, look)
        problem = {"problem": found.get("msg", ""), "is_lost": "host_lost" in found}
        return {"facts": found.get("facts", {}), "settings": settings, **problem}

    def _call(self, host, step, call):
        reply = self._on_host(step, host, partial(_step.performer(step), call))
        return reply if reply.get("failed") and "unusable" not in reply else {"replies": [reply]}

    def _on_host(self, step, host, work):
        clock, replies = self.world.clock, []
        lost = {"failed": True, "host_lost": True, "msg": f"{host} cannot be reached"}
        clock.pause()
        if not (host.is_up and host.answers_ssh):
            return lost
        self.steps.append(step)
        if instead := self.before.pop((step, host), lambda: None)():
            return instead
        process = clock.start(lambda: replies.append(json.loads(json.dumps(result_of(work)))), host, self)
        clock.pause(awaits=process)
        return self.after.pop((step, host), lambda: None)() or (replies[0] if replies and host.is_up else lost)
