"""What the controller's own work costs, with more hosts than the lab has. They are the model's, and cost it nothing."""

import json
import os
import resource
import subprocess

from tests.model.world.by_ansible import AnsibleRun
from tests.model.world.world import World
from tests.scenarios.rig.controller import ansible_programs


def cpu_seconds(controller, workers, *arguments, others=0):
    """Of `join` for so many workers, and all that it starts. `others` are further workers in the inventory."""
    folder, usage = controller.folder, []

    def play(inventory):
        inventory["kube_node"]["hosts"] |= {f"idle{it}": {"ansible_host": "127.0.0.1"} for it in range(others)}
        (folder / "model.json").write_text(json.dumps(inventory))
        argv = ["-i", "model.json", "-f20", "cleanjoin.k8s.join", "-e", "cleanjoin_report=report.json", *arguments]
        environment = {"ANSIBLE_COLLECTIONS_PATH": str(controller.collections), "ANSIBLE_HOME": str(folder)}
        usage.append(resource.getrusage(resource.RUSAGE_CHILDREN))
        done = subprocess.run(
            [ansible_programs() / "ansible-playbook", *argv],
            cwd=folder,
            env=os.environ | environment,
            input="",
            capture_output=True,
            text=True,
        )
        usage.append(resource.getrusage(resource.RUSAGE_CHILDREN))
        assert done.returncode == 0, done.stdout[-4000:]
        return done, json.loads((folder / "report.json").read_text())["hosts"]

    with World(1, workers) as world:
        joiners = world.blank[2:]
        world.inventory = [*world.founders, *joiners]
        AnsibleRun(world, "join", joiners, play)
        while world.proceed(100_000):
            pass
        assert all(machine.is_in_the_cluster for machine in joiners)
    return sum(after - before for before, after in zip(usage[0][:2], usage[1][:2], strict=True))
