"""Stop a run at a chosen step, from outside. As a script, this stands in for the hosts' Python and asks the test."""

import contextlib
import os
import re
import socket
import subprocess
import sys

_PYTHON = "/opt/python3.9/bin/python3.9"
_SCRIPT, _SOCKET = "/tmp/tripwire", "/run/tripwire"
_MODULES = {
    "learner_promote": "promote",
    "k8s_node_cleanup": "delete_node",
    "command": "verify",
}

RUN, FAIL, DELIVER, DROP = b"r", b"f", b"d", b"x"


class Tripwire:
    """`before` and `after` are by step. Each is called once, with the host, and says what becomes of the step."""

    def __init__(self):
        self.before, self.after = {}, {}
        self.variables = {"ansible_python_interpreter": _SCRIPT}

    @contextlib.contextmanager
    def on(self, *hosts):
        import socketserver
        import threading
        from pathlib import Path

        with contextlib.ExitStack() as stack:
            for host in hosts:
                host.write(_SCRIPT, f"#!{_PYTHON} -IS\n{Path(__file__).read_text()}", 0o755)
                path = host.outside(_SOCKET)
                server = socketserver.ThreadingUnixStreamServer(path, lambda link, *_, host=host: self._ask(link, host))
                server.daemon_threads = True
                threading.Thread(target=server.serve_forever, args=(0.1,)).start()
                stack.callback(host.run, "rm", "-f", _SOCKET, check=False)
                stack.enter_context(server)
                stack.callback(server.shutdown)
            yield self
        assert not self.before, "These steps were never reached."
        assert not self.after, "These steps never ended."

    def _ask(self, link, host):
        with contextlib.suppress(ConnectionError):
            step = link.recv(100).decode()
            link.sendall(self.before.pop(step, lambda _: RUN)(host) or RUN)
            if link.recv(1):
                link.sendall(self.after.pop(step, lambda _: DELIVER)(host) or DELIVER)


def step_of(module, step, state):
    """The matrix's name for a call of a module with these options."""
    if module == "etcd_member":
        return "remove" if state == "absent" else "add"
    return step or _MODULES.get(module, module)


def _step_in(payload):
    text = payload.decode().replace("\\", "")
    patterns = (
        r"module_fqn='(?:[\w.]+\.)?(\w+)'",
        r'"step": "(\w+)"',
        r'"state": "(\w+)"',
    )
    return step_of(*(match and match[1] for match in (re.search(pattern, text) for pattern in patterns)))


def _stand_in_for_python():
    link = socket.socket(socket.AF_UNIX)
    if link.connect_ex(_SOCKET):
        os.execv(_PYTHON, [_PYTHON])
    payload = sys.stdin.buffer.read()
    link.sendall(_step_in(payload).encode())
    if link.recv(1) == FAIL:
        print('{"failed": true, "msg": "The step was made to fail."}')
        sys.exit(1)
    done = subprocess.run([_PYTHON], input=payload, capture_output=True)
    link.sendall(b".")
    if link.recv(1) == DROP:
        sys.exit(255)  # As ssh does when its connection is cut.
    sys.stdout.buffer.write(done.stdout)
    sys.stderr.buffer.write(done.stderr)
    sys.exit(done.returncode)


if __name__ == "__main__":
    _stand_in_for_python()
