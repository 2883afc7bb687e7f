"""A teardown through every fault at every step, and through a power cut or a killed job after every write."""

import itertools

import pytest

from tests.model import faults
from tests.model.world.teardowns import ENDPOINT, Run, World
from tests.support.matrix import FAILS, KILLED, POWER_CUT, REPLY_LOST, TEARDOWN_STEPS


def require_true(run):
    """Each outcome is what a look from outside finds."""
    for host, outcome in zip(run.world.hosts, run.outcomes, strict=True):
        if outcome == "committed":
            assert host.is_blank, run.report
            assert host.kept_secrets == (0 if run.world.may_wipe else len(host.secrets)), run.report
        if outcome == "reverted":
            assert (host.is_whole, host.journals[-1]["state"]) == (True, "abandoned"), run.report


def recovered(world):
    """Whether the cluster is gone in the end. Otherwise it is whole."""
    world.finish()
    for host in world.hosts:
        host.boot()
    run = world.play("recover", wipe=not world.may_wipe)  # What was asked for at first counts.
    require_true(run)
    assert set(run.outcomes) <= {"committed", "reverted", "unchanged"}, run.report
    for host in world.hosts:
        assert host.is_blank if world.has_committed else host.is_whole, run.report
        assert host.kept_secrets == (0 if world.may_wipe and world.has_committed else len(host.secrets))
        assert "open" not in [it["state"] for it in host.journals]
    assert set(world.play("recover").outcomes) == {"unchanged"}
    return world.has_committed


def killed_before(world, step, **options):
    run = Run(world, "teardown", **options)
    host = world.hosts[-1 if step == "enter_teardown" else 0]
    run.before[step, host] = lambda: setattr(run.process, "is_killed", True) or faults.FAILED
    world.finish()


@pytest.mark.parametrize("wipe", [False, True])
@pytest.mark.parametrize("names", [["cp1"], ["cp1", "cp2", "w1"]])
def test_with_no_fault(names, wipe):
    with World(names) as world:
        run = world.play("teardown", wipe=wipe)

        assert run.outcomes == ["committed"] * len(names), run.report
        require_true(run)
        assert world.had_api == [True] * len(names)
        assert all("backups/old.tar" in it["next_steps"][0] for it in run.report.values())
        assert set(run.steps) - {"survey"} <= set(TEARDOWN_STEPS)

        again = world.play("teardown", wipe=wipe)
        assert (set(again.outcomes), set(again.steps)) == ({"unchanged"}, {"survey"})


@pytest.mark.parametrize(("confirm", "hosts"), [("", 3), ("kubernetes", 3), (ENDPOINT, 2), (ENDPOINT, 1)])
def test_a_refusal_writes_nothing(confirm, hosts):
    with World() as world:
        run = world.play("teardown", confirm=confirm, only=world.hosts[:hosts])
        assert (set(run.outcomes[:hosts]), set(run.steps)) == ({"refused"}, {"survey"})


@pytest.mark.parametrize("fault", [FAILS, REPLY_LOST, KILLED, POWER_CUT])
@pytest.mark.parametrize("step", TEARDOWN_STEPS)
def test_each_fault_at_each_step(step, fault):
    victims = {"enter_teardown": [2], **dict.fromkeys(("begin_teardown", "commit_teardown", "watch_teardown"), (0,))}
    for victim in victims.get(step, [0, 2]):
        with World() as world:
            is_of_recover, host = step in ("watch_teardown", "call_off_teardown"), world.hosts[victim]
            if is_of_recover:
                killed_before(world, "commit_teardown", wipe=True)
            run = Run(world, "recover" if is_of_recover else "teardown", wipe=True)
            moment, action = {
                FAILS: (run.before, lambda: faults.FAILED),
                REPLY_LOST: (run.after, lambda: faults.FAILED),
                KILLED: (run.before, lambda run=run: setattr(run.process, "is_killed", True) or faults.FAILED),
                POWER_CUT: (run.after, host.power_off),
            }[fault]
            moment[step, host] = action
            world.finish()

            assert not {*run.before, *run.after}
            require_true(run)
            is_too_early = step in TEARDOWN_STEPS[:2] or (step == "commit_teardown" and fault in (FAILS, KILLED))
            commits = not (is_too_early or is_of_recover)
            if fault in (FAILS, REPLY_LOST):
                assert set(run.outcomes) <= ({"committed"} if commits else {"reverted", "refused"}), run.report
                assert all(it["cause"].endswith(faults.FAILED["msg"]) == is_too_early for it in run.report.values())
            assert recovered(world) == commits


def moments(stride, **options):
    """Worlds with a teardown that has come a little further in each."""
    for steps in itertools.count(1, stride):
        with World() as world:
            run = Run(world, "teardown", **options)
            if not world.proceed(steps):
                return
            yield world, run


def kill_the_job(world, run):
    if not run.process.dead:
        world.clock.kill(run.process)


def cut_the_deciding_host_and_boot_it(world, run):
    world.hosts[0].power_off()
    world.hosts[0].boot()


def cut_the_worker(world, run):
    world.hosts[-1].power_off()


def cut_everything(world, run):
    kill_the_job(world, run)
    for host in world.hosts:
        host.power_off()


STRIDES = [11, pytest.param(1, marks=pytest.mark.exhaustive)]


@pytest.mark.parametrize("fault", [kill_the_job, cut_the_deciding_host_and_boot_it, cut_the_worker, cut_everything])
@pytest.mark.parametrize("wipe", [False, True])
@pytest.mark.parametrize("stride", STRIDES)
def test_at_any_moment(stride, wipe, fault):
    endings = set()
    for world, run in moments(stride, wipe=wipe):
        fault(world, run)
        world.finish()
        require_true(run)
        if "the cluster is torn down without it" in str(run.report):  # It was down for the survey.
            world.hosts[-1].boot()
            again = world.play("teardown", wipe=wipe)
            assert again.outcomes == ["committed" if it == "residue" else "unchanged" for it in run.outcomes]
        endings.add(is_gone := recovered(world))
        assert ("reverted" if is_gone else "committed") not in run.outcomes
    assert endings == {False, True}


@pytest.mark.parametrize("stride", STRIDES)
def test_a_rerun_ends_with_the_cluster_gone(stride):
    for world, run in moments(stride):
        kill_the_job(world, run)
        again = world.play("teardown")
        assert set(again.outcomes) <= {"committed", "unchanged"}, again.report
        assert all(host.is_blank for host in world.hosts)


@pytest.mark.parametrize("stride", [7, STRIDES[1]])
@pytest.mark.parametrize("playbook", ["recover", "teardown"])
def test_another_run_does_not_call_a_live_teardown_off(playbook, stride):
    for world, run in moments(stride):
        rival = Run(world, playbook)
        world.finish()
        require_true(run)
        require_true(rival)
        assert "reverted" not in (*run.outcomes, *rival.outcomes)
        assert recovered(world)


@pytest.mark.parametrize(("playbook", "outcome"), [("recover", "skipped"), ("teardown", "refused")])
def test_a_slow_teardown_is_left_to_its_own_run(playbook, outcome):
    with World() as world:
        run = Run(world, "teardown")
        run.before["commit_teardown", world.hosts[0]] = lambda: world.clock.sleep(60)
        run.after["commit_teardown", world.hosts[0]] = lambda: world.clock.sleep(60)
        while "commit_teardown" not in run.steps:
            world.proceed(1)
        rival = world.play(playbook)
        assert (set(run.outcomes), set(rival.outcomes)) == ({"committed"}, {outcome})


def test_a_run_that_stalls_past_its_time_cannot_commit_after_recover():
    with World() as world:
        run = Run(world, "teardown")
        run.before["commit_teardown", world.hosts[0]] = lambda: world.clock.sleep(900)
        while "commit_teardown" not in run.steps:
            world.proceed(1)
        rival = Run(world, "recover")
        rival.before["call_off_teardown", world.hosts[0]] = lambda: world.clock.sleep(900)
        world.finish()
        assert (recovered(world), set(run.outcomes), set(rival.outcomes)) == (False, {"reverted"}, {"reverted"})


def test_a_runtime_that_does_not_answer_is_found_before_the_commit():
    with World() as world:
        world.hosts[2].has_runtime = False
        run = world.play("teardown")
        assert run.outcomes == ["reverted", "reverted", "refused"]
        assert run.report["cp1"]["cause"] == "On w1: The container runtime does not answer."


def test_without_the_deciding_host_the_operator_can_only_call_it_off_and_that_stands():
    with World() as world:
        killed_before(world, "look_at_teardown", wipe=True)
        world.hosts[0].power_off()
        for choice in ("refuse", "commit"):
            assert world.play("recover", in_use=choice).outcomes[1:] == ["needs_operator"] * 2
        assert world.play("recover", in_use="revert").outcomes[1:] == ["reverted"] * 2

        world.hosts[0].boot()
        assert world.play("recover").outcomes == ["reverted", "unchanged", "unchanged"]
        assert all(host.is_whole for host in world.hosts)


def test_a_host_that_is_finished_tells_of_the_commit_in_place_of_the_deciding_one():
    with World() as world:
        first, _, worker = world.hosts
        run = Run(world, "teardown")
        run.after["commit_teardown", first] = worker.power_off
        world.finish()
        assert run.outcomes == ["committed", "committed", "residue"]
        first.power_off()
        worker.boot()
        assert world.play("recover", in_use="revert").outcomes[2] == "committed"


@pytest.mark.parametrize(
    "options", [{"playbook": "revert"}, {"playbook": "teardown", "confirm": "other:6443"}, {"playbook": "recover"}]
)
def test_only_a_run_that_is_meant_to_finishes_it(options):
    with World() as world:
        killed_before(world, "look_at_teardown")
        run = world.play(**options, only=world.hosts[: 2 if options["playbook"] == "recover" else 3])
        assert (run.outcomes[:2], set(run.steps)) == (["refused"] * 2, {"survey"})


@pytest.mark.parametrize("step", ["look_at_teardown", "stop_host", "clean_host"])
def test_a_host_that_has_joined_another_cluster_since_is_left_alone(step):
    with World() as world:
        killed_before(world, step, wipe=True)
        world.clock.advance_to(world.clock.now + 600)
        world.hosts[2].set_up("second")
        assert world.play("recover").outcomes == ["committed", "committed", "needs_operator"]
        assert (world.hosts[2].is_whole, world.hosts[2].guard.exists()) == (True, False)
        assert set(world.play("recover").outcomes) == {"unchanged"}


def test_a_file_that_was_put_beside_kubeadms_after_the_commit_is_not_wiped():
    with World() as world:
        killed_before(world, "look_at_teardown", wipe=True)
        world.hosts[0].write("etcd/saved.db", "the operator's")
        assert recovered(world)
        assert (world.hosts[0].root / "etcd/saved.db").exists()


def test_a_wipe_spares_what_the_teardown_of_an_earlier_cluster_has_moved_aside():
    with World(["cp1"]) as world:
        [host] = world.hosts
        world.play("teardown")
        host.set_up("second")
        world.clock.advance_to(world.clock.now + 1)
        run = world.play("teardown", wipe=True)
        [key] = host.root.rglob("ca.key")
        assert key.read_text() == "secret of first"
        assert host.journals[0]["attempt"]["id"] in run.report["cp1"]["next_steps"][0]


@pytest.mark.parametrize(
    ("playbook", "choice", "outcome"),
    [
        ("recover", "refuse", "needs_operator"),
        ("recover", "revert", "reverted"),
        ("recover", "commit", "committed"),
        ("teardown", "refuse", "committed"),
    ],
)
def test_a_cluster_that_has_served_on_since_the_commit_is_not_taken_apart_unasked(playbook, choice, outcome):
    with World() as world:
        killed_before(world, "look_at_teardown", wipe=True)
        world.clock.advance_to(world.clock.now + 2 * 3600)
        assert world.play(playbook, in_use=choice).outcomes == [outcome] * 3
        assert all(host.is_blank if outcome == "committed" else host.is_whole for host in world.hosts)


def test_nor_is_a_control_plane_of_it_whose_kubelet_is_down():
    with World() as world:
        killed_before(world, "look_at_teardown", wipe=True)
        world.clock.advance_to(world.clock.now + 2 * 3600)
        world.hosts[0].kubelet_runs = False
        assert world.play("recover").outcomes == ["needs_operator"] * 3


def test_hosts_that_are_kept_after_their_pods_were_ended_are_not_said_to_be_gone():
    with World() as world:
        killed_before(world, "stop_host", wipe=True)
        for host in world.hosts:
            host.power_off()
            host.boot()
        world.clock.advance_to(world.clock.now + 2 * 3600)
        run = world.play("recover", in_use="revert")
        assert run.outcomes == ["reverted"] * 3
        assert "Pods were ended" in run.report["w1"]["never_undone"][0]
