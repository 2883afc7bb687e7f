"""Ansible compiles what a module imports anew in every task."""

import subprocess
import sys

from tests.support.programs import collections_path

UTILS = "ansible_collections.cleanjoin.k8s.plugins.module_utils"


def test_the_steps_can_be_listed_without_what_does_their_work():
    script = f"import sys, {UTILS}._operations.catalogue; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=collections_path(), text=True).split()

    ours = {name.removeprefix(f"{UTILS}.").partition(".")[0] for name in loaded if name.startswith(f"{UTILS}.")}
    assert ours == {"_errors", "_operations", "_rules"}
