"""What a round sets out to do: when it is possible, the job for it, and how it shows from outside."""

import contextlib
from dataclasses import dataclass

from tests.soak.state import HOSTS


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
        return cls(in_order(state.hosts))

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


def in_order(names):
    return tuple(it for it in HOSTS if it in names)


def has_files(site, name):
    return bool(site.hosts[name].sh("ls /etc/kubernetes/*.conf /var/lib/etcd/member", check=False).stdout)


def lose(site, state, *names):
    """Their disks die at once, and someone puts in blank ones."""
    for name in names:
        site.hosts[name].off()
    for name in names:
        site.reimage(name, state.version)
