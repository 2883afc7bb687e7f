"""A try may close an attempt and still fail. The next then finds no record, and must not take that for success."""

import pytest

from tests.model import faults
from tests.model.world.world import World
from tests.support.matrix import FAILS, KILLED, REPLY_LOST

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
