"""A host that comes back, or a run that goes on, after the cluster has moved on."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import roll_back

from tests.model import faults
from tests.model.world import kubeadm
from tests.model.world import run as runs
from tests.model.world.operator import BY_OPERATOR
from tests.model.world.world import World
from tests.support.matrix import KILLED, POWER_CUT


def swap_addresses(one, other):
    for name in ("address", "peer_url", "client_url"):
        vars(one)[name], vars(other)[name] = vars(other)[name], vars(one)[name]


@pytest.mark.parametrize(("is_back", "outcome"), [(True, "reverted"), (False, "needs_operator")])
def test_a_voter_that_was_joined_by_hand_at_the_attempts_address_is_spared(world, is_back, outcome):
    old, new, _ = world.blank
    world.play("join", old, "write_certificates", KILLED)
    old.power_off()
    swap_addresses(old, new)
    world.found(new, "kubeadm", "")
    world.wait(100)
    if is_back:
        old.boot()

    assert world.play("recover", old).outcome == outcome
    assert new.data in world.cluster.voters
    assert not world.cluster.keys


def test_a_host_is_restored_though_its_replacement_has_its_address(world):
    old, new, _ = world.blank
    world.play("join", old, "verify", POWER_CUT, verify=faults.passes)
    swap_addresses(old, new)
    assert world.play("join", new).outcome == "committed"
    old.boot()

    assert world.play("recover", old).outcome == "reverted"
    world.heal()


@pytest.mark.parametrize("index", [0, -1], ids=["control_plane", "worker"])
def test_a_commit_stands_though_the_node_was_deleted_while_its_host_was_off(world, index):
    machine = world.blank[index]
    world.play("join", machine, "commit", POWER_CUT)
    del world.cluster.api.by_path[f"/api/v1/nodes/{machine.name}"]
    assert world.play("recover", machine).outcome == "residue"
    machine.boot()
    world.wait(1)

    assert world.play("recover", machine).outcome == "committed"
    world.heal()


def test_the_record_of_a_committed_host_goes_once_it_has_left_the_cluster_and_the_inventory(world):
    worker = world.blank[-1]
    world.play("join", worker, "commit", POWER_CUT)

    def keys_after_recover():
        world.start("recover", world.founders[0]).is_whole = True
        world.finish()
        return sorted(world.cluster.keys)

    assert keys_after_recover() == ["/cleanjoin/attempts/w1"]
    del world.cluster.api.by_path["/api/v1/nodes/w1"]
    assert keys_after_recover() == []


def test_a_recover_that_another_overtakes_says_what_has_become_of_the_attempt(world):
    machine = world.blank[0]
    world.play("join", machine, "commit", KILLED)
    slow = world.start("recover", machine)
    slow.after["look_at_host"] = lambda _: world.clock.pause(awaits=world.start("recover", machine).process)
    world.finish()

    assert slow.outcome == "committed"


def test_a_removed_members_host_is_not_started_for_a_quorum_that_it_cannot_bring_back(world):
    machine = world.blank[0]
    world.play("join", machine, "verify", POWER_CUT, verify=faults.passes)
    machine.boot()
    for founder in world.founders[1:]:
        founder.power_off()

    assert world.play("recover", machine).outcome == "needs_operator"
    assert machine.containers == set()
    world.heal()


def test_a_bootstrap_reports_the_revert_that_it_has_begun_with(world):
    machine = world.blank[0]
    world.play("join", machine, "promote", KILLED)

    assert "removed the etcd member" in world.play("bootstrap", machine).report[machine.name]["undone"]


def test_a_run_that_waits_for_a_promotion_is_spared_by_a_recover_that_cannot_read_its_lease(world):
    machine = world.blank[0]
    job, recoveries = world.start("join", machine), []

    def take_long(_):
        world.clock.sleep(100)  # The journal's time is up by then.
        recoveries.append(world.start("recover", machine))
        recoveries[0].helpers_are_unreachable = True
        world.clock.pause(awaits=recoveries[0].process)

    job.after["promote"] = take_long
    world.finish()

    assert (job.outcome, recoveries[0].outcome) == ("committed", "refused")


def test_a_step_that_outlives_its_run_leaves_the_kubelets_guard_in_place(world):
    machine = world.blank[0]
    world.play("join", machine, "start_control_plane", KILLED)

    assert "kube-apiserver" in machine.containers
    assert machine.guard


@pytest.fixture
def default_timeouts(monkeypatch):
    monkeypatch.setattr(runs, "STEP_TIMEOUT", 120)


@pytest.mark.parametrize("step", ["claim", "add", "start_etcd", "promote", "start_control_plane", "join_worker"])
def test_recover_does_not_sit_out_the_lease_of_a_job_that_joins_one_host(world, default_timeouts, step):
    machine = world.blank[-1 if step == "join_worker" else 0]
    world.play("join", machine, step, KILLED)
    began = world.clock.now

    assert world.play("recover", machine).outcome == "reverted"
    assert world.clock.now - began < 60  # of the model's seconds. The lease has 180.


@pytest.mark.parametrize("wait", ["its verify tasks", "another worker", "the cluster"])
def test_a_job_that_is_silent_for_longer_since_it_waits_is_left_alone(default_timeouts, wait):
    with World(1, workers=2) as world:
        workers, recoveries = world.blank[2:], []

        def take_long(_):
            recoveries.append(world.start("recover", workers[0]))
            world.clock.sleep(100)

        def stall(process):
            """At the commit itself, after it has renewed the lease."""
            recoveries.append(world.start("recover", workers[0]))
            process.stalls_at = 2

        verify = take_long if wait == "its verify tasks" else None
        job = world.start("join", workers[: 1 + (wait == "another worker")], verify)
        if wait == "another worker":
            job.after["join_worker"] = take_long
        elif wait == "the cluster":
            job.before["commit"] = stall
        world.finish()

        # One that has watched the commit itself goes on to complete it too.
        assert (job.outcome, recoveries[0].outcome) == (
            "committed",
            "committed" if wait == "the cluster" else "skipped",
        )


def test_more_workers_than_forks_go_in_batches_and_their_reverts_too():
    with World(1, workers=3) as world:
        run = world.start("join", world.blank[2:], lambda machine: machine.name != "w3" and faults.FAILED)
        run.forks = 2
        world.finish()

        assert [*map(run.outcome_of, run.machines)] == ["reverted", "reverted", "committed"]
        assert run.batches == ["probe", "claim", "await_node", "look_at_cluster", "revoke", "find_node", "release"]
        world.heal()


def test_recover_does_not_take_a_step_of_its_own_for_a_sign_of_life(world, default_timeouts, monkeypatch):
    machine, stop = world.blank[0], roll_back.stop
    world.play("join", machine, "start_control_plane", KILLED)
    monkeypatch.setattr(roll_back, "stop", lambda *given: world.clock.sleep(40) or stop(*given))

    def cut_the_link(process):
        process.is_detached = True
        world.clock.sleep(3)
        return faults.FAILED

    run = world.start("recover", machine)
    run.before["stop"] = cut_the_link
    world.finish()

    assert (run.outcome, machine.is_blank) == ("reverted", True)


@pytest.mark.parametrize("delay", range(140, 200, 5))
def test_a_lease_that_runs_out_while_the_host_is_watched_is_no_sign_of_life(world, default_timeouts, delay):
    job = world.start("join", world.blank[-1])
    job.after["claim"] = lambda _: world.clock.sleep(15)  # So the journal outlasts the lease.
    faults.inject(job, "join_worker", KILLED)
    world.finish()
    world.wait(delay - 15)

    assert world.play("recover", job.machine).outcome == "reverted"


def test_a_job_that_goes_on_after_its_silence_was_seen_is_left_alone(world, default_timeouts):
    job, recoveries = world.start("join", world.blank[0]), []

    def stall(_):
        recoveries.append(world.start("recover", job.machine))
        recoveries[0].after["watch_host"] = lambda _: world.clock.sleep(15)
        world.clock.sleep(26)

    job.after["promote"], job.after["start_control_plane"] = stall, lambda _: world.clock.sleep(14)
    world.finish()

    assert (job.outcome, recoveries[0].outcome) == ("committed", "skipped")


def test_a_removal_whose_helper_leaves_and_that_finds_no_other_at_once_takes_its_cordon_back(world):
    run = world.start("remove", world.founders[-1])

    def leave(_):
        run.helpers_are_unreachable = True
        run.before["look_at_host"] = lambda _: setattr(run, "helpers_are_unreachable", False)
        return {"failed": True, "unusable": True, "msg": "It has left."}

    run.after["drain"] = leave
    world.finish()

    assert (run.outcome, world.cluster.keys, run.machine.node["spec"].get("unschedulable")) == ("reverted", {}, None)


def test_a_learner_that_starts_after_the_plan_of_its_cleanup_is_left_to_the_next_run(world):
    machine = world.blank[0]
    phases = kubeadm.join(machine, BY_OPERATOR)
    next(phases)
    world.wait(1)  # Its Node registers.
    next(phases)  # Its learner is added.
    machine.crash_etcd()
    learner = world.cluster.member_at(machine)
    run = world.start("cleanup", machine)

    def start_etcd(_):
        machine.systemctl("start")
        world.clock.sleep(5)

    run.after["probe"] = start_etcd
    world.finish()

    assert run.outcome == "refused"
    assert "answers" in run.report[machine.name]["cause"]
    assert machine.data is learner in world.cluster.members

    assert world.play("cleanup", machine).outcome == "reverted"
    assert machine.is_blank
    assert learner not in world.cluster.members
