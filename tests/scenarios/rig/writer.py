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


@contextlib.contextmanager
def writing_to(host):
    """On leaving, fails unless every acknowledged write is there. Yields a list that then holds the failed ones."""
    from tests.scenarios.rig import observe

    argv = host.argv("/opt/python3.9/bin/python3.9", "-c", Path(__file__).read_text(), host.address)
    failed = []
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        try:
            yield failed
        finally:
            output = writer.communicate(timeout=60)[0]
    acknowledged, failed[:] = json.loads(output)
    assert acknowledged, "The client never wrote."
    stored = observe.etcdctl(host, "get", "--prefix", "--keys-only", "/registry/configmaps/default/").stdout.split()
    assert set(acknowledged) - {key.rpartition("/")[2] for key in stored} == set()


def _tls():
    kubeconfig = Path("/etc/kubernetes/admin.conf").read_text()
    context = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
    with tempfile.NamedTemporaryFile() as pair:
        pair.write(b"".join(map(base64.b64decode, re.findall(r"client-\w+-data: (\S+)", kubeconfig))))
        pair.flush()
        context.load_cert_chain(pair.name)
    return context


def _write_until_told_to_stop(address):
    connection = http.client.HTTPSConnection(address, 6443, context=_tls(), timeout=15)
    acknowledged, failed, began = [], [], time.time_ns()
    for number in range(20_000):
        name = f"write-{began}-{number}"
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
        if select.select([sys.stdin], [], [], 0.25)[0]:
            break
    print(json.dumps([acknowledged, failed]))


if __name__ == "__main__":
    _write_until_told_to_stop(sys.argv[1])
