"""Whatever goes wrong, a host ends with its labels and taints, or with no Node."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.labels import CONTROL_PLANE

from tests.model import faults
from tests.model.test_matrix import FORWARD, a_world, start
from tests.model.world import kube, kubeadm
from tests.model.world.world import World
from tests.support.matrix import FAILS, FAULTS, HELPER_LOST, KILLED, POWER_CUT, REPLY_LOST

TAINTS = [{"key": "gpu", "effect": "NoSchedule"}, {"key": "strict", "effect": "NoExecute"}]
WANTED = {"labels": {"rack": "7"}, "taints": TAINTS}
SIZES = {"bootstrap": 0, "control_plane": 1, "worker": 1, "workers": 1, "join_tasks": 1}


@pytest.fixture(autouse=True)
def kubeadm_taints_a_control_plane(monkeypatch):
    def mark(machine, label=kubeadm.mark_control_plane):
        label(machine)
        if machine.node:
            machine.node["spec"]["taints"].append({"key": CONTROL_PLANE, "effect": "NoSchedule"})

    monkeypatch.setattr(kubeadm, "mark_control_plane", mark)


@pytest.fixture
def no_write_leaves_a_node_open(monkeypatch):
    def replace(self, path, body, write=kube.Api.replace):
        if path.startswith(kube.NODES):
            assert {"cleanjoin.k8s/joining", "gpu"} & {it["key"] for it in body["spec"]["taints"]}
        return write(self, path, body)

    monkeypatch.setattr(kube.Api, "replace", replace)


def wanting(run, wanted=WANTED):
    run.settings = {machine.name: {"labels_and_taints": wanted} for machine in run.machines}
    return run


def has(machine, taints=TAINTS):
    return (machine.node["metadata"]["labels"].get("rack"), machine.node["spec"]["taints"]) == ("7", taints)


@pytest.mark.usefixtures("no_write_leaves_a_node_open")
@pytest.mark.parametrize("fault", [FAILS, REPLY_LOST, KILLED, POWER_CUT])
@pytest.mark.parametrize(("kind", "step"), [(kind, step) for kind in SIZES for step in FORWARD[kind]])
def test_a_join_ends_with_them_or_with_no_node(kind, step, fault):
    with a_world(kind, SIZES[kind]) as world:
        run = wanting(start(world, kind, step))
        faults.inject(run, step, fault)
        world.heal()  # Its `recover` is given neither variable.
        assert step in run.steps
        for machine in run.machines:
            assert has(machine) if machine.node else step != "close_record"


@pytest.mark.usefixtures("no_write_leaves_a_node_open")
@pytest.mark.parametrize("kind", ["bootstrap", "control_plane", "worker", "join_tasks"])
def test_a_join_that_is_in_use_is_committed_with_all_that_evicts_nothing(kind):
    with a_world(kind, SIZES[kind]) as world:
        run = wanting(start(world, kind, "verify"))
        faults.inject(run, "verify", KILLED)
        world.finish()
        world.operator.run_a_pod(run.machine)
        world.heal(["commit"])
        assert has(run.machine, TAINTS[:1])


def test_a_node_that_registers_anew_after_the_commit_gets_them_too():
    with World(1) as world:
        worker = world.machines["w1"]
        faults.inject(wanting(world.start("join", worker)), "commit", POWER_CUT)
        world.finish()
        world.operator.delete_the_node(worker)
        worker.boot()  # Its kubelet still has the joining taint in its flags.
        world.wait(5)
        assert not has(worker)
        world.heal()
        assert has(worker)


@pytest.fixture
def joined():
    with World(3, workers=3) as world:
        world.workers = [it for it in world.blank if not it.is_control_plane]
        run = world.play("join", world.workers)
        assert "set_labels" not in run.steps
        yield world


def play(world, machines, wanted=WANTED, *fault):
    run = wanting(world.start("cluster", machines), wanted)
    if fault:
        faults.inject(run, *fault)
    world.finish()
    return run


def test_cluster_keeps_them_true_with_one_call_for_all(joined):
    machines = [*joined.founders, *joined.workers]
    assert set(play(joined, machines, {}).steps) == {"survey"}

    run = play(joined, machines)
    assert [it for it in run.steps if it != "survey"] == ["set_labels"]
    assert {run.outcome_of(it) for it in machines} == {"committed"}
    assert f"removed the taint {CONTROL_PLANE}:NoSchedule" in run.report["cp1"]["done"]
    assert all(map(has, machines))

    run = play(joined, machines)
    assert {run.outcome_of(it) for it in machines} == {"unchanged"}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_while_they_are_set_is_mended_through_the_next_control_plane_or_by_the_next_run(joined, fault):
    run = play(joined, joined.workers, WANTED, "set_labels", fault)
    if fault == KILLED:
        run = play(joined, joined.workers)
    assert all(map(has, joined.workers))
    assert run.outcome == ("unchanged" if fault == KILLED else "committed")
    assert fault != HELPER_LOST or run.helper.name == "cp2"
