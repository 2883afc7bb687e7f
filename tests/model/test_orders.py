"""Crashes, lost replies, late commits and rival runs in any order, with the invariants checked after every request."""

from collections import Counter
from functools import partial

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import record
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import removal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster import join
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.model import faults
from tests.model.world.judge import Broken
from tests.model.world.network import LONG_STALL
from tests.model.world.world import World
from tests.support.matrix import FAULTS, STEPS

ANY_STEP = st.sampled_from(sorted({step for steps in STEPS.values() for step in steps}))
TELLING_STEP = st.sampled_from(["begin", "claim", "add", "promote", "verify", "commit", "look_at_cluster", "remove"])
TROUBLE = st.sampled_from([*FAULTS, "late", "stall", "recover", "stranger"])
# A trap is a step, its trouble, and which of its requests has that trouble. Chance would rarely come upon these.
CLOSE_CALL = st.sampled_from(
    [
        ("commit", "late", 2),
        ("commit", "stall", 2),
        ("add", "late", 2),
        ("promote", "late", 2),
        ("promote", "helper_lost", 1),
        ("remove", "stall", 1),
        ("claim", "stall", 2),
        ("begin", "stranger", 1),
    ]
)
TRAP = CLOSE_CALL | st.tuples(TELLING_STEP | ANY_STEP, TROUBLE, st.integers(1, 8))
TRAPS = st.lists(st.tuples(TRAP, st.sampled_from([3, 5, 1, 0, 8])), max_size=3)
VERIFY = st.sampled_from([None, faults.fails, faults.passes, faults.stops_etcd])
INDEX = st.integers(0, 5)


def pick(items, index):
    return items[index % len(items)]


class Orders(RuleBasedStateMachine):
    world = None
    outcomes = Counter()  # noqa: RUF012 (of all examples)

    @initialize(
        size=st.sampled_from([2, 1, 3, 0]), verify=VERIFY, trap=TRAP, head_start=st.sampled_from([600, 0, 40, 150])
    )
    def build(self, size, verify, trap, head_start):
        self.world, self.runs = World(size), []
        self.start_a_job(0, verify, [(trap, 3)])
        self.world.proceed(head_start)

    @rule(host=INDEX, verify=VERIFY, traps=TRAPS)
    def start_a_job(self, host, verify, traps):
        machine = pick(self.world.blank, host)
        playbook = "join" if self.world.founders or not machine.name.startswith("cp") else "bootstrap"
        self._arm(self.world.start(playbook, machine, verify), traps)

    @rule(run=INDEX, traps=TRAPS)
    def start_recover(self, run, traps):
        self._arm(self.world.start("recover", pick(self.runs, run).machine), traps)

    @rule(steps=st.sampled_from([1, 3, 10, 30, 100, 200, 400]), first=INDEX)
    def proceed(self, steps, first):
        self.world.proceed(steps, first)

    @rule(run=INDEX, step=TELLING_STEP, first=INDEX)
    def proceed_to_a_step(self, run, step, first):
        run = pick(self.runs, run)
        while step not in run.steps and self.world.proceed(1, first):
            pass

    @rule(event=st.sampled_from(["cancel", "power off", "boot", "crash etcd", "lose replies", "stall"]), index=INDEX)
    def mishap(self, event, index):
        world = self.world
        machine = pick([*world.blank, *world.founders], index)
        if event == "cancel":
            pick(self.runs, index).kill()
        elif event == "lose replies":
            world.network.lost_replies += index + 1
        elif event == "stall" and world.clock.processes:
            self._stall(pick(world.clock.processes, index))
        elif event != "stall":
            {"power off": machine.power_off, "boot": machine.boot, "crash etcd": machine.crash_etcd}[event]()

    def teardown(self):
        if self.world:
            with self.world:
                self.world.heal()
            self.outcomes.update(run.outcome for run in self.runs)

    def _arm(self, run, traps):
        self.runs.append(run)
        for (step, trouble, request), delay in traps:
            actions = {
                "late": partial(self._delay_requests, request, delay),
                "stall": partial(self._stall_a_request, request),
                "recover": lambda _: self.runs.append(self.world.start("recover", run.machine)),
                "stranger": lambda _: self._add_a_stranger(run.machine),
            }
            if trouble in actions:
                run.before[step] = actions[trouble]
            else:
                faults.inject(run, step, trouble)

    def _delay_requests(self, first, delay, process):
        process.owner.has_stalled, process.is_late_from, process.is_late_by = True, first, delay

    def _stall_a_request(self, request, process):
        process.owner.has_stalled, process.stalls_at = True, request

    def _stall(self, process):
        process.owner.has_stalled, process.wakes_at = True, self.world.clock.now + LONG_STALL

    def _add_a_stranger(self, machine):
        """An operator's own learner. At a URL that a record has claimed, nothing could tell it from the attempt's."""
        cluster = self.world.cluster
        is_free = cluster and not cluster.member_at(machine) and len(cluster.members) == len(cluster.voters)
        if self.world.founders and is_free and "/cleanjoin/claim" not in cluster.keys:
            cluster.add(machine, "an operator", is_learner=True)


def explore(seed_number, examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=14,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],  # Shrinking would take many minutes.
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(seed_number)(lambda: Orders()), settings=chosen)


@pytest.mark.parametrize("seed_number", [1, *(pytest.param(it, marks=pytest.mark.exhaustive) for it in (2, 3, 4))])
def test_the_invariants_hold_in_every_order(seed_number):
    Orders.outcomes.clear()
    explore(seed_number, 500)
    assert {"committed", "reverted", "refused", "skipped", "residue", "needs_operator", None} <= Orders.outcomes.keys()


def _commit_without_the_swap(self, taints):
    text, found = self._own()
    committed = record.replace(found, committed=True, taints=taints)
    self._store.transact({self._key: text}, {self._key: committed.to_text()}, [self._undecided])
    return committed


@pytest.mark.parametrize(
    ("rule_name", "owner", "name", "bug"),
    [
        pytest.param("quorum", removal, "keeps_quorum", lambda *_: True, id="quorum"),
        pytest.param("ownership", join.Join, "_require_vacancy", lambda *_: None, id="ownership"),
        pytest.param("commit point", record.Ledger, "commit", _commit_without_the_swap, id="commit point"),
    ],
)
def test_a_planted_bug_is_caught(monkeypatch, rule_name, owner, name, bug):
    monkeypatch.setattr(owner, name, bug)
    with pytest.raises(Broken, match=f"^{rule_name}:"):
        explore(1, 500)
