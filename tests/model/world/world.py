"""A model cluster and its hosts, on which the collection's own roles and decision code run."""

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import layout

from tests.model import faults

from . import boundary, kubeadm
from .etcd import Etcd
from .judge import Judge
from .kube import Objects
from .machine import Machine
from .network import Network
from .operator import Operator
from .processes import Scheduler
from .run import Run

_MOST_STEPS = 100_000


class World:
    def __init__(self, size, workers=1):
        """`size` control planes are in the cluster. Two more, and the workers, are blank."""
        self.folder = Path(tempfile.mkdtemp(prefix="cleanjoin-model-", dir="/dev/shm"))
        self.number = itertools.count(1).__next__
        self.clock = Scheduler(boundary.enter, self._tick)
        self.network = Network(self.clock)
        self.judge = Judge(self)
        self.cluster = None
        self.operator = Operator(self)
        self._events = []
        self._patch = pytest.MonkeyPatch()
        boundary.install(self._patch, self.clock)

        names = [*(f"cp{number}" for number in range(1, size + 3)), *(f"w{number + 1}" for number in range(workers))]
        self.machines = {name: Machine(self, name, number) for number, name in enumerate(names, 1)}
        self.founders, self.blank = [*self.machines.values()][:size], [*self.machines.values()][size:]
        self.inventory = [*self.machines.values()]
        for machine in self.founders:
            self.found(machine, "kubeadm", "")
        for _ in ("Pods", "Nodes"):
            self.wait(1)
        for machine in self.founders:
            kubeadm.mark_control_plane(machine)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.clock.processes:
            if not process.dead:
                self.clock.kill(process)
        self._patch.undo()
        shutil.rmtree(self.folder)

    def found(self, machine, maker, flags):
        if maker != "kubeadm" or not self.cluster:
            self.judge.saw_founding(self.cluster)
            self.cluster = Etcd(self)
            self.cluster.api = Objects(self)
        self.cluster.add(machine, maker, is_learner=False)
        machine.cluster, machine.has_certificate = self.cluster, True
        machine.kubelet_conf.touch()
        machine.write_manifests(*layout.COMPONENTS)
        machine.write_kubelet_files(maker, flags)

    def start(self, playbook, machines, verify=None, **options):
        """`machines` is one or a list."""
        return Run(self, playbook, machines if isinstance(machines, list) else [machines], verify, **options)

    def play(self, playbook, machines, *fault, verify=None, **options):
        """To its end, and to that of whatever it leaves running. `fault` is a step and what goes wrong there."""
        run = self.start(playbook, machines, verify, **options)
        if fault:
            faults.inject(run, *fault)
        self.finish()
        return run

    def wait(self, seconds):
        self.clock.advance_to(self.clock.now + seconds)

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
        self.judge.check()

    def heal(self, choices=()):
        """Boot everything and run `recover`, which must then leave each host joined or as it was.

        `choices` are what the operator says in turn, where an attempt is in use or was disturbed.
        """
        self.finish()
        self.network.lost_replies = 0
        self.network.deliver(everything=True)
        self.inventory = [*self.machines.values()]
        for machine in self.inventory:
            machine.answers_ssh, machine.is_cut_off = True, False
            machine.boot()
            # An operator starts what belongs to the cluster. What does not yet is for `recover`.
            if self.judge.has_joined(machine):
                machine.systemctl("start")
        self.wait(1)
        # One host at a time, so first those that quorum may need.
        concerned = [machine for machine in self.inventory if self.judge.has_had_an_attempt(machine)]
        for choice in (*choices, "refuse"):
            runs = [self.play("recover", it, in_use=choice) for it in sorted(concerned, key=lambda it: not it.data)]
        for run in runs:
            if self.judge.was_to_leave(run.machine) and (run.machine.node or run.machine.maker):
                run = self.play("remove", run.machine)  # It was lost as it left, and has come back.
            assert run.outcome in ("unchanged", "reverted", "committed"), run.report
        self.wait(600)
        self.judge.check_settled()

    def _tick(self):
        for machine in self.machines.values():
            machine.tick()
