"""Time a good control-plane join beside bare kubeadm. Runs alternate, each from the same snapshot."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.lab import Lab
from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.controller import Controller, install_from_tarball


def seconds_for(lab, join):
    [first] = bare.cluster(lab, 1)
    [joiner] = bare.blank_hosts(lab, 2)
    began = time.monotonic()
    join(first, joiner)
    elapsed = time.monotonic() - began
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2"]
    return elapsed


def measure(lab, controller, rounds):
    controller.variables["cleanjoin_kubeadm_config"] = list(bare.documents().values())
    controller.inventory("cp1", "cp2")
    contenders = {
        "bare kubeadm": lambda first, joiner: bare.join(first, joiner, control_plane=True),
        "cleanjoin.k8s.join": lambda *_hosts: controller.play("join").expect(cp1="unchanged", cp2="committed"),
    }
    samples = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, join in contenders.items():
            samples[name].append(seconds_for(lab, join))
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with Lab() as lab, tempfile.TemporaryDirectory() as collections, tempfile.TemporaryDirectory() as project:
        samples = measure(lab, Controller(lab, install_from_tarball(Path(collections)), Path(project)), rounds)

    print(f"A second control plane joins: median of {rounds}, on {os.cpu_count()} cores")
    baseline = statistics.median(samples["bare kubeadm"])
    for name, times in samples.items():
        median = statistics.median(times)
        print(f"{name:20} {median:5.1f} s  {median / baseline:.2f}x  (from {min(times):.1f} to {max(times):.1f} s)")


if __name__ == "__main__":
    main()
