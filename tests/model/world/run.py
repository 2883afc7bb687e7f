"""One run of a playbook. Each module is a process on its machine, and outlives a killed controller."""

import contextlib
import importlib
import io
import json
from functools import partial
from types import SimpleNamespace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import Secrets
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.module import result_of
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import look
from ansible_collections.cleanjoin.k8s.plugins.modules import _step, etcd_member, learner_promote
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _secrets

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
        self.helper = None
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
            "ansible_play_batch": names,
            "ansible_check_mode": False,
            "ansible_connection": "cleanjoin.k8s._ssh",
            "hostvars": {other: {} for other in self.world.machines},
            "__cleanjoin_called_as": self.playbook,
        }
        Play(names, variables, self._execute, self.world.clock.time).run(_ROLES.get(self.playbook, self.playbook))
        if self.report:
            self.world.judge.saw_report(self)

    def _execute(self, module, arguments, host, variables):
        machine = self.world.machines[host]
        if module == "_select":
            return self._selection()
        if module in ("_dial", "_show"):
            return {}
        if module == "_draw_secrets":
            return {"text": _secrets.draw(arguments["token_id"], [], {}).to_text()}
        if module == "_survey":
            return self._survey(machine, arguments["operation"])
        if module.startswith("_"):
            return self._action(module, arguments, machine, variables)

        step = step_of(module, None, arguments.get("state"), None)
        work = partial(self._module, module, arguments, machine)
        return self._on_machine(step, machine, [(variables["__cleanjoin_task"]["attempt"], work)])[0]

    def _selection(self):
        return {
            "hosts": [machine.name for machine in self.machines],
            "control_planes": [machine.name for machine in self.world.inventory if machine.is_control_plane],
            "is_whole": self.is_whole,
            "in_use": self.in_use,
            "bystanders": [],
            "left_out": [],
            **dict.fromkeys(("report", "kubeconfig_dest", "distribution"), ""),
        }

    def _action(self, module, arguments, machine, variables):
        """The real action plugin, without the connection."""
        plugin = importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.action.{module}")
        action = object.__new__(plugin.ActionModule)
        arguments.pop("pack_meanwhile", None)
        action._task = SimpleNamespace(args=arguments, check_mode=False, delegate_to=machine.name)
        action.take = partial(self._take, machine)
        if module != "_report":
            return action.perform(variables)
        with contextlib.redirect_stdout(io.StringIO()):
            result = action.perform(variables)
        self.report = result["ansible_stats"]["data"]["cleanjoin"]["hosts"]
        return result

    def _take(self, machine, side, name, calls, variables):
        def perform(call):
            given = {**call.given, **({"secrets": Secrets.parse(call.secrets)} if call.secrets else {})}
            return _step.performer(side, name, [{"attempt": call.attempt}])(call.attempt, given)

        self.batches += [name] * (len(calls) > 1)
        works = [(call.attempt, partial(perform, call)) for call in calls]
        return self._on_machine(step_of("_step", name, None, side), machine, works)

    def _survey(self, machine, operation):
        closely = operation in ("remove", "cleanup")
        [result] = self._on_machine("survey", machine, [({}, lambda: look.look(closely=closely, for_joiners=True))])
        wishes = {
            "address": machine.address,
            "endpoint": "lb:6443",
            "external_etcd": False,
            "verify_tasks": "verify.yml" if self._verify else "",
            "join_tasks": "join.yml" if self._by_tasks else "",
            "keep": self._keep,
            "step_timeout": STEP_TIMEOUT,
            "tasks_timeout": TASKS_TIMEOUT,
        }
        if result.get("failed"):
            return {"facts": {}, "problem": result["msg"], "wishes": wishes, "is_lost": "host_lost" in result}
        return {"facts": {**result["facts"], "endpoint_answers": False}, "problem": "", "wishes": wishes}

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
