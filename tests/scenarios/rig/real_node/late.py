"""A run whose last step fails, once the test has seen the host at work."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

from tests.scenarios.rig import observe
from tests.scenarios.rig.controller import FAIL

_REACHED = "/tmp/verifying"


@contextmanager
def failing_late(controller, host, playbook, *arguments):
    """Enters while the verify tasks wait. On leaving they fail, and what it has yielded gets the `run`."""
    tasks = [
        {"ansible.builtin.file": {"path": _REACHED, "state": "touch"}},
        {"ansible.builtin.wait_for": {"path": _REACHED, "state": "absent", "timeout": 600}},
        FAIL,
    ]
    ended = SimpleNamespace()
    with controller.in_background(
        playbook, *arguments, cleanjoin_verify_tasks=controller.write("late.yml", tasks)
    ) as run:
        try:
            observe.until("the verify tasks", lambda: run.done() or os.path.exists(host.outside(_REACHED)), 600)
            assert not run.done(), run.result().output[-6000:]
            yield ended
        finally:
            host.run("rm", "-f", _REACHED)
    ended.run = run.result()
