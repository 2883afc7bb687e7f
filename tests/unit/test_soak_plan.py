from itertools import islice

from tests.soak import faults, operations, plan
from tests.soak.operations.hosts import Build


def rounds(seed):
    return [*islice(plan.rounds(seed), 20)]


def test_a_seed_decides_its_rounds():
    assert rounds(1) == rounds(1) != rounds(2)


def test_the_usual_seeds_have_each_operation_and_each_fault():
    found = [it for seed in range(1, 6) for it in rounds(seed)]
    assert {type(it.operation) for it in found} == {Build, *operations.KINDS}
    assert {type(it.fault) for it in found} == {*faults.KINDS}
