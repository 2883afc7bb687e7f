"""The model for `reconfigure` and `upgrade`.

Each component has a file, which is its version and a word for its settings. A component is down while it restarts,
while its file is missing, and if that is one of the world's broken ones.
"""

import json
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import yaml
from ansible_collections.cleanjoin.k8s.plugins.action import _examine_update, _share_update
from ansible_collections.cleanjoin.k8s.plugins.module_utils._backup import taking
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending, Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import rpc
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.layout import COMPONENTS, Layout
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import updating
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.results import Cleared
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.update import API_SERVER, ETCD, KUBELET, Examined
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey.look import Look, look
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input._settings import Settings
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running import _withheld

from . import boundary, changes, run

OLD, NEW, OLD_ETCD, NEW_ETCD = "1.33.4", "1.34.3", "3.5.32", "3.6.5"
PROGRAMS = ("kubeadm", KUBELET, "kubectl")
_STORED = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
_CLUSTER = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "controlPlaneEndpoint": "lb:6443"}


@dataclass
class Software:
    files: dict  # by component: its version, and its settings
    programs: dict = field(default_factory=lambda: dict.fromkeys(PROGRAMS, OLD))
    kubelet: str = OLD  # that runs
    restarting: set = field(default_factory=set)
    edited_at: float = 0

    def on_disk(self):
        return json.loads(json.dumps([self.files, self.programs]))


def settings_of(cluster):
    return cluster.get("apiServer", {}).get("extraArgs", {}).get("word", "earlier")


class UpdatingWorld(changes.ChangingWorld):
    def __init__(self, size, workers=1):
        self.software, self.broken, self.backups, self.etcd_has_moved_on = {}, set(), [], False
        super().__init__(size, workers)
        for machine in self.inventory:
            files = {it: [OLD_ETCD if it == ETCD else OLD, "earlier"] for it in COMPONENTS * machine.is_control_plane}
            self.software[machine] = Software(files | {KUBELET: ["", "earlier"]})
        self.as_before = {machine: its.on_disk() for machine, its in self.software.items()}
        self.store({**_CLUSTER, "kubernetesVersion": f"v{OLD}"})
        self.addons, self.has_install_tasks, self.installs = OLD, False, []
        self._patch.setattr(updating, "time", self.clock)
        self._patch.setattr(Kubeadm, "update_steps", lambda _: Updating(self))
        self._patch.setattr(taking, "Backup", lambda *_: SimpleNamespace(take=self._back_up))
        self._patch.setattr(_examine_update, "documents_of", lambda *_, **__: self.clock.current.owner.documents)
        for action in (_examine_update, _share_update):
            self._patch.setattr(action, "settings_of", lambda *_: Settings(step_timeout=run.STEP_TIMEOUT))
        for playbook in ("reconfigure", "upgrade"):
            self._patch.setitem(run._ROLES, playbook, "_change")
        call = self.cluster.call
        self.cluster.call = lambda url, method, *rest: call(url, method, *rest) | self._version_at(url, method)
        self.wait(1)

    def start(self, playbook, machines, verify=None, *, word="new", etcd="", batch_size=1, **options):
        started = Run(self, playbook, machines if isinstance(machines, list) else [machines], verify, **options)
        wanted = {"etcd": {"local": {"imageTag": etcd or OLD_ETCD}}}
        wanted |= {"apiServer": {"extraArgs": {"word": word}}} if playbook == "reconfigure" else {}
        started.documents, started.version, started.batch_size = [_CLUSTER | wanted], NEW, batch_size
        return started

    @property
    def stored(self):
        return yaml.safe_load(self.cluster.api.by_path[_STORED]["data"]["ClusterConfiguration"])

    def store(self, cluster):
        self.cluster.api.by_path[_STORED] = {
            **self.cluster.api.by_path[_STORED],
            "data": {"ClusterConfiguration": yaml.safe_dump(cluster)},
        }

    def is_as_before(self, machine):
        return self.software[machine].on_disk() == self.as_before[machine] and self.software[machine].kubelet == OLD

    def is_upgraded(self, machine):
        its = self.software[machine]
        versions = (version for name, (version, _) in its.files.items() if name not in (ETCD, KUBELET))
        return {*versions, *its.programs.values(), its.kubelet} == {NEW}

    def words(self):
        """All settings that any host has."""
        return {word for its in self.software.values() for _, word in its.files.values()}

    def require(self, holds, rule):
        self.judge.broken += [rule] * (not holds)

    def is_down(self, machine, component):
        its = self.software[machine]
        file = its.files.get(component)
        is_refused = component == ETCD and self.etcd_has_moved_on and file[0] == OLD_ETCD
        return not file or component in its.restarting or (machine.name, component, *file) in self.broken or is_refused

    def _tick(self):
        super()._tick()
        for machine, its in self.software.items():
            if not machine.is_up:
                its.restarting, its.kubelet = set(), its.programs[KUBELET]
            if machine.node and machine.kubelet_runs:
                machine.node["status"]["nodeInfo"]["kubeletVersion"] = f"v{its.kubelet}"
            if machine.is_control_plane and machine.kubelet_runs:
                machine.containers = {it for it in COMPONENTS if not self.is_down(machine, it)}
        members = [(it, self.software[it].files[ETCD][0]) for it in self.founders if self.software]
        if members and all(version == NEW_ETCD and it.etcd_runs for it, version in members):
            self.require(self.backups, "etcd has moved on with no backup")
            self.etcd_has_moved_on = True

    def _version_at(self, url, method):
        machine = next(it for it in self.founders if it.client_url == url)
        return {"version": self.software[machine].files[ETCD][0]} if method is rpc.STATUS else {}

    def _back_up(self):
        self.clock.sleep(1)
        self.backups.append(self._here)
        return SimpleNamespace(path="the backup", first="the first backup")


class Updating:
    def __init__(self, world):
        self._world, self._clock, self._here = world, world.clock, world.clock.current.machine
        self._its = world.software[self._here]

    def describe(self):
        tags = {name: file[0] for name, file in self._its.files.items() if name != KUBELET}
        kubelet = {"KubeletConfiguration": "kind: KubeletConfiguration"}
        return {"stored_components": kubelet, "proxy_tag": self._world.addons, "tags": tags}

    def examine(self, request):
        word = settings_of(request.configuration.cluster)
        components = [name for name, file in self._its.files.items() if file[1] != word]
        return Examined(
            components=components,
            differences={name: ["", ""] for name in components},
            seen={name: {name: str(file)} for name, file in self._its.files.items()},
            programs=self._its.programs,
        )

    def prepare(self, request):
        self._clock.sleep(1)

    def installation(self):
        return self._here.maker

    def snapshot(self, places, update):
        if not update.takes_back and any(str(self._its.files[name]) != it for name, it in update.seen.items()):
            raise Refusal("A file has changed.")
        places.copies.mkdir()
        (places.copies / "files").write_text(json.dumps(self._its.on_disk()))
        return Layout("", "", ""), boundary.Snapshot(), replace(update, installation=self.installation())

    def install(self, journal, step):
        for name in () if journal.update.by_tasks else journal.update.installed_by(step):
            self._its.programs[name] = "torn"
            self._clock.sleep(1)
            self._its.programs[name] = journal.update.version

    def not_installed(self, journal):
        found = {name: self._its.programs[name] for name in journal.update.programs}
        return [f"{name} is {it}" for name, it in found.items() if it != journal.update.version]

    def update_control_plane(self, journal, configuration):
        update, world, files = journal.update, self._world, self._its.files
        new = {it: self._file(it, update, configuration) for it in update.components if it != KUBELET}
        if new.get(API_SERVER, [""])[0] == NEW:
            world.require(world.backups, "a new API server starts with no backup")
            world.require(self._its.programs["kubeadm"] == NEW, "the earlier kubeadm writes the new manifests")
        if ETCD in new:
            others = [it for it in world.founders if it is not self._here]
            world.require(len(others) < 2 or all(it.etcd_runs or not it.is_up for it in others), "two members restart")
            new.setdefault(API_SERVER, files.pop(API_SERVER))
        for component in (it for it in COMPONENTS if it in new):
            files[component] = new[component]
            self._restart(component)
            if world.is_down(self._here, component):
                raise Failure(f"{component} keeps crashing.")
        return bool(new)

    def update_kubelet(self, journal, configuration):
        if journal.update.version:
            self._world.require(self._world.is_cordoned(self._here), "a kubelet is upgraded with no drain")
            servers = [self._here] if self._here.is_control_plane else self._world.founders
            versions = {self._world.software[it].files[API_SERVER][0] for it in servers}
            self._world.require(versions == {NEW}, "a kubelet is newer than an API server")
        self._its.files[KUBELET] = self._file(KUBELET, journal.update, configuration)
        self._restart(KUBELET)

    def require_shown(self, journal):
        if self._its.restarting:
            raise Pending("it restarts")

    def kubelet_started(self):
        return self._clock.now - 1

    def written(self, journal):
        return {}

    def use(self, journal):
        return "a file has been written since" if self._its.edited_at > journal.live_until else ""

    def is_past_return(self, journal):
        return self._world.etcd_has_moved_on and self._copies(journal.places)[0].get(ETCD, [""])[0] == OLD_ETCD

    def complete(self, journal):
        self._its.files = self._copies(journal.places)[0] | self._its.files
        self._its.restarting.clear()

    def put_back_restarts_etcd(self, journal):
        return self._its.files.get(ETCD) != self._copies(journal.places)[0].get(ETCD)

    def put_back(self, journal):
        files, self._its.programs = self._copies(journal.places)
        self._world.require(not self.is_past_return(journal), "the earlier etcd gets newer data")
        for component in [it for it in files if self._its.files.get(it) != files[it]]:
            self._its.files[component] = files[component]
            self._restart(component)
        self._its.restarting.clear()
        self._its.kubelet = self._its.programs[KUBELET]
        return Cleared()

    def upgrade_addons(self, configuration, version, timeout):
        versions = {self._world.software[it].files[API_SERVER][0] for it in self._world.founders}
        self._world.require(versions == {NEW}, "the addons change before a control plane")
        self._clock.sleep(1)
        self._world.addons = version

    def store(self, configuration, timeout):
        boundary.connect_api().ready()
        self._world.require(self._world.words() == {settings_of(configuration.cluster)}, "a host lacks what is stored")
        self._world.store(configuration.cluster)

    def _file(self, component, update, configuration):
        if update.takes_back:
            return self._copies(updating.Places(update.takes_back))[0][component]
        version = self._its.files[component][0]
        if update.version and component != KUBELET:
            version = configuration.cluster["etcd"]["local"]["imageTag"] if component == ETCD else update.version
        return [version, settings_of(configuration.cluster)]

    def _copies(self, places):
        return json.loads((places.copies / "files").read_text())

    def _restart(self, component):
        self._its.restarting.add(component)
        self._clock.sleep(2)
        self._its.restarting.discard(component)
        if component == KUBELET:
            self._its.kubelet = self._its.programs[KUBELET]
        self._clock.sleep(1)


class Run(changes.Run):
    turn = None  # the host whose task runs

    def _execute(self, task, module, arguments, host, variables):
        self.turn = self.world.machines[variables["inventory_hostname"]]
        if module != "install":
            return super()._execute(task, module, arguments, host, variables)
        asked = variables["__cleanjoin_install"]

        def install():
            self.world.installs.append((host, asked["packages"], asked["version"]))
            self.world.software[self.turn].programs |= dict.fromkeys(asked["packages"], asked["version"])
            self.world.software[self.turn].edited_at = self.world.clock.now
            return {}

        return self._on_machine("install", self.turn, [({}, install)])[0]

    def _call(self, machine, step, calls):
        return super()._call(machine, step, _withheld.restored(calls))

    def _survey(self, machine, operation):
        is_update = operation in ("reconfigure", "upgrade")
        if is_update:
            request = Look(closely=True, for_a_change=True, for_an_update=True)
            [result] = self._on_machine("survey", machine, [({}, lambda: look(request))])
            found = self._as_surveyed(result)
        else:
            found = super()._survey(machine, operation)
        found["settings"]["install_tasks"] = "install.yml" * self.world.has_install_tasks
        return found
