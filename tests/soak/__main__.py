"""For each seed, one cluster lives through random operations and faults on the lab, and is judged after each round."""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from tests.lab import Lab
from tests.scenarios.rig import releases
from tests.scenarios.rig.controller import install_from_tarball
from tests.soak import life, plan
from tests.soak.machines import Site


def soak(site, rounds, counts):
    life.start_at(site, rounds[0].before)
    for it in rounds:
        print(it, flush=True)
        began, faults, story = time.monotonic(), (it.fault, it.fault_in_recover), []
        try:
            met, writes = life.live(site, f"round-{it.number}", it.before, it.operation, faults, story)
        finally:
            print(*(f"      {line}" for line in story), sep="\n", flush=True)
        print(f"      passed in {time.monotonic() - began:.0f} s; faults met: {len(met)}; writes: {writes}")
        counts.update(type(each).__name__ for each in (it.operation, *met))
        counts.update(rounds=1, writes=writes)


def main():
    parser = argparse.ArgumentParser(prog="tests/run soak", description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(1, 6), metavar="SEED", help="default: 1 to 5")
    parser.add_argument("--rounds", type=int, default=20, help="the number of the last round, by default 20")
    parser.add_argument("--first", type=int, default=1, help="begin at this round, with a new cluster")
    parser.add_argument("--plan", action="store_true", help="only print the rounds")
    parser.add_argument("--keep", action="store_true", help="leave the hosts running after a failure")
    options = parser.parse_args()
    if not 1 <= options.first <= options.rounds:
        parser.error("--first must be one of the rounds.")
    plans = {seed: [*islice(plan.rounds(seed), options.first - 1, options.rounds)] for seed in options.seeds}
    if options.plan:
        for seed, rounds in plans.items():
            print(f"Seed {seed}", *rounds, sep="\n")
        return

    folder, counts, lab = Path(tempfile.mkdtemp(prefix="cleanjoin-soak-")), Counter(), Lab(kubernetes=releases.EARLIER)
    collections = install_from_tarball(folder)
    with ExitStack() as stack:
        stack.enter_context(lab)
        for seed, rounds in plans.items():
            print(f"Seed {seed}, with its logs in {folder / str(seed)}", flush=True)
            site = Site(lab, collections, folder / str(seed))
            try:
                soak(site, rounds, counts)
            except Exception:
                site.save_logs()
                if options.keep:
                    stack.pop_all()
                raise
            print("So far:", ", ".join(f"{name} {count}" for name, count in sorted(counts.items())), flush=True)


if __name__ == "__main__":
    main()
