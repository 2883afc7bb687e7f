"""The rounds that a seed stands for."""

from collections import Counter
from dataclasses import dataclass
from itertools import count
from random import Random

from tests.soak import faults, operations
from tests.soak.operations.base import Operation
from tests.soak.operations.hosts import Build
from tests.soak.state import CONTROL_PLANES, State


@dataclass
class Round:
    number: int
    before: State
    operation: Operation
    fault: faults.Fault
    fault_in_recover: faults.Fault | None

    def __str__(self):
        later = f"; in any recover, {self.fault_in_recover}" if self.fault_in_recover else ""
        return f"{self.number:2}. {self.operation}; {self.fault}{later}"


def rounds(seed):
    random, state, used = Random(seed), State(), Counter()

    def one_of(weights):
        """What has been drawn becomes rarer, so that a short life has most kinds."""
        [kind] = random.choices([*weights], [weight / (1 + used[it]) for it, weight in weights.items()])
        used[kind] += 1
        return kind

    for number in count(1):
        kinds = operations.KINDS if state.hosts else {Build: 1}
        possible = {kind: it for kind in kinds if (it := kind.draw(random, state))}
        operation = possible[one_of({kind: kinds[kind] for kind in possible})]
        changes = sum(operation.changes[it not in CONTROL_PLANES] for it in operation.hosts)
        kind = one_of({kind: weight for kind, weight in faults.KINDS.items() if kind.victims(state, operation)})
        fault = _draw(kind, random, state, operation, changes)
        later = _draw(random.choice(faults.KINDS_IN_RECOVER), random, state, operation, 2)
        yield Round(number, state, operation, fault, later if random.random() < 0.4 else None)
        state = operation.after(state)


def _draw(kind, random, state, operation, changes):
    variant, hosts = random.choice(kind.variants), sorted(kind.victims(state, operation))
    if "etcd" in variant or "apiserver" in variant:
        hosts = [it for it in hosts if it in CONTROL_PLANES]
    weights = [(3 if it in operation.hosts else 1) * (2 if it in CONTROL_PLANES else 1) for it in hosts]
    moment = (random.randint(1, changes), random.uniform(0, 3)) if changes else (0, random.uniform(2, 10))
    return kind(*random.choices(hosts, weights), moment[0], round(moment[1], 1), random.choice((20, 60, 150)), variant)
