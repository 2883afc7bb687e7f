"""Pods on the Pod network, which show whether it works."""

import json
from contextlib import contextmanager
from itertools import pairwise

from tests.scenarios.rig import observe
from tests.scenarios.rig.real_node.flannel import daemon_set
from tests.scenarios.rig.workloads import CONTAINER

_SERVE = "hostname > /tmp/index.html; exec httpd -f -h /tmp"
_CALL = "while sleep 0.5; do echo $(date +%s) $(wget -T 10 -qO- http://server.default.svc.cluster.local. 2>&1); done"
_LONGEST_PAUSE = 10


def run_agents(control_plane):
    """One on every Node, as a log shipper would."""
    _create(control_plane, daemon_set("agent", _spec(_SERVE)))


def await_agent(control_plane, host):
    """Returns its address, once it answers there on its own host."""

    def address():
        pods = observe.objects(control_plane, "pods", "-lapp=agent", f"--field-selector=spec.nodeName={host.name}")
        found = pods and pods[0]["status"].get("podIP")
        return found if found and fetch(host, found) == pods[0]["metadata"]["name"] else None

    return observe.until(f"the agent on {host.name}", address)


def fetch(host, address):
    return host.run("curl", "--silent", "--max-time", "2", f"http://{address}", check=False).stdout.strip()


@contextmanager
def calling_a_service(control_plane, *, client, server):
    """By its name, from one host to another. On leaving, fails unless every call since the first answer had one."""

    def calls():
        log = client.sh("cat /var/log/pods/default_client_*/*/0.log", check=False).stdout
        lines = [line.split(maxsplit=4)[3:] for line in log.splitlines()]
        return [(int(second), " ".join(answer)) for second, *answer in lines]

    for name, host, script in (("server", server, _SERVE), ("client", client, _CALL)):
        metadata, spec = {"name": name, "labels": {"app": name}}, {**_spec(script), "nodeName": host.name}
        _create(control_plane, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    observe.kubectl(control_plane, "expose", "pod/server", "--port=80")
    # One answer would not show that both Pods of CoreDNS know the name.
    observe.until("ten answers in a row", lambda: [answer for _, answer in calls()[-10:]] == ["server"] * 10)
    first = len(calls())
    yield
    so_far = len(calls())
    observe.until("one more call", lambda: len(calls()) > so_far)
    seconds, answers = zip(*calls()[first:], strict=True)
    assert set(answers) == {"server"}
    assert max(later - earlier for earlier, later in pairwise(seconds)) < _LONGEST_PAUSE


def _spec(script):
    return {"terminationGracePeriodSeconds": 1, "containers": [{**CONTAINER, "command": ["sh", "-c", script]}]}


def _create(control_plane, item):
    observe.kubectl(control_plane, "create", "-f-", input=json.dumps(item))
