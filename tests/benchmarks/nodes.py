"""Node objects by the thousand, and the memory that it takes to read them."""

import contextlib
import json
import re
import threading
from pathlib import Path

from tests.lab.build import PYTHON
from tests.scenarios.rig import observe, writer

# Each is a copy of the real Node, with the fifty images that a kubelet reports at most, and a Lease.
_CREATE = """
connection = http.client.HTTPSConnection(sys.argv[1], 6443, context=_tls())
def create(path, body):
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    reply = connection.getresponse()
    assert reply.read() and reply.status == 201
status = json.load(sys.stdin)["status"]
status["images"] = [{"names": [f"lab.test/app{it}@sha256:{it:064}", f"lab.test/app{it}:1"]} for it in range(50)]
for number in range(1, int(sys.argv[2])):
    status["addresses"] = [{"type": "InternalIP", "address": f"10.100.{number // 250}.{number % 250}"}]
    create("/api/v1/nodes", {"metadata": {"name": f"copy-{number}"}, "status": status})
    lease = {"metadata": {"name": f"copy-{number}"}, "spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}}
    create("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases", lease)
"""


def fill(host, count):
    """The controllers are stopped: they would keep the machine busy with Nodes that are silent."""
    host.sh("rm /etc/kubernetes/manifests/kube-{controller-manager,scheduler}.yaml")
    observe.until("the controllers to stop", lambda: host.sh("pgrep -f ^kube-controller", check=False).returncode)
    client = Path(writer.__file__).read_text().partition("if __name__")[0]
    host.run(PYTHON, "-c", client + _CREATE, host.address, str(count), input=json.dumps(observe.nodes(host)[host.name]))


@contextlib.contextmanager
def peak_memory():
    """Of the largest Python process among the controller's and the hosts' modules, as the kernel records it."""
    peak, done = {"megabytes": 0.0}, threading.Event()

    def watch():
        while not done.wait(0.1):
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError, TypeError):
                    command = (process / "cmdline").read_bytes()
                    if b"bin/ansible-playbook" in command or command.startswith(str(PYTHON).encode()):
                        kilobytes = re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]
                        peak["megabytes"] = max(peak["megabytes"], int(kilobytes) * 1024 / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
