import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scenarios.rig import bare
from tests.scenarios.rig.controller import NUMBERS
from tests.support.programs import CHECKOUT


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("scenario", "has_cluster", "blank"),
    [
        ("bootstrap", False, ["cp1"]),
        ("join", True, ["cp2", "w1"]),
        ("revert", True, ["w1"]),
    ],
    ids=["bootstrap", "join", "revert"],
)
def test_role(lab, controller, scenario, has_cluster, blank):
    if has_cluster:
        bare.cluster(lab, 1)
    bare.blank_hosts(lab, *(NUMBERS[name] for name in blank))
    controller.inventory("cp1", *blank)
    programs = Path(sys.executable).parent
    environment = {
        **os.environ,
        "ANSIBLE_COLLECTIONS_PATH": str(controller.collections),
        "ANSIBLE_HOME": str(controller.folder / ".ansible"),
        "LAB_PROJECT": str(controller.folder),
        "PATH": f"{programs}:{os.environ['PATH']}",
    }

    argv = [programs / "molecule", "test", "--scenario-name", scenario]
    done = lab.ctl(argv, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=900)

    assert done.returncode == 0, done.stderr[-8000:]
    assert "All assertions passed" in done.stderr
