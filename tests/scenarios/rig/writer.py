"""A client that writes to the cluster for as long as a test runs. As a script, it runs on the host."""

import base64
import contextlib
import http.client
import json
import re
import select
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace


@contextlib.contextmanager
def writing_to(host, interval=0.25, witness=None):
    """On leaving, fails unless every acknowledged write is there. What it yields then has the failed ones, and the
    longest time for which a write was waiting. A host that is no control plane needs a `witness` that is."""
    with writing(host, interval) as writes:
        yield writes
    assert writes.acknowledged, "The client never wrote."
    assert set(writes.acknowledged) - stored(witness or host) == set()


@contextlib.contextmanager
def writing(host, interval):
    argv = host.argv("/opt/python3.9/bin/python3.9", "-c", Path(__file__).read_text(), host.address, str(interval))
    writes = SimpleNamespace()
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        try:
            yield writes
        finally:
            output = writer.communicate(timeout=60)[0]
    writes.acknowledged, writes.failed, writes.longest_pause = json.loads(output)


def sent_at(name):
    return int(name.removeprefix("write-")) / 1e9


def stored(control_plane):
    from tests.scenarios.rig import observe

    keys = observe.etcdctl(control_plane, "get", "--prefix", "--keys-only", "/registry/configmaps/default/").stdout
    return {key.rpartition("/")[2] for key in keys.split()}


def _tls():
    kubeconfig = Path("/etc/kubernetes/admin.conf").read_text()
    context = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
    with tempfile.NamedTemporaryFile() as pair:
        pair.write(b"".join(map(base64.b64decode, re.findall(r"client-\w+-data: (\S+)", kubeconfig))))
        pair.flush()
        context.load_cert_chain(pair.name)
    return context


def _write_until_told_to_stop(address, interval):
    connection = http.client.HTTPSConnection(address, 6443, context=_tls(), timeout=15)
    acknowledged, failed = [], []
    longest_pause, waiting_since = 0, None
    for _ in range(20_000):
        waiting_since = waiting_since or time.monotonic()
        name = f"write-{time.time_ns()}"
        body = json.dumps({"metadata": {"name": name}})
        try:
            connection.request(
                "POST", "/api/v1/namespaces/default/configmaps", body, {"Content-Type": "application/json"}
            )
            with connection.getresponse() as reply:
                reply.read()
                (acknowledged if reply.status == 201 else failed).append(name)
        except (OSError, http.client.HTTPException):
            connection.close()
            failed.append(name)
        longest_pause = max(longest_pause, time.monotonic() - waiting_since)
        waiting_since = None if name in acknowledged[-1:] else waiting_since
        if select.select([sys.stdin], [], [], interval)[0]:
            break
    print(json.dumps([acknowledged, failed, longest_pause]))


if __name__ == "__main__":
    _write_until_told_to_stop(sys.argv[1], float(sys.argv[2]))
