"""Seeded histories of runs that fail or are cancelled, with an operator who carries on between them.

In each, nothing that serves is taken away unasked, and every outcome is what a look from outside finds.
"""

import random
from collections import Counter

import pytest

from tests.model import faults
from tests.model.world.world import World
from tests.support.matrix import FAULTS, KILLED, STEPS

# What operators do together, since chance would rarely string these up.
DEEDS = (
    *(["lift_the_taint"], ["run_a_pod"], ["run_a_pod_under_a_budget"], ["store_data"], ["uncordon"]),
    *(["reset"], ["reset", "join_by_hand"], ["reset", "delete_the_node", "join_by_hand"], ["finish_the_join"]),
    *(["reboot"], ["delete_the_journal"], ["keep_a_copy"], ["close_ssh"], ["open_ssh"], ["drop_from_the_inventory"]),
)
ANY_STEP = sorted({step for steps in STEPS.values() for step in steps})
LAST_STEPS = {
    "bootstrap": ("found", "verify", "lift_guard", "close"),
    "join": (
        "claim",
        "add",
        "start_etcd",
        "promote",
        "join_worker",
        "join",
        "verify",
        "verify",
        "lift_guard",
        "commit",
    ),
    "remove": ("drain", "commit_departure", "commit_departure", "take_over", "remove", "stop"),
}


def interrupt(world, dice, machines):
    """A job that is cancelled, is kept, or meets another fault."""
    machine = machines[0]
    playbook = "remove" if machine.is_in_the_cluster else "join" if world.cluster else "bootstrap"
    options = {"keep": dice.random() < 0.2, "by_tasks": dice.random() < 0.25}
    run = world.start(playbook, machines, dice.choice([faults.passes, faults.passes, faults.fails]), **options)
    for step in dice.sample(LAST_STEPS[playbook], 3):
        faults.inject(run, step, dice.choice([KILLED] * 6 + [*FAULTS]))
    world.finish()
    return run


def follow_up(world, dice, machines):
    playbook = dice.choice(["recover", "recover", "cluster", "join"])
    chosen = [it for it in machines if it in world.inventory] or world.inventory
    run = world.start(playbook, chosen, in_use=dice.choice(["refuse"] * 4 + ["commit", "revert"]))
    if dice.random() < 0.3:
        faults.inject(run, dice.choice(ANY_STEP), dice.choice(FAULTS))
    world.finish()
    return run


def live_through(number):
    """Returns the runs."""
    dice, runs = random.Random(number), []
    with World(dice.choice([0, 1, 1, 2, 3]), workers=2) as world:
        control_plane, workers = world.blank[:1], world.blank[-2:]
        machines = dice.choice([control_plane, control_plane, workers[:1], workers]) if world.cluster else control_plane
        if world.cluster and dice.random() < 0.3:
            world.play("join", machines)
        for machine in machines:
            machine.reads_flags = dice.random() > 0.15
        runs.append(interrupt(world, dice, machines))
        for _ in range(dice.randint(1, 3)):
            world.wait(dice.choice([1, 600, 600]))
            for machine in world.machines.values():
                machine.boot()
            world.wait(1)
            for deed in (deed for deeds in dice.sample(DEEDS, dice.randint(1, 4)) for deed in deeds):
                getattr(world.operator, deed)(machines[0])
            world.judge.check()
            is_listed = all(machine in world.inventory for machine in machines)
            runs.append((interrupt if is_listed and dice.random() < 0.15 else follow_up)(world, dice, machines))
        world.heal(dice.choice([("commit", "revert"), ("revert", "commit")]))
    return runs


@pytest.mark.parametrize("batch", [0, *(pytest.param(it, marks=pytest.mark.exhaustive) for it in range(1, 10))])
def test_nothing_that_serves_goes_unasked_and_every_outcome_is_true(batch):
    outcomes = Counter()
    for number in range(200 * batch, 200 * (batch + 1)):
        try:
            outcomes.update(run.outcome for run in live_through(number))
        except AssertionError as error:
            error.add_note(f"To replay it: live_through({number})")
            raise
    assert {"committed", "reverted", "refused", "kept", "residue", "needs_operator", None} <= outcomes.keys()
