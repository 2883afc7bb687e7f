"""Slow is not dead: a join whose first copy of the database outlasts the step timeout."""

import json
import re
import time

import pytest

from tests.lab.build import PYTHON
from tests.scenarios.rig import bare, observe

pytestmark = pytest.mark.exhaustive

STEP_TIMEOUT = 25
MEGABYTES = 200
RATE = "20mbit"  # so the database needs 80 s or more

PUT = """
import base64, http.client, json, os, ssl, sys
prefix, count, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
os.chdir("/etc/kubernetes/pki/etcd")
context = ssl.create_default_context(cafile="ca.crt")
context.load_cert_chain("healthcheck-client.crt", "healthcheck-client.key")
connection = http.client.HTTPSConnection("127.0.0.1", 2379, context=context)
for number in range(count):
    pair = {"key": f"{prefix}/{number}".encode(), "value": os.urandom(size)}
    connection.request("POST", "/v3/kv/put", json.dumps({k: base64.b64encode(v).decode() for k, v in pair.items()}))
    reply = connection.getresponse()
    assert reply.read() and reply.status == 200
"""
METRICS = "import urllib.request; print(urllib.request.urlopen('http://127.0.0.1:2381/metrics').read().decode())"


def database_size(host):
    return json.loads(observe.etcdctl(host, "endpoint", "status", "-wjson").stdout)[0]["Status"]["dbSize"]


@pytest.mark.parametrize("way", ["replay", "snapshot"])
def test_a_large_database_crosses_a_slow_link(lab, controller, way):
    [first] = bare.cluster(lab, 1)
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    first.run(PYTHON, "-c", PUT, "/ballast", str(MEGABYTES), "1000000")
    if way == "snapshot":
        # At kubeadm's --snapshot-count, the leader drops the start of its log.
        first.run(PYTHON, "-c", PUT, "/churn", "10000", "1")
    # All that the leader sends shares the link, so our own requests queue behind the database.
    first.sh(f"tc qdisc add dev eth0 root tbf rate {RATE} burst 64k latency 50ms")

    seen_as_learner = []
    with controller.in_background("join", cleanjoin_step_timeout=STEP_TIMEOUT) as finished:
        while not finished.done():
            if ("n2", "https://10.77.0.2:2380", "learner") in observe.members(first).values():
                seen_as_learner.append(time.monotonic())
            time.sleep(1)

    run = finished.result().expect(cp1="unchanged", cp2="committed")
    amounts = [int(it) for it in re.findall(r"cp2: \[\d+ s\] .*?(\d+) of about \d+ MiB", run.output)]
    assert len(set(amounts)) > 3
    assert amounts == sorted(amounts)
    waited = seen_as_learner[-1] - seen_as_learner[0]
    link = first.sh("tc -s qdisc show dev eth0").stdout
    print(f"{database_size(first)} bytes by {way}: a started learner for {waited:.0f} s\n{link}")
    assert waited > 3 * STEP_TIMEOUT
    assert ("etcd_network_snapshot_send_success{" in first.run(PYTHON, "-c", METRICS).stdout) == (way == "snapshot")
    assert observe.voters(first) == ["n1", "n2"]
    assert sorted(observe.nodes(first)) == ["n1", "n2"]
    assert database_size(joiner) > MEGABYTES * 1_000_000
    copied = observe.etcdctl(joiner, "get", "--consistency=s", "--prefix", "--keys-only", "/ballast/").stdout.split()
    assert len(copied) == MEGABYTES
