"""Every cell of the fault matrix, in clusters of one, two and three control planes."""

import pytest

from tests.model import faults
from tests.model.world.world import World
from tests.support.matrix import (
    AROUND_VERIFY,
    FAULTS,
    HELPER_LOST,
    KILLED,
    LAB_CELLS,
    POWER_CUT,
    REPLY_LOST,
    STEPS,
)

KINDS = ("bootstrap", "control_plane", "worker")
ONLY_IN = {
    "revive": {"control_plane"},
    "withdraw": {"control_plane"},
    "remove": {"control_plane"},
    **dict.fromkeys(
        ("watch_cluster", "abort", "finish_commit", "revoke", "find_node", "delete_node", "release"), KINDS[1:]
    ),
}
ROWS = [
    (kind, step)
    for kind in KINDS
    for step in (*STEPS[kind], *(step for step in STEPS["revert"] if kind in ONLY_IN.get(step, KINDS)))
]


def meet(world, kind, step, fault):
    """Returns the run that has met the fault or, if that was killed, the `recover` that follows it."""
    machine = world.blank[-1 if kind == "worker" else 0]
    playbook = "bootstrap" if kind == "bootstrap" else "join"
    special = {**dict.fromkeys(AROUND_VERIFY, faults.passes), "revive": faults.stops_etcd}
    verify = {**special, "abandon": faults.takes_over}.get(step, faults.fails if step in STEPS["revert"] else None)
    run = world.start(playbook, machine, None if step == "finish_commit" else verify)
    if step == "finish_commit":
        faults.inject(run, "commit", REPLY_LOST)
    elif step.startswith("watch"):
        faults.inject(run, "verify", KILLED)
        world.finish()
        run = world.start("recover", machine)
    faults.inject(run, step, fault)
    while not run.process.dead:
        world.proceed(1)
    assert step in run.steps
    if fault == KILLED:  # at once, while the step that it has left may still run
        run = world.start("recover", machine)
    world.finish()
    return run


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("kind", "step"), ROWS)
def test_cell(kind, step, fault):
    for size in (0,) if kind == "bootstrap" else (1,) if step == "revive" else (1, 2, 3):
        with World(size) as world:
            run = meet(world, kind, step, fault)

            if run.outcome == "needs_operator" and step != "abandon":
                cluster = world.cluster
                is_explained = {
                    "the founder is off": kind == "bootstrap" and fault == POWER_CUT,
                    "no majority is alive": cluster and not cluster.has_quorum,
                    "the removal would cost quorum": (kind, size, fault) == ("control_plane", 2, HELPER_LOST),
                    "the only control plane is off": (size, fault) == (1, HELPER_LOST),
                }
                assert any(is_explained.values()), (size, run.report)
            if fault not in (POWER_CUT, HELPER_LOST) and step != "abandon":
                assert run.outcome in ("committed", "reverted", "refused", "unchanged"), (size, run.report)
            world.heal()


@pytest.mark.parametrize("cell", LAB_CELLS, ids=str)
def test_the_model_ends_as_the_lab_does(cell):
    with World(cell.size) as world:
        run = meet(world, cell.kind, cell.step, cell.fault)
        assert run.outcome == (cell.outcome or cell.ending), run.report
        world.heal()
        assert world.judge.has_joined(run.machine) == cell.commits


def test_the_matrix_has_every_step_that_the_roles_take():
    taken = {kind: set() for kind in KINDS}
    for kind, step in ROWS:
        with World(0 if kind == "bootstrap" else 1) as world:
            taken[kind].update(meet(world, kind, step, REPLY_LOST).steps)
    assert {(kind, step) for kind in KINDS for step in taken[kind] - {"survey"}} == set(ROWS)


def test_the_lab_meets_every_step():
    on_the_lab = {("revert" if cell.is_in_revert else cell.kind, cell.step) for cell in LAB_CELLS}
    every_step = {(group, step) for group, steps in STEPS.items() for step in steps}
    assert every_step - on_the_lab == {("revert", "abandon")}  # See test_unfinished.py.
