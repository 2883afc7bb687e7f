"""`maintain` and `renew_certificates`, with each fault at each step."""

import pytest

from tests.model import faults
from tests.model.world.changes import EARLIER, NEW, ChangingWorld
from tests.support.change_matrix import MAINTAIN, RECOVERY_STEPS, RENEW, STEPS
from tests.support.matrix import FAILS, FAULTS, HELPER_LOST, KILLED, POWER_CUT

PLACES = [(1, "cp1"), *(pytest.param(*it, marks=pytest.mark.exhaustive) for it in ((2, "cp2"), (3, "cp1"), (2, "w1")))]


@pytest.fixture
def world():
    with ChangingWorld(3) as world:
        yield world


def rows(steps):
    return [(playbook, step) for playbook, its in steps.items() for step in its]


def outcomes(run):
    return [run.outcome_of(machine) for machine in run.machines]


def require_true(world, run, machine):
    """What a run says must be what a look from outside finds."""
    outcome, files = run.outcome_of(machine), world.certificates[machine].files
    if outcome in ("committed", "reverted", "refused", "unchanged"):
        assert not world.is_cordoned(machine) or not run.report[machine.name]["attempt"], run.report
    if outcome == "committed":
        assert machine in world.reboots or files == NEW, run.report
    if outcome == "reverted" or (outcome == "refused" and run.playbook != "recover"):
        assert files == EARLIER, run.report
    if outcome == "refused" and run.playbook == MAINTAIN:
        assert machine not in world.reboots, run.report


def heal(world, machine, **options):
    world.boot_all()
    run = world.play("recover", world.inventory, **options)
    assert set(outcomes(run)) <= {"unchanged", "reverted", "committed"}, run.report
    require_true(world, run, machine)
    world.wait(600)
    assert world.leftovers() == []
    assert not any(map(world.is_cordoned, world.inventory))
    return run


@pytest.mark.parametrize(("size", "name"), PLACES)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("playbook", "step"), rows(STEPS))
def test_a_change_ends_committed_or_as_before(playbook, step, fault, size, name):
    with ChangingWorld(size) as world:
        machine = world.machines[name]
        world.operator.run_a_pod(machine)

        run = world.play(playbook, machine, step, fault, verify=lambda _: None)

        assert run.has_met_a_fault
        assert run.report or fault == KILLED
        require_true(world, run, machine)
        files = world.certificates[machine].files
        heal(world, machine)
        assert all(map(world.serves, world.inventory))
        assert world.certificates[machine].files == files or run.outcome not in ("committed", "reverted", "refused")


@pytest.mark.parametrize(("size", "name"), PLACES)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("playbook", "step"), rows(RECOVERY_STEPS))
def test_a_fault_in_recover_is_mended_by_the_next(playbook, step, fault, size, name):
    with ChangingWorld(size) as world:
        machine = world.machines[name]
        world.play(playbook, machine, "await_return", KILLED)

        run = world.play("recover", machine, step, fault)

        assert run.has_met_a_fault
        require_true(world, run, machine)
        heal(world, machine)
        assert all(map(world.serves, world.inventory))
        assert world.certificates[machine].files == EARLIER


@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("playbook", STEPS)
def test_a_power_cut_within_any_step_is_recovered(playbook, size):
    for moment in range(40, 10_000, 7):
        with ChangingWorld(size) as world:
            machine = world.founders[0]
            run = world.start(playbook, machine)
            if not world.proceed(moment):
                assert run.outcome == "committed"
                assert moment > 80
                return
            machine.power_off()
            world.finish()
            heal(world, machine)
            assert all(map(world.serves, world.inventory))


@pytest.mark.parametrize("size", [1, 2, 3])
def test_each_host_reboots_in_its_turn_and_a_cordon_of_the_operators_stays(size):
    with ChangingWorld(size) as world:
        world.worker.node["spec"]["unschedulable"] = True
        run = world.play(MAINTAIN, world.inventory)
        assert set(outcomes(run)) == {"committed"}, run.report
        assert world.reboots == world.inventory
        assert [*filter(world.is_cordoned, world.inventory)] == [world.worker]
        assert ("pauses" in str(run.report["cp1"]["warnings"])) == (size < 3)
        assert world.leftovers() == []


def test_a_host_that_does_not_come_back_stops_the_rest_and_can_be_removed(world):
    lost = world.founders[1]
    world.never_boots.add(lost)
    run = world.play(MAINTAIN, world.inventory)
    assert outcomes(run) == ["committed", "needs_operator", "skipped", "skipped"]
    assert world.play("recover", lost).outcome == "needs_operator"
    assert world.is_cordoned(lost)

    run = world.play(MAINTAIN, [world.founders[2]])
    assert (run.outcome, "no voter to spare" in run.report["cp3"]["cause"]) == ("refused", True)

    world.judge.saw_undo = lambda *_: None
    assert world.play("remove", lost).outcome == "committed"
    assert (lost.node, world.cluster.member_at(lost), world.leftovers()) == (None, None, [])


def test_a_voter_that_dies_during_the_drain_keeps_the_host_from_its_reboot(world):
    run = world.start(MAINTAIN, world.founders[0])
    run.after["drain_host"] = lambda _: world.later(world.founders[2].power_off)
    world.finish()
    assert (run.outcome, world.reboots, world.is_cordoned(run.machine)) == ("reverted", [], False)


@pytest.mark.parametrize("delay", range(0, 300, 25))
def test_rival_jobs_never_reboot_two_voters_at_once_nor_end_each_other(world, delay):
    first = world.start(MAINTAIN, world.founders[0], faults.passes)
    world.proceed(delay)
    rivals = world.start(MAINTAIN, world.founders[1]), world.start("recover", world.founders[0])
    world.finish()
    assert "committed" in (first.outcome, rivals[0].outcome)
    assert rivals[1].outcome in ("skipped", "unchanged", "committed"), rivals[1].report
    assert (world.leftovers(), any(map(world.is_cordoned, world.inventory))) == ([], False)


def test_a_failed_check_leaves_the_host_cordoned_until_recover(world):
    run = world.play(MAINTAIN, world.inventory, verify=faults.fails)
    assert outcomes(run) == ["needs_operator", "skipped", "skipped", "skipped"]
    assert world.is_cordoned(run.machine)
    assert heal(world, run.machine).outcome == "reverted"


@pytest.mark.parametrize("size", [1, 3])
def test_one_run_brings_back_a_cluster_whose_certificates_have_all_expired(size):
    with ChangingWorld(size) as world:
        world.expire(*world.inventory)
        assert not world.cluster.has_quorum
        run = world.play(RENEW, world.inventory)
        assert set(outcomes(run)) == {"committed"}, run.report
        assert all(map(world.serves, world.inventory))
        assert world.leftovers() == []


@pytest.mark.parametrize("fault", [it for it in FAULTS if it != HELPER_LOST])
@pytest.mark.parametrize("step", ["begin_change", "renew", "restart_renewed", "await_host", "verify", "commit_renewal"])
def test_a_second_run_brings_it_back_after_any_fault(world, step, fault):
    world.expire(*world.inventory)
    run = world.play(RENEW, world.inventory, step, fault, verify=lambda _: None)
    assert run.has_met_a_fault
    world.boot_all()

    run = world.play(RENEW, world.inventory)

    assert set(outcomes(run)) == {"committed"}, run.report
    assert all(map(world.serves, world.inventory))
    assert world.leftovers() == []


@pytest.mark.parametrize(("choice", "files"), [("refuse", NEW), ("commit", NEW), ("revert", EARLIER)])
def test_recover_puts_expired_certificates_back_only_when_asked(world, choice, files):
    world.expire(*world.inventory)
    world.play(RENEW, world.founders, "commit_renewal", FAILS, keep=True)
    run = world.play("recover", world.founders[0], in_use=choice)
    assert run.outcome == {"refuse": "needs_operator", "commit": "committed", "revert": "reverted"}[choice]
    assert world.certificates[run.machine].files == files


def test_certificates_that_work_are_kept_on_a_survivor_without_quorum(world):
    world.expire(*world.inventory)
    for machine in world.founders[1:]:
        machine.power_off()
    run = world.play(RENEW, world.founders[0])
    assert (run.outcome, world.certificates[run.machine].files) == ("needs_operator", NEW)


def test_a_host_that_was_set_up_anew_does_not_get_the_earlier_certificates(world):
    machine = world.worker
    world.play(RENEW, machine, "restart_renewed", POWER_CUT)
    world.boot_all()
    world.wait(600)
    machine.write_kubelet_files("an operator", "")
    assert world.play("recover", machine).outcome == "needs_operator"
    assert (world.certificates[machine].files, world.leftovers()) == (NEW, [])
    assert [it.read_text() for it in machine.store.rglob("files")] == [EARLIER]


def test_a_control_plane_that_has_restarted_does_not_get_expired_certificates_back_unasked(world):
    world.expire(*world.inventory)
    run = world.play(RENEW, world.founders, verify=faults.fails)
    assert outcomes(run) == ["needs_operator"] * 3
    assert all(map(world.serves, world.founders))


def test_a_later_run_does_not_go_past_a_host_that_has_not_come_back(world):
    world.never_boots.add(world.worker)
    world.play(MAINTAIN, world.worker)
    assert outcomes(world.play(MAINTAIN, world.inventory)) == ["skipped"] * 3 + ["needs_operator"]
    assert world.reboots == [world.worker]


def test_a_renewal_passes_a_failed_maintenance_and_neither_it_nor_a_join_lifts_the_cordon(world):
    world.play(MAINTAIN, world.worker, verify=faults.fails)
    assert world.play("join", world.worker).outcome == "needs_operator"
    assert world.play(RENEW, world.worker).outcome == "committed"
    assert world.is_cordoned(world.worker)
    assert world.play("recover", world.worker).outcome == "reverted"
    assert (world.is_cordoned(world.worker), world.leftovers()) == (False, [])


def test_a_renewal_that_has_committed_is_reported_so_though_its_host_is_then_lost(world):
    world.expire(*world.inventory)
    run, lost = world.start(RENEW, world.inventory), world.founders[2]
    while run.steps.count("commit_renewal") < 3 or run.steps[-1] != "survey":
        world.proceed(1)
    lost.answers_ssh = False
    world.finish()
    assert outcomes(run) == ["committed"] * 4


@pytest.mark.parametrize("playbook", STEPS)
def test_the_record_of_a_host_that_has_gone_with_its_node_is_closed(world, playbook):
    world.play(playbook, world.worker, "await_host", POWER_CUT)
    world.operator.delete_the_node(world.worker)
    world.inventory.remove(world.worker)
    world.play("recover", world.inventory)
    assert world.cluster.keys == {}


def test_a_node_that_has_registered_anew_is_left_to_the_operator(world):
    run = world.start(MAINTAIN, world.worker)
    run.after["maintenance"] = lambda _: world.operator.delete_the_node(world.worker)
    world.finish()
    assert (run.outcome, "registered anew" in run.report["w1"]["left"][0]) == ("needs_operator", True)
