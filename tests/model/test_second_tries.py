"""A try may close an attempt and still fail. The next then finds no record, and must not take that for success."""

import json

import pytest

from tests.model import faults
from tests.model.world.world import World
from tests.support.matrix import FAILS, KILLED, POWER_CUT, REPLY_LOST

# The playbook, and the step in which its job was killed.
BEGINNINGS = {
    "join": ("join", "verify"),
    "removal_after_its_commit": ("remove", "commit_departure"),
    "removal_with_a_journal": ("remove", "stop"),
    "removal_with_no_record": ("remove", "release"),
}
DEEDS = {
    "in_use": ("uncordon", "run_a_pod"),
    "joined_by_hand": ("reset", "delete_the_node", "join_by_hand", "run_a_pod"),
    "another_node_is_left": ("reset", "delete_the_node", "join_by_hand", "reset"),
}


def recover(beginning, deeds, is_control_plane, in_use, *fault):
    """Under the judge's eyes. Returns the steps that it took."""
    playbook, last_step = BEGINNINGS[beginning]
    with World(2) as world:
        machine = world.blank[0 if is_control_plane else -1]
        if playbook == "remove":
            world.play("join", machine)
        world.play(playbook, machine, last_step, KILLED, verify=faults.passes)
        world.wait(600)
        for deed in DEEDS[deeds]:
            getattr(world.operator, deed)(machine)

        run = world.play("recover", machine, *fault, in_use=in_use)

        assert run.outcome not in (None, "unchanged"), run.report
        if deeds == "joined_by_hand" and beginning == "removal_with_no_record" and machine.is_in_the_cluster:
            assert run.outcome != "residue", run.report  # whose advice is to remove it again
        return run.steps


@pytest.mark.parametrize("in_use", ["commit", "revert", pytest.param("refuse", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("is_control_plane", [False, pytest.param(True, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("deeds", DEEDS)
@pytest.mark.parametrize("beginning", BEGINNINGS)
def test_the_outcome_is_true_whichever_step_of_recover_fails(beginning, deeds, is_control_plane, in_use):
    case = (beginning, deeds, is_control_plane, in_use)
    for step in dict.fromkeys(step for step in recover(*case) if step != "survey"):
        for fault in (FAILS, REPLY_LOST):
            try:
                recover(*case, step, fault)
            except AssertionError as error:
                error.add_note(f"With {step}: {fault}")
                raise


def joined(world, index=-1):
    assert world.play("join", world.blank[index]).outcome == "committed"
    return world.blank[index]


def stall_before(run, step):
    """The test goes on while the run is stalled."""
    run.before[step] = lambda process: setattr(process, "wakes_at", run.world.clock.now + 10_000)
    while step not in run.steps:
        assert run.world.proceed(1)


def play_meanwhile(run):
    while not run.process.dead:
        run.world.proceed(1)
    return run


def forget_the_leaver(machine):
    for path in machine.store.glob("*/journal.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"leaver": None}))


def always_fail(run, step):
    def fail(_):
        run.before[step] = fail
        return faults.FAILED

    run.before[step] = fail


@pytest.mark.parametrize("fault", [FAILS, REPLY_LOST, KILLED])
@pytest.mark.parametrize("step", ["look_at_host", "spare", "close_record"])
@pytest.mark.parametrize("journal_format", [3, 4])
def test_a_worker_that_has_come_back_to_life_is_never_cleaned_up(world, journal_format, step, fault):
    worker = joined(world)
    worker.systemctl("stop")
    world.play("cleanup", worker, "take_over", KILLED)
    if journal_format == 3:
        forget_the_leaver(worker)
    worker.systemctl("start")
    world.wait(600)

    runs = [world.play("recover", worker, step, fault), world.play("recover", worker)]

    assert step in runs[0].steps
    assert worker.is_in_the_cluster
    assert {run.outcome for run in runs} <= {None, "needs_operator", "unchanged"}
    assert not world.cluster.keys


def test_a_removal_that_is_called_off_while_the_host_is_out_of_reach_stays_so(world):
    worker = joined(world)
    worker.systemctl("stop")
    world.play("cleanup", worker, "take_over", KILLED)
    worker.systemctl("start")
    world.wait(600)
    world.operator.close_ssh(worker)
    world.play("recover", worker)
    assert not world.cluster.keys
    world.operator.open_ssh(worker)

    assert world.play("recover", worker).outcome == "needs_operator"
    assert worker.is_in_the_cluster


@pytest.mark.parametrize("record_stays", [False, True])
@pytest.mark.parametrize(("index", "registers_anew"), [(0, False), (-1, False), (-1, True)])
def test_a_removal_stays_called_off_when_the_use_has_ended(world, index, registers_anew, record_stays):
    machine = joined(world, index)
    world.play("remove", machine, "take_over", KILLED)
    world.wait(600)
    if registers_anew:
        world.operator.delete_the_node(machine)
        world.operator.reboot(machine)
        world.wait(60)
    world.operator.run_a_pod(machine)
    call_off = world.start("recover", machine, in_use="revert")
    if record_stays:
        always_fail(call_off, "close_record")
    else:
        faults.inject(call_off, "close_record", KILLED)
    world.finish()
    world.wait(600)
    assert bool(world.cluster.keys) == record_stays
    world.operator.delete_the_pods(machine)

    run = world.play("recover", machine)

    assert machine.is_in_the_cluster
    assert run.outcome == ("needs_operator" if record_stays else "unchanged")
    assert not world.cluster.keys


@pytest.mark.parametrize("fault", [("spare", REPLY_LOST), ("spare", KILLED), ("close_record", FAILS)])
def test_an_interrupted_call_off_still_lifts_the_cordon(world, fault):
    worker = joined(world)
    world.play("remove", worker, "stop", KILLED)
    world.wait(600)
    worker.drop_in.unlink()
    worker.systemctl("start")
    world.wait(30)
    world.operator.run_a_pod(worker)

    run = world.play("recover", worker, *fault, in_use="revert")
    if fault[1] == KILLED:
        world.wait(600)
        run = world.play("recover", worker, in_use="revert")

    assert not worker.node["spec"].get("unschedulable")
    assert run.outcome == "reverted"
    assert not world.cluster.keys


@pytest.mark.parametrize("fault", [REPLY_LOST, POWER_CUT])
def test_nobody_is_told_to_remove_a_host_that_was_set_up_anew(world, fault):
    worker = joined(world)
    world.play("remove", worker, "release", KILLED)
    world.wait(600)
    for deed in DEEDS["joined_by_hand"]:
        getattr(world.operator, deed)(worker)

    run = world.play("recover", worker, "spare", fault)

    assert run.outcome == "needs_operator"
    assert run.report[worker.name]["next_steps"] == ["Look with ansible-playbook cleanjoin.k8s.audit"]


@pytest.mark.parametrize("killed_at", ["verify", "close"])
def test_nobody_is_told_to_reset_a_host_that_stays(world, killed_at):
    worker = world.blank[-1]
    world.play("join", worker, killed_at, KILLED, verify=faults.passes, by_tasks=True)
    world.wait(600)
    if killed_at == "verify":
        for deed in DEEDS["joined_by_hand"]:
            getattr(world.operator, deed)(worker)
    world.operator.delete_the_journal(worker)

    run = world.play("recover", worker, "close_record", REPLY_LOST, in_use="commit")

    assert "close_record" in run.steps
    assert worker.is_in_the_cluster
    assert run.outcome == "needs_operator"
    assert run.report[worker.name]["next_steps"] == ["Look with ansible-playbook cleanjoin.k8s.audit"]


def test_a_member_has_not_left_because_another_run_has_let_it_stay(world):
    machine = joined(world, 0)
    world.operator.delete_the_node(machine)
    machine.crash_etcd()
    machine.answers_ssh = False
    world.play("remove", machine, "commit_departure", KILLED)
    machine.systemctl("start")
    world.wait(600)
    world.operator.delete_the_node(machine)
    late = world.start("recover", machine)
    stall_before(late, "look_at_cluster")

    assert play_meanwhile(world.start("recover", machine)).outcome == "needs_operator"
    world.finish()

    assert machine.data in world.cluster.voters
    assert late.outcome == "needs_operator"


def test_a_run_does_not_take_its_own_work_for_anothers(world):
    worker = joined(world)
    world.play("remove", worker, "drain", KILLED)
    world.wait(600)

    assert world.play("recover", worker, "release", REPLY_LOST).outcome == "reverted"
    assert not worker.node["spec"].get("unschedulable")


def test_a_host_that_is_lost_after_its_record_has_gone_is_said_not_to_be_cleaned(world):
    worker = joined(world)
    remove = world.start("remove", worker)
    stall_before(remove, "commit_departure")
    remove.kill()  # Its step commits later.
    run = world.start("recover", worker)
    stall_before(run, "watch_lease")
    faults.inject(run, "release", POWER_CUT)
    world.finish()

    assert (run.outcome, bool(worker.maker)) == ("residue", True)
    assert "the host is not cleaned" in run.report[worker.name]["left"]
