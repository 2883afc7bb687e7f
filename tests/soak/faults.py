"""What befalls a job, from outside. Each fault is a context: it begins on entering, and is mended on leaving.

It yields whether it had any effect.
"""

import contextlib
from dataclasses import dataclass

from tests.lab import LabError
from tests.scenarios.rig import firmware, observe, workloads
from tests.soak.operations.disasters import RestoreQuorum
from tests.soak.operations.hosts import Join


@dataclass
class Fault:
    host: str
    after_changes: int  # It begins when so many of the job's tasks have changed something,
    delay: float  # and so many seconds later.
    seconds: int  # It ends after these, or with the job.
    variant: str

    variants = ("",)
    spares_pods = False  # The Deployment must then stay within its budget.

    def __str__(self):
        return f"{self.words.format(**vars(self))}, {self.delay} s after change {self.after_changes}"

    @classmethod
    def victims(cls, state, operation):
        return [*operation.inventory(state)]

    def require_respected(self, site, operator):
        """Once it has struck, and the operator has dealt with the job."""


class KilledJob(Fault):
    words, spares_pods = "the job is killed", True

    @contextlib.contextmanager
    def strikes(self, site, operator):
        operator.cancel()
        yield True


class PowerCut(Fault):
    words = "{host} has no power for {seconds} s"

    @contextlib.contextmanager
    def strikes(self, site, operator):
        with firmware.POWER:
            site.hosts[self.host].off()
            yield True
            site.hosts[self.host].boot()


class Partition(Fault):
    words = "{host} is cut off from {variant} for {seconds} s"
    variants = ("the other hosts", "everything")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        is_cut_off = False
        with contextlib.suppress(LabError):  # It may be rebooting, which also ends the partition.
            site.hosts[self.host].cut_off(from_the_machine=self.variant == "everything")
            is_cut_off = True
        yield is_cut_off
        with contextlib.suppress(LabError):
            site.hosts[self.host].unblock_ports()


class FullDisk(Fault):
    words = "{host} has a full disk for {seconds} s"

    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.hosts[self.host].disk.fill()
        yield True
        site.hosts[self.host].disk.free()


class Crash(Fault):
    words = "{variant} crashes on {host}"
    variants = ("etcd", "kube-apiserver", "kubelet", "containerd")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        yield not site.hosts[self.host].run("pkill", "-KILL", "-x", self.variant, check=False).returncode


class RivalJob(Fault):
    words, spares_pods = "a colleague starts {variant}", True
    variants = ("the same job", "the same job", "recover", "backup", "maintain")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        jobs = {"the same job": operator.job, "maintain": ("maintain", self._maintenance(site))}
        operator.let_a_colleague_run(*jobs.get(self.variant, (self.variant, {})))
        yield True

    def require_respected(self, site, operator):
        if self.variant in ("recover", "backup"):
            assert operator.runs[0].status == 0, f"A colleague's {self.variant} has made a live job fail."

    def _maintenance(self, site):
        (tasks := site.folder / "nothing.yml").write_text('[{"ansible.builtin.ping": {}}]')
        return {"cleanjoin_hosts": self.host, "cleanjoin_maintenance_tasks": str(tasks)}


class WorkByHand(Fault):
    words = "someone {variant} on {host}"
    variants = ("restarts the kubelet", "defragments etcd", "moves etcd's leadership")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        host = site.hosts[self.host]
        if self.variant == "restarts the kubelet":
            tries = [host.run("systemctl", "restart", "kubelet", check=False)]
        elif self.variant == "defragments etcd":
            tries = [observe.etcdctl(host, "defrag", check=False)]
        else:  # Only the leader obeys.
            tries = []
            with contextlib.suppress(LabError, ValueError):  # It may have no member that answers.
                move = ("move-leader", observe.member_id(host, host.name), "--command-timeout=2s")
                tries = [observe.etcdctl(it, *move, check=False) for it in site.control_planes()]
        yield any(not it.returncode for it in tries)


class Cordon(Fault):
    words, spares_pods = "someone cordons {host}", True

    @classmethod
    def victims(cls, state, operation):
        """Nobody can tell whose cordon it is on a host that the job cordons too."""
        return [] if isinstance(operation, RestoreQuorum) else [*operation.after(state).hosts - {*operation.hosts}]

    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.kubectl("cordon", site.hosts[self.host].name)
        yield True

    def require_respected(self, site, operator):
        assert "already" not in site.kubectl("uncordon", site.hosts[self.host].name).stdout


class CarryingOn(Fault):
    words = "the job is killed, and someone starts a Pod on each new Node"

    @classmethod
    def victims(cls, state, operation):
        return [*operation.hosts] if type(operation) is Join else []

    @contextlib.contextmanager
    def strikes(self, site, operator):
        """It waits for a Node, or there would seldom be one."""
        joiners, nodes = {site.hosts[it].name for it in operator.operation.hosts}, set()
        while not (nodes or operator.has_ended.wait(0.3)):
            with contextlib.suppress(LabError):
                nodes = joiners & observe.nodes(site.witness()).keys()
        operator.cancel()
        self.pods = [f"on-{node}" for node in nodes]
        for node in nodes:
            workloads.create_pod(site.witness(), node, {"name": f"on-{node}"})
        yield bool(nodes)

    def require_respected(self, site, operator):
        site.kubectl("delete", "pods", *self.pods)  # which fails if one has gone


# With their weights
KINDS = {KilledJob: 6, PowerCut: 6, Partition: 4, FullDisk: 4, Crash: 3, RivalJob: 3, WorkByHand: 1, Cordon: 1}
KINDS |= {CarryingOn: 10}
KINDS_IN_RECOVER = (KilledJob, PowerCut, Partition, FullDisk)
