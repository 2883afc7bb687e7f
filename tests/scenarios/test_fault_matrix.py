"""The lab's cells of the fault matrix. Each ends, after `recover` at the latest, committed or as before."""

import contextlib

import pytest

from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.controller import FAIL, NUMBERS
from tests.scenarios.rig.writer import writing_to
from tests.support.matrix import AROUND_VERIFY, FAILS, HELPER_LOST, KILLED, LAB_CELLS, POWER_CUT, REPLY_LOST
from tests.support.programs import CHECKOUT

CHECK = {"ansible.builtin.command": "true"}
STOP_ETCD = {"ansible.builtin.shell": "mv /etc/kubernetes/manifests/etcd.yaml /tmp; pkill -9 -x etcd"}


def name_of(host):
    return next(name for name, number in NUMBERS.items() if number == host.number)


class Trial:
    def __init__(self, lab, controller, cell):
        self.cell, self.controller = cell, controller
        self.members = bare.cluster(lab, cell.size) if cell.size else []
        self.first = self.members[0] if cell.size else None
        # The first host is the endpoint, so the second helps where the helper is to be lost.
        self.helper = self.members[1] if cell.size > 1 else self.first
        if cell.kind == "departure":
            self.hosts, self.blank = self.members[-1:], []
        else:
            numbers = {"worker": [11], "workers": [11, 12], "bootstrap": [1, 2]}.get(cell.kind, [cell.size + 1])
            blank = bare.blank_hosts(lab, *numbers)
            self.hosts, self.blank = (blank[:1], blank[1:]) if cell.kind == "bootstrap" else (blank, [])
        self.joiner, self.names = self.hosts[0], [*map(name_of, self.hosts)]
        everyone = filter(None, (self.helper, *self.members, *self.blank, *self.hosts))
        controller.inventory(*dict.fromkeys(map(name_of, everyone)))
        controller.variables.update(cleanjoin_step_timeout=30, cleanjoin_hosts=self.names)
        if cell.kind == "join_tasks":
            self.first.write("/etc/kubeadm.yaml", (controller.folder / "kubeadm.yaml").read_text())
            controller.variables["cleanjoin_join_tasks"] = str(CHECKOUT / "docs/examples/join.yml")
            controller.variables["join_options"] = "--ignore-preflight-errors=SystemVerification"
        self.cluster_before = self.first and observe.cluster_state(self.first)
        self.hosts_before = self.host_states()

    def host_states(self):
        """A member's files change all the time, so the cluster speaks for a host that is to leave."""
        return [observe.host_state(host) for host in self.hosts if host not in self.members]

    def meet_the_fault(self):
        """Returns the run or, if that was killed, the `recover` that follows it at once."""
        cell, wire, controller = self.cell, tripwire.Tripwire(), self.controller
        moment, fault = {
            FAILS: (wire.before, lambda _: tripwire.FAIL),
            REPLY_LOST: (wire.after, lambda _: tripwire.DROP),
            KILLED: (wire.before, lambda _: controller.cancel()),  # The step then runs with nobody to hear of it.
            POWER_CUT: (wire.after, lambda _: self.joiner.off()),
            HELPER_LOST: (wire.after, lambda _: self.helper.off()),
        }[cell.fault]
        moment[cell.step] = fault

        # What it takes to reach the step.
        verify = [CHECK] if cell.step in AROUND_VERIFY else []
        if cell.step == "finish_commit":
            wire.after["commit"] = lambda _: tripwire.DROP
        elif cell.step.startswith("watch"):
            wire.before["join_worker"] = lambda _: controller.cancel()
        elif cell.is_in_revert:
            verify = [STOP_ETCD, FAIL] if cell.step == "restart_etcd" else [FAIL]
        variables = {"cleanjoin_verify_tasks": controller.write("verify.yml", verify)} if verify else {}

        playbook = {"bootstrap": "bootstrap", "departure": "remove"}.get(cell.kind, "join")
        with wire.on(*dict.fromkeys((*self.hosts, *self.members, *self.blank))):
            run = controller.play(playbook, **variables, **wire.variables)
            if cell.fault != KILLED and not cell.step.startswith("watch"):
                return run
            assert run.report == {}
            return controller.colleague().play("recover", **wire.variables)

    def require_quorum(self):
        put = ("put", "/quorum", "kept")
        observe.until("a write", lambda: not observe.etcdctl(self.first, *put, check=False).returncode, 30)

    def require_committed(self, joiner):
        witness = self.first or joiner
        node = observe.nodes(witness)[joiner.name]
        assert "cleanjoin" not in str((node["metadata"]["labels"], node["spec"]))
        voters = [*self.members, *([] if self.cell.kind.startswith("worker") else [joiner])]
        assert observe.voters(witness) == [host.name for host in voters]
        assert observe.cluster_state(witness)["our keys"] == observe.objects(witness, "secrets") == []
        assert joiner.sh("grep -rl cleanjoin /etc/systemd /var/lib/kubelet/*.env", check=False).stdout == ""
        assert joiner.run("systemctl", "is-active", "kubelet").stdout == "active\n"


@pytest.mark.parametrize(
    "cell", [pytest.param(cell, id=str(cell), marks=() if cell.in_ci else pytest.mark.exhaustive) for cell in LAB_CELLS]
)
def test_cell(lab, controller, cell):
    trial = Trial(lab, controller, cell)
    name, first, joiner = trial.names[0], trial.first, trial.joiner

    with writing_to(first) if first else contextlib.nullcontext():
        run = trial.meet_the_fault().expect(**dict.fromkeys(trial.names, cell.outcome or cell.ending))

        # With the second of two voters gone, no majority is alive.
        if first and cell.outcome != "needs_operator":
            trial.require_quorum()

        if cell.fault == HELPER_LOST:
            trial.helper.boot()
            observe.until("the helper", lambda: observe.is_ready(trial.helper))
        if cell.fault == POWER_CUT:
            assert "cleanjoin.k8s.recover" in run.report[name]["next_steps"][-1]
            is_out = cell.outcome == "residue" and not cell.commits
            if is_out:
                observe.require_cluster_state(first, trial.cluster_before)
            joiner.boot()
            if is_out and (cell.kind == "worker" or cell.size > 1):
                assert observe.kubelet_is_held_back(joiner)
            if is_out:
                observe.require_cluster_state(first, trial.cluster_before)
            recovery = controller.colleague().play("recover")
            recovery.expect(**{name: cell.ending})

        if cell.commits and cell.kind == "departure":
            observe.require_gone(first, joiner)
        elif cell.commits:
            for host in trial.hosts:
                trial.require_committed(host)
        else:
            assert trial.host_states() == trial.hosts_before
            if first:
                assert not any(node["spec"].get("unschedulable") for node in observe.nodes(first).values())
                observe.require_cluster_state(first, trial.cluster_before)
