"""The rounds that a seed stands for."""

from collections import Counter
from dataclasses import dataclass
from itertools import count
from random import Random

from tests.soak import faults, operations
from tests.soak.state import CONTROL_PLANES, State


@dataclass
class Round:
    number: int
    before: State
    operation: operations.Operation
    fault: faults.Fault

    def __str__(self):
        return f"{self.number:2}. {self.operation}; {self.fault}"


def rounds(seed):
    random, state, used = Random(seed), State(), Counter()

    def one_of(weights):
        """What has been drawn becomes rarer, so that a short life has most kinds."""
        [kind] = random.choices([*weights], [weight / (1 + used[it]) for it, weight in weights.items()])
        used[kind] += 1
        return kind

    for number in count(1):
        kinds = operations.KINDS if state.hosts else {operations.Build: 1}
        possible = {kind: it for kind in kinds if (it := kind.draw(random, state))}
        operation = possible[one_of({kind: kinds[kind] for kind in possible})]
        fault = one_of({kind: weight for kind, weight in faults.KINDS.items() if kind.fits(operation)})
        yield Round(number, state, operation, _draw(fault, random, state, operation))
        state = operation.after(state)


def _draw(kind, random, state, operation):
    variant, hosts = random.choice(kind.variants), sorted(operation.inventory(state))
    if "etcd" in variant or "apiserver" in variant:
        hosts = [it for it in hosts if it in CONTROL_PLANES]
    weights = [(3 if it in operation.hosts else 1) * (2 if it in CONTROL_PLANES else 1) for it in hosts]
    changes = sum(operation.changes[it not in CONTROL_PLANES] for it in operation.hosts)
    moment = (random.randint(1, changes), random.uniform(0, 3)) if changes else (0, random.uniform(3, 12))
    return kind(*random.choices(hosts, weights), moment[0], round(moment[1], 1), random.choice((10, 40, 150)), variant)
