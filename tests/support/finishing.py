"""One try of roles/revert/tasks/finish.yml, in the order of its task files, with made-up results."""

import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.catalogue import STEPS, result_type
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.look import LookAtCluster, Situation
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.step import ClusterStep, Progress, Taken
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert import _lists

from tests.support.programs import CHECKOUT

TASKS = {path.stem: yaml.safe_load(path.read_text()) for path in (CHECKOUT / "roles/revert/tasks").iterdir()}


def tasks_in(tasks):
    for task in tasks:
        imported = task.get("ansible.builtin.import_tasks", "").removesuffix(".yml")
        yield from tasks_in(task.get("block") or TASKS[imported]) if imported or "block" in task else [task]


def steps_in(name):
    registered = (task.get("register", "").removeprefix("__cleanjoin_") for task in tasks_in(TASKS[name]))
    return [it for it in registered if it in STEPS]


EVERY_STEP = sorted({step for name in TASKS if not name.startswith("earlier") for step in steps_in(name)})


def finish(case, answer, failing=(), forward=()):
    """`answer` takes a step's name and its request, and returns the fields of its result. Returns the situation."""
    taken = {STEPS[name]: it for name, it in dict(forward).items()}

    def progress():
        helper = "cp1" if LookAtCluster in taken and taken[LookAtCluster].result else ""
        return Progress(case, 1, taken, helper, "" if helper else "No control plane can act.")

    def take(names):
        for name in names:
            step = STEPS[name]
            lacks_helper = issubclass(step, ClusterStep) and not (progress().helper or step.chooses_helper)
            if not lacks_helper and (request := step.due(progress())):
                result = None if name in failing else result_type(step)(**answer(name, request))
                taken[step] = Taken(1, result, "" if result else "it broke")

    take(steps_in("finish"))
    for name in _lists.for_verdict(Situation(progress())):
        take(steps_in(name))
    return Situation(progress())


def tried(now):
    return [step.name for step in now.progress.taken if now.progress.has_tried(step)]


def succeeded(now):
    return [step.name for step in now.progress.taken if now.progress.of(step)]
