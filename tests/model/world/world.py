"""A model cluster and its hosts, on which the collection's own roles and decision code run."""

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kubeadm import layout

from . import boundary
from .etcd import Etcd
from .judge import Judge
from .kube import Objects
from .machine import Machine
from .network import Network
from .processes import Scheduler
from .run import Run

_MOST_STEPS = 100_000


class World:
    def __init__(self, size):
        """`size` control planes are in the cluster. Two more, and a worker, are blank."""
        self.folder = Path(tempfile.mkdtemp(prefix="cleanjoin-model-", dir="/dev/shm"))
        self.number = itertools.count(1).__next__
        self.clock = Scheduler(boundary.enter, self._tick)
        self.network = Network(self.clock)
        self.judge = Judge(self)
        self.cluster = None
        self.overtaken = set()  # attempts whose hosts someone has taken over
        self._events = []
        self._patch = pytest.MonkeyPatch()
        boundary.install(self._patch, self.clock)

        names = [*(f"cp{number}" for number in range(1, size + 3)), "w1"]
        self.machines = {name: Machine(self, name, number) for number, name in enumerate(names, 1)}
        self.founders, self.blank = [*self.machines.values()][:size], [*self.machines.values()][size:]
        for machine in self.founders:
            self.found(machine, "kubeadm", "")
        self._tick()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.clock.processes:
            if not process.dead:
                self.clock.kill(process)
        self._patch.undo()
        shutil.rmtree(self.folder)

    def found(self, machine, maker, label):
        if maker != "kubeadm" or not self.cluster:
            self.judge.saw_founding(self.cluster)
            self.cluster = Etcd(self)
            self.cluster.api = Objects(self)
        self.cluster.add(machine, maker, is_learner=False)
        machine.cluster, machine.has_certificate = self.cluster, True
        machine.kubelet_conf.touch()
        machine.write_manifests(*layout.COMPONENTS)
        machine.write_kubelet_files(maker, label)

    def start(self, playbook, machine, verify=None):
        return Run(self, playbook, machine, verify)

    def later(self, event):
        """For a process, which cannot kill others itself: it happens before anything else goes on."""
        self._events.append(event)
        self.clock.pause()

    def proceed(self, steps, choice=0):
        """Returns whether anything still runs."""
        for _ in range(steps):
            if not self.clock.step(choice):
                return False
            while self._events:
                self._events.pop()()
            self.judge.check()
        return True

    def finish(self):
        assert not self.proceed(_MOST_STEPS), "Something has no deadline."

    def heal(self):
        """Boot everything and run `recover`, which must then leave each host joined or as it was."""
        self.finish()
        self.network.lost_replies = 0
        self.network.deliver(everything=True)
        for machine in self.machines.values():
            machine.boot()
        for machine in self.machines.values():
            # An operator starts what belongs to the cluster. What does not yet is for `recover`.
            if machine in self.founders or self.judge.has_joined(machine):
                machine.systemctl("start")
        self.clock.advance_to(self.clock.now + 1)
        self._tick()
        # The model takes one host at a time, so first those that quorum may need.
        for machine in sorted(self.blank, key=lambda it: not it.data):
            run = self.start("recover", machine)
            self.finish()
            assert run.outcome in ("unchanged", "reverted", "committed") or self.overtaken, run.report
        self.clock.advance_to(self.clock.now + 600)
        self.judge.check_settled()

    def _tick(self):
        for machine in self.machines.values():
            machine.tick()
