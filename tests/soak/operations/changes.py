"""Changes to hosts that stay."""

from dataclasses import dataclass, replace

from tests.scenarios.rig import firmware, releases
from tests.soak.operations.base import Operation, in_order
from tests.soak.state import SETTINGS
from tests.support.programs import KUBERNETES_VERSION

_STORED = ("kubeadm-config", "kubelet-config")


class Renew(Operation):
    playbook, changes = "renew_certificates", (5, 0)

    @classmethod
    def draw(cls, random, state):
        return cls(tuple(state.control_planes))

    def arrange(self, site, state):
        self.earlier = {name: self._certificates(site, name) for name in self.hosts}

    def is_done(self, site, name):
        old = self._certificates(site, name) & self.earlier[name]
        assert old in (set(), self.earlier[name]), f"{name} is half renewed. These are old: {old}"
        return not old

    @staticmethod
    def _certificates(site, name):
        files = "pki/{apiserver*,*-client,etcd/[!c]*}.{crt,key} {admin,scheduler,controller-manager}.conf"
        return {*site.hosts[name].sh(f"cd /etc/kubernetes; sha256sum {files}").stdout.splitlines()}


class Maintain(Operation):
    """Its task leaves a mark, since a fault may reboot a host too."""

    playbook, changes, drains = "maintain", (6, 5), True
    _TASKS = '[{"ansible.builtin.command": "touch /var/tmp/patched"}, {"ansible.builtin.reboot": {}}]'

    @classmethod
    def draw(cls, random, state):
        return cls(in_order(random.sample(in_order(state.hosts), random.randint(1, 2))))

    def arrange(self, site, state):
        (site.folder / "patch.yml").write_text(self._TASKS)
        for name in self.hosts:
            site.hosts[name].run("rm", "-f", "/var/tmp/patched")

    def variables(self, site):
        return {**super().variables(site), "cleanjoin_maintenance_tasks": str(site.folder / "patch.yml")}

    def meanwhile(self, site):
        return firmware.booting(*(site.hosts[it] for it in self.hosts))

    def is_done(self, site, name):
        return not site.hosts[name].run("test", "-e", "/var/tmp/patched", check=False).returncode


@dataclass
class Reconfigure(Operation):
    component: str

    playbook, changes = "reconfigure", (4, 4)

    def __str__(self):
        return f"reconfigure {self.component}"

    @classmethod
    def draw(cls, random, state):
        component = random.choice([*SETTINGS])
        return cls(in_order(state.hosts if component == "kubelet" else state.control_planes), component)

    def after(self, state):
        return replace(state, settings={**state.settings, self.component: state.settings[self.component] + 1})

    def arrange(self, site, state):
        self.name, self.value = self.after(state).setting(self.component)

    def variables(self, site):
        return {}

    def is_done(self, site, name):
        text = site.hosts[name].run("cat", SETTINGS[self.component][0]).stdout
        return f"{self.name}={self.value}\n" in text or f"{self.name}: {self.value}\n" in text

    def is_whole(self, site):
        stored = site.kubectl("get", "configmaps", "--namespace=kube-system", "-oyaml", *_STORED).stdout
        has_it = {self.value in stored, *(self.is_done(site, it) for it in self.hosts)}
        assert len(has_it) == 1, "The cluster has two configurations."
        return has_it.pop()


class Upgrade(Operation):
    playbook, changes, drains = "upgrade", (14, 10), True

    @classmethod
    def draw(cls, random, state):
        return state.version != KUBERNETES_VERSION and super().draw(random, state)

    def after(self, state):
        return replace(state, version=KUBERNETES_VERSION)

    def configured(self, state):
        return state

    def variables(self, site):
        return {"cleanjoin_kubernetes_version": KUBERNETES_VERSION}

    def is_done(self, site, name):
        [version] = releases.versions_on(site.hosts[name])
        return version == KUBERNETES_VERSION

    def is_whole(self, site):
        stored = site.kubectl("get", "configmap", "--namespace=kube-system", "-oyaml", "kubeadm-config").stdout
        return super().is_whole(site) and f"v{KUBERNETES_VERSION}" in stored


@dataclass
class Label(Operation):
    row: int

    playbook, changes = "cluster", (0, 0)

    def __str__(self):
        return f"label {','.join(self.hosts)}"

    @classmethod
    def draw(cls, random, state):
        return cls(in_order(state.hosts), random.randrange(10**6))

    def variables(self, site):
        return {"cleanjoin_node_labels": {"lab.test/row": str(self.row)}}

    def is_done(self, site, name):
        return f"lab.test/row={self.row}" in site.kubectl("get", "node", site.hosts[name].name, "--show-labels").stdout
