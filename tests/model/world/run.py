"""One run of a playbook for one host. Each module is a process on its machine, and outlives a killed controller."""

import contextlib
import importlib
import io
import json
from types import SimpleNamespace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import permit
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import Attempt, Secrets
from ansible_collections.cleanjoin.k8s.plugins.module_utils._cluster_steps.dispatch import performer
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.addition import Addition
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.matching import Selector
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.promotion import Promotion
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.removal import Removal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host_steps.dispatch import run_on_host
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import look
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _secrets

from tests.scenarios.rig.tripwire import step_of

from . import boundary
from .playbook import Play, TaskFailed

_CHANGES = {
    "add": (Addition, permit.to_add),
    "promote": (Promotion, permit.to_promote),
    "remove": (Removal, permit.to_remove),
}
STEP_TIMEOUT, TASKS_TIMEOUT = 20, 40


class Run:
    """`before` and `after` are by step. Each is called once with the step's process, and may return its result."""

    def __init__(self, world, playbook, machine, verify=None):
        self.world, self.machine, self.playbook = world, machine, playbook
        self.before, self.after = {}, {}
        self.helper = None
        self.steps = []
        self.report = {}
        self.has_stalled = self.helpers_are_unreachable = False
        self.is_whole = False  # whether its host stands for the whole inventory
        self._verify = verify
        self.process = world.clock.start(self._play, None, self)

    @property
    def outcome(self):
        return self.report.get(self.machine.name, {}).get("outcome")

    def kill(self):
        if self.process is self.world.clock.current:
            self.process.is_killed = True
        elif not self.process.dead:
            self.world.clock.kill(self.process)

    def _play(self):
        name = self.machine.name
        variables = {
            "inventory_hostname": name,
            "ansible_play_hosts_all": [name],
            "ansible_connection": "cleanjoin.k8s._ssh",
            "hostvars": {other: {} for other in self.world.machines},
            "__cleanjoin_called_as": self.playbook,
        }
        with contextlib.suppress(TaskFailed):
            Play(variables, self._execute, self.world.clock.time).role(self.playbook.replace("recover", "revert"))

    def _execute(self, module, arguments, host, variables):
        if module == "_select":
            control_planes = [name for name in self.world.machines if name.startswith("cp")]
            rest = {"bystanders": [], "report": "", "kubeconfig_dest": "", "distribution": ""}
            return {"hosts": [host], "control_planes": control_planes, "is_whole": self.is_whole, **rest}
        if module in ("_dial", "_show"):
            return {}
        if module == "_draw_secrets":
            return {"text": _secrets.draw(arguments["token_id"], [], {}).to_text()}
        if module in ("_brief", "_plan", "_plan_recovery", "_report"):
            return self._on_controller(module, arguments, variables)

        if "secrets_from" in arguments:
            arguments["secrets"] = variables[arguments["secrets_from"]]["text"]
        side, machine = module.strip("_").removesuffix("_step"), self.world.machines[host]
        step = "survey" if module == "_survey" else step_of(module, arguments.get("step"), arguments.get("state"), side)
        attempt = variables.get("__cleanjoin_task", {}).get("attempt", {}).get("id")
        result = self._on_machine(step, machine, attempt, lambda: self._perform(module, step, arguments, machine))
        if step == "survey" and result.get("failed"):
            return {"facts": {}, "problem": result["msg"]}
        return result

    def _on_controller(self, module, arguments, variables):
        plugin = importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.action.{module}")
        action = object.__new__(plugin.ActionModule)
        action._task = SimpleNamespace(args=arguments, check_mode=False)
        with contextlib.redirect_stdout(io.StringIO()):
            result = action.perform(variables)
        if module == "_report":
            self.report = result["ansible_stats"]["data"]["cleanjoin"]["hosts"]
            self.world.judge.saw_report(self)
        return result

    def _on_machine(self, step, machine, attempt, work):
        clock, replies = self.world.clock, []
        lost = {"failed": True, "msg": f"{machine.name} cannot be reached"}

        def module():
            try:
                replies.append({"changed": False, **json.loads(json.dumps(work()))})
            except Failure as failure:
                replies.append({"changed": False, "failed": True, "msg": str(failure)})
            self.world.network.release(process.held_back, process.is_late_by)

        clock.pause()
        if not machine.is_up or (self.helpers_are_unreachable and machine is not self.machine):
            return lost
        if machine is not self.machine and step != "survey":
            self.helper = machine
        self.steps.append(step)
        process = clock.start(module, machine, self)
        process.attempt, process.step, process.began = attempt, step, self.world.judge.crashes
        self.world.judge.saw_step(self, step, attempt)
        instead = self.before.pop(step, lambda _: None)(process)
        if instead:
            clock.processes.remove(process)
            return instead
        clock.pause(awaits=process)
        return self.after.pop(step, lambda _: None)(process) or (replies[0] if replies and machine.is_up else lost)

    def _perform(self, module, step, arguments, machine):
        if step == "survey":
            facts = {**look.look(for_joiners=True)["facts"], "endpoint_answers": False}
            return {"facts": facts, "problem": "", "wishes": self._wishes(machine)}
        if step == "verify":
            return self._verify(machine) or {}
        if step == "delete_node":
            cleanup = NodeCleanup(
                boundary.connect_api(), arguments["name"], uid=arguments.get("uid"), force=arguments["force"]
            )
            cleanup.run(arguments["wait_timeout"])
            return {"changed": cleanup.changed}
        if step in _CHANGES:
            (change, allowed), cluster = _CHANGES[step], boundary.connect_etcd()
            selector = Selector.parse(**{key: arguments.get(key) for key in ("id", "peer_urls", "name")})
            deadline, checkpoint = Deadline(arguments["wait_timeout"]), allowed(cluster, arguments["_attempt"])
            outcome = change(cluster, selector, deadline, False, checkpoint).run()
            return {"changed": outcome.changed, **outcome.details}
        given = dict(arguments.get("given", {}))
        if "secrets" in arguments:
            given["secrets"] = Secrets.parse(arguments["secrets"])
        name, attempt = arguments["step"], Attempt(**arguments["attempt"])
        return (
            run_on_host(name, attempt, given) if module == "_host_step" else performer(name, [attempt])(attempt, given)
        )

    def _wishes(self, machine):
        return {
            "address": machine.address,
            "endpoint": "lb:6443",
            "external_etcd": False,
            "verify_tasks": "verify.yml" if self._verify else "",
            "step_timeout": STEP_TIMEOUT,
            "tasks_timeout": TASKS_TIMEOUT,
        }
