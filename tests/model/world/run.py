"""One run of a playbook. Each module is a process on its machine, and outlives a killed controller."""

import contextlib
import importlib
import io
import json
from functools import partial
from types import SimpleNamespace

from ansible_collections.cleanjoin.k8s.plugins.lookup._now import now
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.module import result_of
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey.look import Look, look
from ansible_collections.cleanjoin.k8s.plugins.modules import _step, etcd_member, learner_promote
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._plain import plain
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running._steps import credentials_of

from tests.scenarios.rig.tripwire import step_of

from . import boundary, kubeadm
from .playbook import Play

STEP_TIMEOUT, TASKS_TIMEOUT = 20, 40
_ROLES = {"recover": "revert", "remove": "_depart", "cleanup": "_depart", "cluster": "_cluster"}
_ETCD_MODULES = {"etcd_member": etcd_member, "learner_promote": learner_promote}
_ETCD_DEFAULTS = {"state": "present", "id": None, "name": None, "peer_urls": None}


class Run:
    """`before` and `after` are by step. Each is called once with the step's process, and may return its result."""

    def __init__(self, world, playbook, machines, verify, *, in_use="refuse", keep=False, by_tasks=False):
        self.world, self.machines, self.playbook, self.in_use = world, machines, playbook, in_use
        self.machine = machines[0]
        self.before, self.after = {}, {}
        self.helper, self.forks, self.batch_size, self.version = None, 5, 1, ""
        self.settings = {}  # further ones, by host
        self.steps = []
        self.batches = []  # the steps that one module has taken for several workers
        self.report = {}
        self.has_stalled = self.has_met_a_fault = self.helpers_are_unreachable = False
        self.is_whole = set(machines) == set(world.inventory)
        self.folder = world.folder / f"run-{world.number()}"
        self.folder.mkdir()
        self._verify, self._keep, self._by_tasks = verify, keep, by_tasks
        self.process = world.clock.start(self._play, None, self)

    @property
    def outcome(self):
        return self.outcome_of(self.machine)

    def outcome_of(self, machine):
        return self.report.get(machine.name, {}).get("outcome")

    def kill(self):
        if self.process is self.world.clock.current:
            self.process.is_killed = True
        elif not self.process.dead:
            self.world.clock.kill(self.process)

    def _play(self):
        names = [machine.name for machine in self.machines]
        variables = {
            "ansible_play_hosts_all": names,
            "ansible_connection": "cleanjoin.k8s._ssh",
            "ansible_forks": self.forks,
            "groups": {"all": [*self.world.machines]},
            "__cleanjoin_called_as": self.playbook,
        }
        Play(names, variables, self._execute, self.world.clock.time).run(_ROLES.get(self.playbook, self.playbook))
        if self.report:
            self.world.judge.saw_report(self)

    def _execute(self, task, module, arguments, host, variables):
        machine = self.world.machines[host]
        if module == "_select":
            return self._selection(arguments["operation"], variables["ansible_play_batch"])
        if module == "_dial":
            return {}
        if module == "_survey_the_rest" and machine.is_control_plane:
            return {"skipped": True}
        if module.startswith("_survey"):
            return self._survey(machine, arguments["operation"])
        if module.startswith("_"):
            return self._action(task, module, arguments, machine, variables)

        step, attempt = step_of(module, None, arguments.get("state")), now(variables)["attempt"]
        return self._on_machine(step, machine, [(attempt, partial(self._module, module, arguments, machine))])[0]

    def _selection(self, operation, names):
        control_planes = [machine.name for machine in self.world.inventory if machine.is_control_plane]
        looks = {name: [name] for name in names if name in control_planes}
        looks.setdefault(names[0], []).extend(name for name in control_planes if name not in names)
        return {
            "id": "the run",
            "operation": operation,
            "batch": [machine.name for machine in self.machines],
            "hosts": names,
            "control_planes": control_planes,
            "looks": {name: its for name, its in looks.items() if its},
            "is_whole": self.is_whole,
            "is_preflight": False,
            "in_use": self.in_use,
            "bystanders": [],
            "left_out": [],
            "batch_size": self.batch_size,
            "kubernetes_version": self.version if operation == "upgrade" else "",
            **dict.fromkeys(("report", "kubeconfig_dest", "distribution"), ""),
        }

    def _action(self, task, module, arguments, machine, variables):
        """The real action plugin, without the connection."""
        plugin = importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.action.{module}")
        action = object.__new__(plugin.ActionModule)
        action._task = SimpleNamespace(name=task["name"], args=arguments, check_mode=False, diff=False)
        action._task.connection, action._templar, action._loader = "ssh", None, None
        action._task.delegate_to = machine.name
        action._secrets = lambda _: credentials_of(variables["inventory_hostname"], variables)
        action.call = lambda step, calls, *_: self._call(machine, step, json.loads(json.dumps(calls)))
        with contextlib.redirect_stdout(io.StringIO()):
            result = action.perform(variables)
        if "ansible_stats" in result:
            self.report = result["ansible_stats"]["data"]["cleanjoin"]["hosts"]
        return plain(result)

    def _call(self, machine, step, calls):
        """As the private module answers, unless it has failed as a whole."""
        self.batches += [step] * (len(calls) > 1)
        works = [(call.get("attempt", {}), partial(_step.performer(step), call)) for call in calls]
        replies = self._on_machine(step, machine, works)
        return replies[0] if replies[0].get("failed") and "unusable" not in replies[0] else {"replies": replies}

    def _survey(self, machine, operation):
        closely = operation in ("remove", "cleanup")
        [result] = self._on_machine("survey", machine, [({}, lambda: look(Look(closely=closely, for_joiners=True)))])
        settings = {
            "address": machine.address,
            "endpoint": "lb:6443",
            "external_etcd": False,
            "verify_tasks": "verify.yml" if self._verify else "",
            "join_tasks": "join.yml" if self._by_tasks else "",
            "keep": self._keep,
            "step_timeout": STEP_TIMEOUT,
            "tasks_timeout": TASKS_TIMEOUT,
            **self.settings.get(machine.name, {}),
        }
        if result.get("failed"):
            return {"facts": {}, "problem": result["msg"], "settings": settings, "is_lost": "host_lost" in result}
        return {"facts": {**result["facts"], "endpoint_answers": False}, "problem": "", "settings": settings}

    def _on_machine(self, step, machine, works):
        """One process does each attempt's work, and there is a result for each."""
        clock, judge, replies = self.world.clock, self.world.judge, []
        lost = {"failed": True, "host_lost": True, "msg": f"{machine.name} cannot be reached"}

        def module():
            for attempt, work in works:
                process.attempt = attempt.get("id")
                replies.append({"changed": False, **json.loads(json.dumps(result_of(work)))})
            self.world.network.release(process.held_back, process.is_late_by)

        clock.pause()
        is_elsewhere = machine not in self.machines
        if not machine.is_reachable or (self.helpers_are_unreachable and is_elsewhere):
            return [lost] * len(works)
        if is_elsewhere and step != "survey":
            self.helper = machine
        self.steps.append(step)
        process = clock.start(module, machine, self)
        process.attempt, process.step, process.began = works[0][0].get("id"), step, judge.crashes
        process.attempts = [attempt.get("id") for attempt, _ in works]
        for attempt, _ in works:
            judge.saw_step(self, step, attempt)
        self.has_met_a_fault |= step in self.before or step in self.after
        if instead := self.before.pop(step, lambda _: None)(process):
            if not process.is_detached:
                clock.processes.remove(process)
            return [instead] * len(works)
        clock.pause(awaits=process)
        if instead := self.after.pop(step, lambda _: None)(process):
            return [instead] * len(works)
        return replies if len(replies) == len(works) and machine.is_up else [lost] * len(works)

    def _module(self, module, arguments, machine):
        if module == "verify":
            return self._verify(machine) or {}
        if module == "join":
            return kubeadm.join_in_tasks(machine)
        if module == "k8s_node_cleanup":
            api = boundary.connect_api()
            cleanup = NodeCleanup(api, arguments["name"], uid=arguments.get("uid"), force=arguments["force"])
            cleanup.run(arguments["wait_timeout"])
            return {"changed": cleanup.changed}
        return boundary.call_module(_ETCD_MODULES[module], {**_ETCD_DEFAULTS, **arguments})
