"""A host that comes back, or a run that goes on, after the cluster has moved on."""

import pytest

from tests.model import faults
from tests.model.world.world import World
from tests.support.matrix import KILLED, POWER_CUT


@pytest.fixture
def world():
    with World(3) as world:
        yield world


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
    slow.after["fence"] = lambda _: world.clock.pause(awaits=world.start("recover", machine).process)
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
