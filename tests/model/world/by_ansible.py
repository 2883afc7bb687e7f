"""A run in which the real ansible-playbook plays the roles, and only the hosts are the model's.

A host's Python runs no module. It hands each to us over a socket, and prints the model's result.
"""

import ast
import json
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from tests.scenarios.rig.tripwire import step_of

from .run import STEP_TIMEOUT, Run

_PYTHON = f"""#!{sys.executable} -IS
import os, socket, sys
folder, name = os.path.split(sys.argv[0])
with socket.socket(socket.AF_UNIX) as model:
    model.connect(folder + "/socket")
    model.sendall(name.encode() + b"\\n" + open(sys.argv[1] if sys.argv[1:] else 0, "rb").read())
    model.shutdown(socket.SHUT_WR)
    print(model.makefile().read())
"""
_OPTIONS = re.compile(r"""(?m)^\s*(?:ANSIBALLZ_PARAMS = |params=)(['"].*['"]),?$""")


class AnsibleRun(Run):
    """`ansible` takes the inventory, and returns the finished process and its report."""

    def __init__(self, world, playbook, machines, ansible):
        super().__init__(world, playbook, machines, None)
        self._ansible = ansible
        self.received = []  # each module's host, name and options
        self.output = ""

    def _play(self):
        with socket.socket(socket.AF_UNIX) as server, ThreadPoolExecutor(1) as pool:
            server.bind(str(self.folder / "socket"))
            server.listen()
            server.settimeout(0.1)
            job = pool.submit(self._ansible, self._inventory())
            try:
                while not job.done():
                    with suppress(TimeoutError), server.accept()[0] as host:
                        host.sendall(json.dumps(self._answer(host.makefile().read())).encode())
            finally:
                server.close()
        done, self.report = job.result()
        self.output = done.stdout + done.stderr
        self.world.judge.saw_report(self)

    def _inventory(self):
        common = {"ansible_connection": "local", "ansible_become": False, "cleanjoin_step_timeout": STEP_TIMEOUT}
        groups = {"kube_control_plane": {"hosts": {}}, "kube_node": {"hosts": {}}}
        for machine in self.world.inventory:
            python = self.folder / machine.name
            python.write_text(_PYTHON)
            python.chmod(0o755)
            hosts = groups["kube_control_plane" if machine.is_control_plane else "kube_node"]["hosts"]
            hosts[machine.name] = {"ansible_python_interpreter": str(python), "cleanjoin_address": machine.address}
        return {**groups, "all": {"vars": common}}

    def _answer(self, request):
        machine = self.world.machines[request.partition("\n")[0]]
        options = json.loads(ast.literal_eval(_OPTIONS.search(request)[1]))["ANSIBLE_MODULE_ARGS"]
        module = options["_ansible_module_name"].rpartition(".")[2]
        options = {name: it for name, it in options.items() if not name.startswith("_ansible")}
        self.received.append((machine.name, module, options))
        if module != "_step":
            options = {**options, "wait_timeout": int(options["wait_timeout"])}  # as the argument spec would
            work = partial(self._module, module, options, machine)
            attempt = options.get("_attempt") or self._last_attempt
            return self._on_machine(step_of(module, None, options.get("state")), machine, [(attempt, work)])[0]
        calls = json.loads(options["calls"])
        if options["step"] == "survey":
            found = self._survey(machine, "remove" if calls[0]["request"]["closely"] else "join")
            return {
                "replies": [{"facts": found["facts"]} if found["facts"] else {"failed": True, "msg": found["problem"]}]
            }
        self._last_attempt = calls[0].get("attempt")
        return self._call(machine, options["step"], calls)
