"""What befalls a job, from outside. Each fault is a context: it begins on entering, and is mended on leaving."""

import contextlib
from dataclasses import dataclass

from tests.lab import LabError
from tests.scenarios.rig import firmware, observe
from tests.soak.operations import Join, RestoreQuorum
from tests.soak.state import CONTROL_PLANES


@dataclass
class Fault:
    host: str
    after_changes: int  # It begins when so many of the job's tasks have changed something,
    delay: float  # and so many seconds later.
    seconds: int  # It ends after these, or with the job.
    variant: str

    variants = ("",)

    def __str__(self):
        return f"{self.words.format(**vars(self))}, {self.delay} s after change {self.after_changes}"

    @classmethod
    def victims(cls, state, operation):
        return [*operation.inventory(state)]

    def require_respected(self, site):
        """Once it has struck, and the operator has dealt with the job."""


class KilledJob(Fault):
    words = "the job is killed"

    @contextlib.contextmanager
    def strikes(self, site, operator):
        operator.cancel()
        yield


class PowerCut(Fault):
    words = "{host} has no power for {seconds} s"

    @contextlib.contextmanager
    def strikes(self, site, operator):
        with firmware.POWER:
            site.hosts[self.host].off()
            yield
            site.hosts[self.host].boot()


class Partition(Fault):
    words = "{host} is cut off from {variant} for {seconds} s"
    variants = ("the other hosts", "everything")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        with contextlib.suppress(LabError):  # It may be rebooting, which also ends the partition.
            site.hosts[self.host].cut_off(from_the_machine=self.variant == "everything")
        yield
        with contextlib.suppress(LabError):
            site.hosts[self.host].unblock_ports()


class FullDisk(Fault):
    words = "{host} has a full disk for {seconds} s"

    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.hosts[self.host].disk.fill()
        yield
        site.hosts[self.host].disk.free()


class Crash(Fault):
    words = "{variant} crashes on {host}"
    variants = ("etcd", "kube-apiserver", "kubelet", "containerd")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.hosts[self.host].run("pkill", "-KILL", "-x", self.variant, check=False)
        yield


class RivalJob(Fault):
    words = "a colleague starts {variant}"
    variants = ("the same job", "the same job", "recover", "backup", "maintain")

    @contextlib.contextmanager
    def strikes(self, site, operator):
        jobs = {"the same job": operator.job, "maintain": ("maintain", self._maintenance(site))}
        operator.let_a_colleague_run(*jobs.get(self.variant, (self.variant, {})))
        yield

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
            host.run("systemctl", "restart", "kubelet", check=False)
        elif self.variant == "defragments etcd":
            observe.etcdctl(host, "defrag", check=False)
        elif member := self._member(host):
            for name in CONTROL_PLANES:  # Only the leader obeys.
                observe.etcdctl(site.hosts[name], "move-leader", member, "--command-timeout=2s", check=False)
        yield

    @staticmethod
    def _member(host):
        listed = observe.etcdctl(host, "member", "list", check=False).stdout.splitlines()
        return next((line.partition(",")[0] for line in listed if f", {host.name}, " in line), None)


class Cordon(Fault):
    words = "someone cordons {host}"

    @classmethod
    def victims(cls, state, operation):
        """Nobody can tell whose cordon it is on a host that the job cordons too."""
        return [] if isinstance(operation, RestoreQuorum) else [*operation.after(state).hosts - {*operation.hosts}]

    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.kubectl("cordon", site.hosts[self.host].name)
        yield

    def require_respected(self, site):
        assert "already" not in site.kubectl("uncordon", site.hosts[self.host].name).stdout


class CarryingOn(Fault):
    words = "the job is killed, and someone starts a Pod on each new Node"

    @classmethod
    def victims(cls, state, operation):
        return [*operation.hosts] if type(operation) is Join else []

    @contextlib.contextmanager
    def strikes(self, site, operator):
        """It waits for a Node, or there would seldom be one."""
        joiners = [site.hosts[it].name for it in operator.operation.hosts]
        nodes = observe.until("a Node", lambda: {*joiners} & observe.nodes(site.witness()).keys(), 300)
        operator.cancel()
        self.pods = [f"on-{node}" for node in nodes]
        for node in nodes:
            site.start_pod(f"on-{node}", node)
        yield

    def require_respected(self, site):
        site.kubectl("delete", "pods", *self.pods)  # which fails if one has gone


# With their weights
KINDS_IN_RECOVER = {KilledJob: 6, PowerCut: 6, Partition: 4, FullDisk: 4}
KINDS = {**KINDS_IN_RECOVER, Crash: 3, RivalJob: 3, WorkByHand: 1, Cordon: 1, CarryingOn: 10}
