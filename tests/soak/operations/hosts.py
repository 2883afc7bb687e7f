"""Hosts come and go."""

from dataclasses import dataclass, replace

from tests.scenarios.rig import bare, observe
from tests.soak.machines import BACK_OFF, OWN_TOKEN
from tests.soak.operations.base import Operation, has_files, in_order, lose
from tests.soak.state import CONTROL_PLANES, WORKERS


class _Joining(Operation):
    makes_identities = True

    def is_out(self, site, name):
        return not self.is_done(site, name)


class Join(_Joining):
    playbook, changes = "join", (9, 5)

    @classmethod
    def draw(cls, random, state):
        return state.absent and cls(in_order(random.sample(state.absent, random.randint(1, len(state.absent)))))

    def after(self, state):
        return replace(state, hosts=state.hosts | {*self.hosts})

    def arrange(self, site, state):
        for name in self.hosts:
            site.install(name, state.version)

    def is_done(self, site, name):
        return name in site.identities() or has_files(site, name)


class Build(Join):
    playbook, has_client = "cluster", False

    @classmethod
    def draw(cls, random, state):
        return cls((*CONTROL_PLANES[: random.choice((1, 2, 3, 3))], *WORKERS[: random.randint(1, 2)]))

    def follow_up(self, site, operator):
        site.move_in()


class Leave(Operation):
    makes_identities = True

    def after(self, state):
        return replace(state, hosts=state.hosts - {*self.hosts})

    def is_done(self, site, name):
        return name not in site.identities()

    is_out = is_done


@dataclass
class Remove(Leave):
    is_dead: bool = False
    wipe: bool = False

    playbook, changes = "remove", (5, 4)

    def __str__(self):
        return super().__str__() + ", reimaged" * self.is_dead + ", with wipe" * self.wipe

    @classmethod
    def draw(cls, random, state):
        able = [it for it in in_order(state.hosts) if [it] != state.control_planes]
        if len(state.hosts) < 3:  # The Deployment needs somewhere to go.
            return None
        name, is_dead = random.choice(able), random.random() < 0.3
        return cls((name,), is_dead and _may_die(name, state), random.random() < 0.5)

    def arrange(self, site, state):
        if self.is_dead:
            lose(site, state, *self.hosts)
        self.kept = _kept_data(site, self.hosts)

    @property
    def drains(self):
        return not self.is_dead

    def variables(self, site):
        return {**super().variables(site), "cleanjoin_wipe": self.wipe}

    def follow_up(self, site, operator):
        has_data = self.hosts[0] in CONTROL_PLANES and not (self.is_dead or self.wipe)
        assert bool(_kept_data(site, self.hosts) - self.kept) == has_data, "etcd's data is not kept or wiped as asked."


class Replace(_Joining):
    playbook, changes, has_parts = "replace", (14, 9), True

    @classmethod
    def draw(cls, random, state):
        able = [it for it in in_order(state.hosts) if _may_die(it, state)]
        return able and cls((random.choice(able),))

    def arrange(self, site, state):
        self.earlier = site.identities()
        lose(site, state, *self.hosts)

    def is_done(self, site, name):
        return site.identities().get(name) not in (None, self.earlier[name])


class Cleanup(Leave):
    playbook, changes, success = "cleanup", (6, 0), "reverted"
    has_parts = True  # `recover` says the same of a cleanup that it has called off.

    @classmethod
    def draw(cls, random, state):
        able = [it for it in state.absent if it in CONTROL_PLANES]
        return able and cls((random.choice(able),))

    def arrange(self, site, state):
        [name], witness = self.hosts, site.witness()
        joiner = site.hosts[name]
        site.install(name, state.version)
        bare.fail_at_the_learner(witness, joiner, seconds=10)
        joiner.unblock_ports()
        site.half_joined = self.hosts
        # If it started during a job, that job might be refused with no fault.
        started = (joiner.name, f"https://{joiner.address}:2380", "learner")
        observe.until("the learner to start", lambda: started in observe.members(witness).values(), BACK_OFF)
        others = f"--field-selector=metadata.name!=bootstrap-token-{OWN_TOKEN}"
        observe.kubectl(witness, "delete", "secrets", "--namespace=kube-system", others)

    def follow_up(self, site, operator):
        site.half_joined = ()


class Reconcile(Leave):
    playbook, changes = "reconcile", (2, 0)

    @classmethod
    def draw(cls, random, state):
        return len(state.control_planes) == 3 and cls((random.choice(CONTROL_PLANES),))

    def inventory(self, state):
        return self.after(state).hosts

    def arrange(self, site, state):
        lose(site, state, *self.hosts)
        site.kubectl("delete", "node", site.hosts[self.hosts[0]].name)

    def variables(self, site):
        return {}


class Teardown(Operation):
    playbook, changes, makes_identities = "teardown", (4, 3), True

    def after(self, state):
        return replace(state, hosts=frozenset(), backup=None)

    def arrange(self, site, state):
        self.kept, self.members = _kept_data(site, self.hosts), len(state.control_planes)

    def variables(self, site):
        return {"cleanjoin_confirm_teardown": site.endpoint}

    def is_done(self, site, name):
        return not has_files(site, name)

    is_out = is_done

    def follow_up(self, site, operator):
        assert len(_kept_data(site, self.hosts) - self.kept) == self.members, "etcd's data is not kept."


def _may_die(name, state):
    return name in WORKERS or len(state.control_planes) == 3


def _kept_data(site, names):
    found = "find /var/lib/cleanjoin -path '*/aside/*/member/snap/db' -size +0"
    return {(it, path) for it in names for path in site.hosts[it].sh(found, check=False).stdout.split()}
