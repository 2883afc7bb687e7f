"""The lab's cells of the fault matrix. Each ends, after `recover` at the latest, committed or as before."""

import contextlib

import pytest

from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.controller import FAIL
from tests.scenarios.rig.writer import writing_to
from tests.support.matrix import AROUND_VERIFY, FAILS, HELPER_LOST, KILLED, LAB_CELLS, POWER_CUT, REPLY_LOST

CHECK = {"ansible.builtin.command": "true"}
STOP_ETCD = {"ansible.builtin.shell": "mv /etc/kubernetes/manifests/etcd.yaml /tmp; pkill -9 -x etcd"}


class Trial:
    def __init__(self, lab, controller, cell):
        self.cell, self.controller = cell, controller
        self.members = bare.cluster(lab, cell.size) if cell.size else []
        self.first = self.members[0] if cell.size else None
        # The first host is the endpoint, so the second helps where the helper is to be lost.
        self.helper = self.members[1] if cell.size > 1 else self.first
        self.name = "w1" if cell.kind == "worker" else f"cp{cell.size + 1}"
        self.joiner, *self.blank = bare.blank_hosts(
            lab, *{"worker": [11], "bootstrap": [1, 2]}.get(cell.kind, [cell.size + 1])
        )
        others = dict.fromkeys(filter(None, (self.helper, *self.members, *self.blank)))
        controller.inventory(*(f"cp{host.number}" for host in others), self.name)
        controller.variables.update(cleanjoin_step_timeout=30, cleanjoin_hosts=self.name)
        self.cluster_before = self.first and observe.cluster_state(self.first)
        self.host_before = observe.host_state(self.joiner)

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
            verify = [STOP_ETCD, FAIL] if cell.step == "revive" else [FAIL]
        variables = {"cleanjoin_verify_tasks": controller.write("verify.yml", verify)} if verify else {}

        with wire.on(self.joiner, *self.members, *self.blank):
            run = controller.play("join" if self.first else "bootstrap", **variables, **wire.variables)
            if cell.fault != KILLED and not cell.step.startswith("watch"):
                return run
            assert run.report == {}
            return controller.colleague().play("recover", **wire.variables)

    def require_quorum(self):
        put = ("put", "/quorum", "kept")
        observe.until("a write", lambda: not observe.etcdctl(self.first, *put, check=False).returncode, 30)

    def require_committed(self):
        witness = self.first or self.joiner
        node = observe.nodes(witness)[self.joiner.name]
        assert "cleanjoin" not in str((node["metadata"]["labels"], node["spec"]))
        voters = [*self.members, *([] if self.cell.kind == "worker" else [self.joiner])]
        assert observe.voters(witness) == [host.name for host in voters]
        assert observe.cluster_state(witness)["our keys"] == observe.objects(witness, "secrets") == []
        assert self.joiner.sh("grep -rl cleanjoin /etc/systemd /var/lib/kubelet/*.env", check=False).stdout == ""
        assert self.joiner.run("systemctl", "is-active", "kubelet").stdout == "active\n"


@pytest.mark.parametrize(
    "cell", [pytest.param(cell, id=str(cell), marks=() if cell.in_ci else pytest.mark.exhaustive) for cell in LAB_CELLS]
)
def test_cell(lab, controller, cell):
    trial = Trial(lab, controller, cell)
    name, first, joiner = trial.name, trial.first, trial.joiner

    with writing_to(first) if first else contextlib.nullcontext():
        run = trial.meet_the_fault().expect(**{name: cell.outcome or cell.ending})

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

        if cell.commits:
            trial.require_committed()
        else:
            assert observe.host_state(joiner) == trial.host_before
            if first:
                observe.require_cluster_state(first, trial.cluster_before)
