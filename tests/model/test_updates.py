"""`reconfigure` and `upgrade`, with each fault at each step."""

import pytest

from tests.model import faults
from tests.model.world.updates import NEW, NEW_ETCD, OLD, OLD_ETCD, UpdatingWorld, settings_of
from tests.support.change_matrix import AROUND_UPDATES, RECONFIGURE, UPDATE_RECOVERY_STEPS, UPDATE_STEPS, UPGRADE
from tests.support.matrix import FAULTS, HELPER_LOST, KILLED, POWER_CUT

API_SERVER = "kube-apiserver"
OF_A_CONTROL_PLANE = (
    "back_up_first",
    "step_down",
    "update_control_plane",
    "step_down_for_install",
    "step_down_for_kubelet",
)


def cells(steps, *exhaustive, usual):
    """Each with the cluster's size, and the host that has the fault. Only the first of an upgrade backs up."""
    return [
        pytest.param(playbook, step, size, name, marks=[pytest.mark.exhaustive] * ((size, name) not in usual))
        for playbook, its in steps.items()
        for step in its
        for size, name in (*usual, *exhaustive)
        if not (step in OF_A_CONTROL_PLANE and name == "w1") and not (step == "back_up_first" and name != "cp1")
    ]


@pytest.fixture
def world():
    with UpdatingWorld(3) as world:
        yield world


def outcomes(run):
    return [run.outcome_of(machine) for machine in run.machines]


def strike(run, step, fault, machine):
    """In that machine's turn. Returns a list, which then has the fault."""
    own, met = run.machine, []

    def in_its_turn(hooks, action):
        def hook(process):
            if run.turn is not machine:
                hooks[step] = hook
                return None
            met.append(fault)
            run.machine = machine
            try:
                return action(process)
            finally:
                run.machine = own

        return hook

    faults.inject(run, step, fault)
    for hooks in (it for it in (run.before, run.after) if step in it):
        hooks[step] = in_its_turn(hooks, hooks[step])
    return met


def play(world, playbook, step, fault, machine, **options):
    run = world.start(playbook, world.inventory, lambda _: None, **options)
    met = strike(run, step, fault, machine)
    world.finish()
    assert met
    return run


def require_true(world, run):
    """What a run says must be what a look from outside finds."""
    for machine in run.machines:
        outcome, words = run.outcome_of(machine), {word for _, word in world.software[machine].files.values()}
        if outcome == "committed" and run.playbook != "recover":
            assert world.is_upgraded(machine) or words == {"new"}, run.report
        if outcome == "reverted" or (outcome in ("refused", "skipped") and run.playbook != "recover"):
            assert world.is_as_before(machine), run.report
        if outcome in ("committed", "reverted"):
            assert not world.is_cordoned(machine), run.report


def heal(world, **options):
    """Afterwards each host is whole, and the cluster has one configuration."""
    world.boot_all()
    run = world.play("recover", world.inventory, **options)
    assert {it["outcome"] for it in run.report.values()} <= {"unchanged", "reverted", "committed"}, run.report
    world.wait(600)
    assert world.leftovers() == []
    assert world.words() == {settings_of(world.stored)}
    assert all(map(world.serves, world.inventory))
    assert not any(map(world.is_cordoned, world.inventory))
    return run


def require_that_a_rerun_finishes(world, playbook, **options):
    run = world.play(playbook, world.inventory, **options)
    assert set(outcomes(run)) <= {"committed", "unchanged"}, run.report
    if playbook == UPGRADE:
        assert all(map(world.is_upgraded, world.inventory))
        assert (world.stored["kubernetesVersion"], world.addons) == (f"v{NEW}", NEW)
    else:
        assert world.words() == {settings_of(world.stored)} == {"new"}
    assert world.leftovers() == []


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("playbook", "step", "size", "name"),
    cells(UPDATE_STEPS, (2, "cp2"), (3, "cp1"), (3, "cp3"), (1, "w1"), usual=[(1, "cp1")]),
)
def test_a_host_runs_the_new_thing_or_the_old_thing_as_before(playbook, step, fault, size, name):
    with UpdatingWorld(size) as world:
        machine = world.machines[name]
        world.operator.run_a_pod(machine)

        run = play(world, playbook, step, fault, machine)

        assert run.report or fault == KILLED
        require_true(world, run)
        heal(world)
        if playbook == UPGRADE:
            assert all(world.is_upgraded(it) or world.is_as_before(it) for it in world.inventory)
        require_that_a_rerun_finishes(world, playbook)


@pytest.mark.parametrize("fault", [it for it in FAULTS if it != HELPER_LOST])
@pytest.mark.parametrize("step", AROUND_UPDATES)
@pytest.mark.parametrize("playbook", UPDATE_STEPS)
def test_so_it_does_after_a_fault_before_or_after_the_turns(playbook, step, fault):
    with UpdatingWorld(1) as world:
        run = play(world, playbook, step, fault, world.founders[0])
        assert fault == KILLED or any(it["cause"] for it in run.report.values())
        require_true(world, run)
        heal(world)
        require_that_a_rerun_finishes(world, playbook)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("playbook", "step", "size", "name"),
    cells(dict.fromkeys(UPDATE_STEPS, UPDATE_RECOVERY_STEPS), (1, "cp1"), (3, "cp2"), usual=[(1, "w1")]),
)
def test_a_fault_in_recover_is_mended_by_the_next(playbook, step, fault, size, name):
    with UpdatingWorld(size) as world:
        machine = world.machines[name]
        play(world, playbook, "await_return", KILLED, machine)

        play(world, "recover", step, fault, machine)

        heal(world)
        assert world.is_as_before(machine)


@pytest.mark.exhaustive
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("step", ["share_update", *(it for it in UPDATE_STEPS[RECONFIGURE] if it != "verify")])
def test_so_is_one_while_a_host_is_taken_back(step, fault):
    with UpdatingWorld(1) as world:
        play(world, RECONFIGURE, "begin_change", KILLED, world.worker)

        require_true(world, play(world, "recover", step, fault, world.founders[0]))

        heal(world)
        assert all(map(world.is_as_before, world.inventory))


@pytest.mark.parametrize("size", [1, pytest.param(3, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("playbook", UPDATE_STEPS)
def test_a_power_cut_within_any_step_is_recovered(playbook, size):
    for moment in range(40, 10_000, 23):
        with UpdatingWorld(size) as world:
            run = world.start(playbook, world.inventory, etcd=NEW_ETCD * (playbook == UPGRADE))
            if not world.proceed(moment):
                assert set(outcomes(run)) == {"committed"}
                assert moment > 200
                return
            world.founders[-1].power_off()
            world.finish()
            heal(world)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("playbook", UPDATE_STEPS)
def test_a_second_run_changes_nothing(playbook, size):
    with UpdatingWorld(size) as world:
        options = {"etcd": NEW_ETCD * (playbook == UPGRADE)}
        require_that_a_rerun_finishes(world, playbook, **options)
        run = world.play(playbook, world.inventory, **options)
        assert set(outcomes(run)) == {"unchanged"}
        assert set(run.steps) == {"survey", "examine_update"}


@pytest.mark.parametrize("name", ["cp1", "cp3"])
def test_a_failed_reconfiguration_takes_the_finished_hosts_back(world, name):
    world.broken.add((name, API_SERVER, OLD, "new"))
    run = world.play(RECONFIGURE, world.inventory)
    assert outcomes(run) == (["reverted"] * int(name[-1]) + ["skipped"] * 3)[:4]
    assert [host for host, it in run.report.items() if "crashing" in it["cause"]] == [name]
    assert all(map(world.is_as_before, world.inventory))
    assert (settings_of(world.stored), world.leftovers()) == ("earlier", [])


def test_a_failed_upgrade_leaves_the_finished_hosts_and_what_is_shared(world):
    world.broken.add(("cp3", API_SERVER, NEW, "earlier"))
    run = world.play(UPGRADE, world.inventory)
    assert outcomes(run) == ["committed", "committed", "reverted", "skipped"]
    assert (world.stored["kubernetesVersion"], world.addons) == (f"v{OLD}", OLD)
    assert world.play(RECONFIGURE, world.inventory).outcome == "refused"
    assert "leaves out cp3" in world.play(UPGRADE, world.worker).report["w1"]["cause"]
    world.broken.clear()
    require_that_a_rerun_finishes(world, UPGRADE)


def test_a_backup_comes_before_each_point_of_no_return_and_the_report_says_so(world):
    run = world.play(UPGRADE, world.inventory, etcd=NEW_ETCD)
    assert world.backups == [world.founders[2], world.founders[0]]
    named = [name for name, it in run.report.items() if any("no return" in each for each in it["warnings"])]
    assert named == [name for name, it in run.report.items() if "the backup" in str(it["done"])] == ["cp1", "cp3"]


def test_an_etcd_that_does_not_start_on_the_last_member_goes_back_before_any_api_server_moves(world):
    world.broken.add(("cp3", "etcd", NEW_ETCD, "earlier"))
    run = world.play(UPGRADE, world.inventory, etcd=NEW_ETCD)
    assert outcomes(run) == ["skipped", "skipped", "reverted", "skipped"]
    assert run.report["cp1"]["summary"] == "only its etcd is upgraded"
    assert {its.files[API_SERVER][0] for its in map(world.software.get, world.founders)} == {OLD}
    assert world.is_as_before(world.founders[2])


@pytest.mark.parametrize("fault", [KILLED, POWER_CUT])
def test_the_earlier_etcd_never_gets_newer_data(world, fault):
    """kubernetes#65580"""
    last = world.founders[2]
    play(world, UPGRADE, "await_host", fault, last, etcd=NEW_ETCD)
    assert heal(world, in_use="revert").outcome_of(last) == "committed"
    assert world.software[last].files["etcd"][0] == NEW_ETCD


def test_etcd_is_refused_its_next_minor_release_until_every_member_is_new_enough(world):
    """k3s#13485"""
    world.software[world.founders[1]].files["etcd"][0] = "3.5.21"
    run = world.play(UPGRADE, world.inventory, etcd=NEW_ETCD)
    assert set(outcomes(run)) == {"refused"}
    assert f"needs {OLD_ETCD} or later, and one has 3.5.21" in run.report["cp1"]["cause"]


def test_a_revert_calls_the_users_tasks_with_the_earlier_version(world):
    world.has_install_tasks = True
    assert world.play(UPGRADE, world.inventory, verify=faults.fails).outcome == "reverted"
    assert world.installs == [
        ("cp1", ["kubeadm"], NEW),
        ("cp1", ["kubelet", "kubectl"], NEW),
        ("cp1", ["kubeadm", "kubelet", "kubectl"], OLD),
    ]


@pytest.mark.parametrize("fault", [it for it in FAULTS if it != HELPER_LOST])
@pytest.mark.parametrize("step", ["begin_put_back", "install", "put_back_update"])
def test_what_those_tasks_have_put_back_is_not_taken_for_someones_use(step, fault):
    with UpdatingWorld(1) as world:
        world.has_install_tasks = True
        play(world, UPGRADE, "await_return", KILLED, world.worker)
        world.wait(600)

        play(world, "recover", step, fault, world.worker)

        heal(world)
        assert world.is_as_before(world.worker)


@pytest.mark.parametrize(
    ("etcd", "step", "restart"),
    [
        (NEW_ETCD, "install_kubeadm", "update_control_plane"),
        ("", "update_control_plane", "install_kubelet"),
        ("", "install_kubelet", "update_kubelet"),
    ],
)
def test_nothing_restarts_a_member_that_quorum_has_come_to_need_since_the_claim(world, etcd, step, restart):
    run = world.start(UPGRADE, world.inventory, etcd=etcd)
    run.after[step] = lambda _: world.founders[2].power_off()
    world.finish()
    assert outcomes(run) == ["reverted", "skipped", "skipped", "skipped"]
    assert "quorum" in run.report["cp1"]["cause"]
    assert restart not in run.steps


@pytest.mark.parametrize("way_out", ["boot", "remove"])
def test_nor_does_a_revert(world, way_out):
    first, _, lost = world.founders
    play(world, UPGRADE, "await_return", KILLED, first, etcd=NEW_ETCD)
    lost.power_off()
    world.wait(600)

    ended = world.play("recover", world.inventory).report["cp1"]

    assert (ended["outcome"], "no voter to spare" in str(ended["left"])) == ("needs_operator", True)
    assert world.software[first].files["etcd"][0] == NEW_ETCD
    if way_out == "boot":
        world.boot_all()
    else:
        world.judge.saw_undo = lambda *_: None  # This removal is asked for.
        assert (run := world.play("remove", lost)).outcome in ("committed", "residue"), run.report
    assert world.play("recover", first).outcome == "reverted"


def test_a_revert_does_not_take_an_election_for_the_loss_of_quorum(world):
    first, _, lost = world.founders
    play(world, UPGRADE, "await_return", KILLED, first, etcd=NEW_ETCD)
    lost.power_off()
    world.wait(600)

    run = world.start("recover", world.inventory)
    run.before["put_back_update"] = lambda _: setattr(world.cluster, "elects_until", world.clock.now + 5)
    world.finish()

    assert "no voter to spare" in str(run.report["cp1"]["left"])
    assert world.software[first].files["etcd"][0] == NEW_ETCD


@pytest.mark.parametrize("step", ["look_at_host", "begin_put_back"])
def test_the_earlier_etcd_does_not_come_back_if_the_new_one_starts_during_the_revert(world, step):
    world.has_install_tasks = True
    last, fault = world.founders[2], ("cp3", "etcd", NEW_ETCD, "earlier")
    world.broken.add(fault)
    run = world.start(UPGRADE, world.inventory, etcd=NEW_ETCD)

    def let_it_start(_):
        world.broken.remove(fault)
        world.clock.sleep(5)

    run.after[step] = let_it_start
    world.finish()
    assert world.software[last].files["etcd"][0] == NEW_ETCD, run.report
    assert (f"kubeadm is {OLD}" in str(run.report["cp3"]["left"])) == (step == "begin_put_back")
    heal(world)
    require_that_a_rerun_finishes(world, UPGRADE, etcd=NEW_ETCD)


def test_workers_go_in_batches_and_a_failure_stops_the_later_ones():
    with UpdatingWorld(1, workers=5) as world:
        workers, cordoned = world.inventory[1:], []

        def verify(machine):
            cordoned.append(sum(map(world.is_cordoned, workers)))
            return faults.FAILED if machine is workers[3] else None

        run = world.play(UPGRADE, world.inventory, verify=verify, batch_size=2)
        assert outcomes(run) == ["committed"] * 4 + ["reverted", "skipped"]
        assert cordoned == [0, 2, 2, 2, 2]
        require_true(world, run)


@pytest.mark.parametrize(
    ("choice", "outcome"), [("refuse", "needs_operator"), ("commit", "committed"), ("revert", "reverted")]
)
@pytest.mark.parametrize("use", ["an edit", "an uncordon", "the rest by hand"])
def test_an_upgrade_that_someone_has_built_on_is_not_reverted_unasked(world, use, choice, outcome):
    machine = world.founders[0]
    play(world, UPGRADE, "await_return", KILLED, machine)
    world.wait(600)
    if use == "an edit":
        world.software[machine].edited_at = world.clock.now
    elif use == "an uncordon":
        del machine.node["spec"]["unschedulable"]
    else:
        world.store(world.stored | {"kubernetesVersion": f"v{NEW}"})
    assert world.play("recover", machine, in_use=choice).outcome == outcome
    assert world.is_upgraded(machine) == (choice != "revert")


def test_a_run_that_leaves_out_hosts_stores_nothing_and_recover_leaves_its_hosts_alone(world):
    run = world.play(RECONFIGURE, world.founders[0])
    assert (run.outcome, "does not store" in str(run.report["cp1"]["warnings"])) == ("committed", True)
    assert set(outcomes(world.play("recover", world.inventory))) == {"unchanged"}
    assert (world.words(), settings_of(world.stored)) == ({"earlier", "new"}, "earlier")
    require_that_a_rerun_finishes(world, RECONFIGURE)


def test_a_host_that_cannot_be_taken_back_is_named_until_it_can(world):
    lost = world.founders[0]
    run = world.start(RECONFIGURE, world.inventory, lambda it: faults.FAILED if it is world.worker else None)
    run.before["share_update"] = lambda _: setattr(lost, "answers_ssh", False)
    world.finish()
    assert outcomes(run) == ["needs_operator", "reverted", "reverted", "reverted"]
    assert run.report["cp1"]["next_steps"][0].endswith("cleanjoin.k8s.recover")
    lost.answers_ssh = True
    assert "reconfigure is unfinished" in world.play(UPGRADE, world.inventory).report["cp2"]["cause"]
    assert heal(world).outcome == "reverted"


def test_recover_does_not_call_a_host_clean_while_it_leaves_out_the_one_at_which_the_run_ended(world):
    play(world, RECONFIGURE, "update_kubelet", KILLED, world.founders[1])
    ended = world.play("recover", world.founders[0]).report["the cluster"]
    assert (ended["outcome"], "cp2" in ended["left"][0]) == ("needs_operator", True)
    heal(world)
    assert all(map(world.is_as_before, world.inventory))


def test_reconfigure_first_ends_what_an_earlier_run_has_left(world):
    play(world, RECONFIGURE, "update_kubelet", KILLED, world.founders[1], word="other")
    require_that_a_rerun_finishes(world, RECONFIGURE)


@pytest.mark.parametrize("delay", range(0, 900, 60))
@pytest.mark.parametrize("rival", ["recover", RECONFIGURE, UPGRADE])
def test_a_rival_job_never_leaves_the_cluster_with_two_configurations(rival, delay):
    with UpdatingWorld(2) as world:
        first = world.start(RECONFIGURE, world.inventory)
        world.proceed(delay)
        world.start(rival, world.inventory, word="other")
        world.finish()
        if rival == "recover":
            assert set(outcomes(first)) == {"committed"}, first.report
        heal(world)
