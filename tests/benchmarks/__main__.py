"""Measure the collection beside its baselines on the lab. Runs alternate, and each figure is a median."""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from tests.benchmarks.works import WORKS
from tests.lab import Lab
from tests.scenarios.rig import bare
from tests.scenarios.rig.controller import Controller, install_from_tarball


def summary(samples):
    return f"{statistics.median(samples):.2f} ({min(samples):.2f} to {max(samples):.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"of {', '.join(WORKS)}. Default: all")
    options = parser.parse_args()
    if unknown := set(options.works) - WORKS.keys():
        parser.error(f"There is no work {', '.join(unknown)}.")

    print(f"Medians of {options.rounds}, with their range, on {os.cpu_count()} cores")
    print("| Work | Baseline | Ours | Ratio |\n|---|---|---|---|", flush=True)
    with Lab() as lab, tempfile.TemporaryDirectory() as collections, tempfile.TemporaryDirectory() as project:
        controller = Controller(lab, install_from_tarball(Path(collections)), Path(project))
        controller.variables["cleanjoin_kubeadm_config"] = list(bare.documents().values())
        for work in options.works or WORKS:
            for title, (baseline, ours) in WORKS[work](lab, controller, options.rounds).items():
                ratio = statistics.median(ours) / statistics.median(baseline)
                print(f"| {title} | {summary(baseline)} | {summary(ours)} | {ratio:.3f} |", flush=True)


if __name__ == "__main__":
    main()
