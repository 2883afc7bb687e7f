"""What a round sets out to do: when it is possible, the job for it, and how it shows from outside."""

import contextlib
import time
from dataclasses import dataclass, replace

from tests.scenarios.rig import backups, bare, firmware, observe, releases
from tests.soak.machines import OWN_TOKEN
from tests.soak.state import CONTROL_PLANES, HOSTS, SETTINGS, WORKERS
from tests.support.programs import KUBERNETES_VERSION


@dataclass
class Operation:
    hosts: tuple[str, ...]

    playbook = ""
    changes = (0, 0)  # About how many tasks change something, for a control plane and for a worker
    success = "committed"
    makes_identities = False  # Its hosts' Nodes and members may come or go.
    has_parts = False  # `recover` may commit a part of it.
    has_client = True
    drains = False

    def __str__(self):
        return f"{self.playbook} {','.join(self.hosts)}"

    @classmethod
    def draw(cls, random, state):
        """None if the cluster allows none of this kind."""
        return cls(_in_order(state.hosts))

    @property
    def judged(self):
        """The hosts whose outcomes say whether it is done."""
        return self.hosts

    def after(self, state):
        return state

    def inventory(self, state):
        return {*state.hosts, *self.hosts}

    def configured(self, state):
        """The state that the kubeadm file describes."""
        return self.after(state)

    def arrange(self, site, state):
        """What has happened before someone starts the job."""

    def variables(self, site):
        return {"cleanjoin_hosts": [*self.hosts]}

    def meanwhile(self, site):
        return contextlib.nullcontext()

    def is_done(self, site, name):
        raise NotImplementedError

    def is_out(self, site, name):
        """Of the cluster, so that it must be blank."""
        return False

    def is_whole(self, site):
        return all(self.is_done(site, it) for it in self.hosts)

    def has_quorum(self, site):
        """Whether it must have, with the fault mended."""
        return True

    def follow_up(self, site, operator):
        """What the manual leaves to the operator after a success."""

    def may_lose(self, site, operator):
        """From when to when the writes were sent that may be gone."""
        return 0, 0


class Join(Operation):
    playbook, changes, makes_identities = "join", (9, 5), True

    @classmethod
    def draw(cls, random, state):
        return state.absent and cls(_in_order(random.sample(state.absent, random.randint(1, len(state.absent)))))

    def after(self, state):
        return replace(state, hosts=state.hosts | {*self.hosts})

    def arrange(self, site, state):
        for name in self.hosts:
            site.install(name, state.version)

    def is_done(self, site, name):
        return name in site.identities() or _has_files(site, name)

    def is_out(self, site, name):
        return not self.is_done(site, name)


class Build(Join):
    playbook, has_client = "cluster", False

    @classmethod
    def draw(cls, random, state):
        return cls((*CONTROL_PLANES[: random.choice((1, 2, 3, 3))], *WORKERS[: random.randint(1, 2)]))

    def follow_up(self, site, operator):
        site.move_in()


@dataclass
class Remove(Operation):
    is_dead: bool = False
    wipe: bool = False

    playbook, changes, makes_identities = "remove", (5, 4), True

    def __str__(self):
        return super().__str__() + ", reimaged" * self.is_dead + ", with wipe" * self.wipe

    @classmethod
    def draw(cls, random, state):
        able = [it for it in _in_order(state.hosts) if [it] != state.control_planes]
        if len(state.hosts) < 3:  # The Deployment needs somewhere to go.
            return None
        name, is_dead = random.choice(able), random.random() < 0.3
        return cls((name,), is_dead and _may_die(name, state), random.random() < 0.5)

    def after(self, state):
        return replace(state, hosts=state.hosts - {*self.hosts})

    def arrange(self, site, state):
        if self.is_dead:
            _lose(site, state, *self.hosts)
        self.kept = _kept_data(site, self.hosts)

    @property
    def drains(self):
        return not self.is_dead

    def variables(self, site):
        return {**super().variables(site), "cleanjoin_wipe": self.wipe}

    def is_done(self, site, name):
        return name not in site.identities()

    is_out = is_done

    def follow_up(self, site, operator):
        has_data = self.hosts[0] in CONTROL_PLANES and not (self.is_dead or self.wipe)
        assert bool(_kept_data(site, self.hosts) - self.kept) == has_data, "etcd's data is not kept or wiped as asked."


class Replace(Operation):
    playbook, changes, makes_identities, has_parts = "replace", (14, 9), True, True

    @classmethod
    def draw(cls, random, state):
        able = [it for it in _in_order(state.hosts) if _may_die(it, state)]
        return able and cls((random.choice(able),))

    def arrange(self, site, state):
        self.earlier = site.identities()
        _lose(site, state, *self.hosts)

    def is_done(self, site, name):
        return site.identities().get(name) not in (None, self.earlier[name])

    def is_out(self, site, name):
        return site.identities().get(name) in (None, self.earlier[name])


class Cleanup(Operation):
    playbook, changes, success, makes_identities = "cleanup", (6, 0), "reverted", True
    has_parts = True  # `recover` says the same of a cleanup that it has called off.

    @classmethod
    def draw(cls, random, state):
        able = [it for it in state.absent if it in CONTROL_PLANES]
        return able and cls((random.choice(able),))

    def arrange(self, site, state):
        """Someone's `kubeadm join` has met a firewall."""
        [name], witness = self.hosts, site.witness()
        joiner = site.hosts[name]
        site.install(name, state.version)
        joiner.block_ports(2380)
        joiner.block_ports(2380, outgoing=True)
        bare.join(witness, joiner, control_plane=True, check=False, timeouts={"etcdAPICall": "10s"})
        joiner.unblock_ports()
        assert name in site.identities()
        others = f"--field-selector=metadata.name!=bootstrap-token-{OWN_TOKEN}"
        observe.kubectl(witness, "delete", "secrets", "--namespace=kube-system", others)

    def is_done(self, site, name):
        return name not in site.identities()

    is_out = is_done


class Reconcile(Remove):
    playbook, changes = "reconcile", (2, 0)

    @classmethod
    def draw(cls, random, state):
        return len(state.control_planes) == 3 and cls((random.choice(CONTROL_PLANES),), is_dead=True)

    def inventory(self, state):
        return self.after(state).hosts

    def arrange(self, site, state):
        super().arrange(site, state)
        site.kubectl("delete", "node", site.hosts[self.hosts[0]].name)

    def variables(self, site):
        return {}


@dataclass
class RestoreQuorum(Operation):
    lost: tuple[str, ...]

    playbook, changes = "restore_quorum", (0, 0)

    @classmethod
    def draw(cls, random, state):
        survivor, *lost = random.sample(state.control_planes, len(state.control_planes))
        return lost and len(state.hosts) - len(lost) > 1 and cls((survivor,), _in_order(lost))

    def after(self, state):
        return replace(state, hosts=state.hosts - {*self.lost})

    def arrange(self, site, state):
        self.lost_at = time.time()
        _lose(site, state, *self.lost)

    def may_lose(self, site, operator):
        """Those that had not reached the survivor."""
        return self.lost_at - 1, self.lost_at + 1

    def variables(self, site):
        return {"cleanjoin_confirm_survivor": self.hosts[0]}

    def is_done(self, site, name):
        ask = (site.hosts[name], "member", "list", "--command-timeout=3s")
        observe.until("its etcd", lambda: site.hosts[name].sh("ss -Hltn sport = 2380").stdout, 360)
        return len(observe.etcdctl(*ask, check=False).stdout.splitlines()) == 1

    def has_quorum(self, site):
        return self.is_whole(site)

    def follow_up(self, site, operator):
        site.witness()
        operator.play("remove", cleanjoin_hosts=[*self.lost]).expect(**dict.fromkeys(self.lost, "committed"))


class Backup(Operation):
    playbook, changes = "backup", (0, 0)

    @classmethod
    def draw(cls, random, state):
        return cls((random.choice(state.control_planes),))

    def after(self, state):
        return replace(state, backup=replace(state, backup=None))

    def arrange(self, site, state):
        self.earlier, site.backup_began = {*(site.folder / "backups").iterdir()}, time.time() - 1

    def variables(self, site):
        return {**super().variables(site), "cleanjoin_backup_dest": str(site.folder / "backups")}

    def is_done(self, site, name):
        return bool({*(site.folder / "backups").glob("[!.]*")} - self.earlier)

    def follow_up(self, site, operator):
        site.backup = str(max((site.folder / "backups").glob("[!.]*"), key=lambda it: it.stat().st_mtime))


@dataclass
class Restore(Operation):
    onto_blank_hosts: bool

    playbook, changes, makes_identities = "restore", (6, 0), True

    def __str__(self):
        return super().__str__() + ", onto blank control planes" * self.onto_blank_hosts

    @classmethod
    def draw(cls, random, state):
        fits = state.backup and (state.backup.version, state.backup.settings) == (state.version, state.settings)
        return fits and cls(_in_order(state.hosts), random.random() < 0.25)

    @property
    def judged(self):
        return [it for it in self.hosts if it in CONTROL_PLANES]

    def arrange(self, site, state):
        self.began = time.time()
        site.kubectl("create", "configmap", "after-the-backup")
        if self.onto_blank_hosts:
            _lose(site, state, *state.control_planes)

    def variables(self, site):
        return backups.restoring(site.backup)

    def is_done(self, site, name):
        if not any(_has_files(site, it) for it in CONTROL_PLANES):
            return False
        return not site.kubectl("get", "configmap", "after-the-backup", "--ignore-not-found").stdout

    def follow_up(self, site, operator):
        for name in site.identities().keys() - {*self.hosts}:
            site.kubectl("delete", "node", site.hosts[name].name)

    def is_out(self, site, name):
        return name in CONTROL_PLANES and not _has_files(site, name)

    def may_lose(self, site, operator):
        """The job itself may roll back a restore that has served. `recover` must ask first."""
        if self.is_whole(site):
            return site.backup_began, operator.last_run_ended
        return (0, 0) if operator.runs[0].status < 0 else (self.began, operator.last_run_ended)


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
        return cls(_in_order(random.sample(_in_order(state.hosts), random.randint(1, 2))))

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
        return cls(_in_order(state.hosts if component == "kubelet" else state.control_planes), component)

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
        return cls(_in_order(state.hosts), random.randrange(10**6))

    def variables(self, site):
        return {"cleanjoin_node_labels": {"lab.test/row": str(self.row)}}

    def is_done(self, site, name):
        return f"lab.test/row={self.row}" in site.kubectl("get", "node", site.hosts[name].name, "--show-labels").stdout


class Teardown(Operation):
    playbook, changes, makes_identities = "teardown", (4, 3), True

    def after(self, state):
        return replace(state, hosts=frozenset(), backup=None)

    def arrange(self, site, state):
        self.kept, self.members = _kept_data(site, self.hosts), len(state.control_planes)

    def variables(self, site):
        return {"cleanjoin_confirm_teardown": site.endpoint}

    def is_done(self, site, name):
        return not _has_files(site, name)

    is_out = is_done

    def follow_up(self, site, operator):
        assert len(_kept_data(site, self.hosts) - self.kept) == self.members, "etcd's data is not kept."


# With their weights. A life begins with Build, as does what follows a teardown.
KINDS = {Join: 12, Remove: 3, Replace: 3, Cleanup: 4, Reconcile: 2, RestoreQuorum: 1.5, Backup: 3, Restore: 6}
KINDS |= {Renew: 3, Maintain: 5, Reconfigure: 5, Upgrade: 2, Label: 0.5, Teardown: 1}
_STORED = ("kubeadm-config", "kubelet-config")


def _in_order(names):
    return tuple(it for it in HOSTS if it in names)


def _may_die(name, state):
    return name in WORKERS or len(state.control_planes) == 3


def _has_files(site, name):
    return bool(site.hosts[name].sh("ls /etc/kubernetes/*.conf /var/lib/etcd/member", check=False).stdout)


def _kept_data(site, names):
    found = "find /var/lib/cleanjoin -path '*/aside/*/member/snap/db' -size +0"
    return {(it, path) for it in names for path in site.hosts[it].sh(found, check=False).stdout.split()}


def _lose(site, state, *names):
    """Their disks die at once, and someone puts in blank ones."""
    for name in names:
        site.hosts[name].off()
    for name in names:
        site.reimage(name, state.version)
