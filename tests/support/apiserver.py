"""A real kube-apiserver on real etcd, on loopback, and a plain HTTPS client to judge it with.

No controller runs, so whatever disappears was deleted by the code under test.
"""

from __future__ import annotations

import base64
import http.client
import json
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tests.support.etcd import Etcd
from tests.support.etcd_pki import Pki
from tests.support.programs import kubernetes_programs
from tests.support.waiting import until

Object = dict[str, Any]

ADMIN_TOKEN = "token-of-the-admin"
NOBODY_TOKEN = "token-without-rights"


class ApiServer:
    def __init__(self, url: str, pki: Pki) -> None:
        self.url = url
        self.port = urlsplit(url).port
        self.pki = pki
        self._context = ssl.create_default_context(cafile=pki.ca_cert)
        self._added: set[str] = set()

    def exchange(self, method: str, target: str, headers: dict[str, str], body: bytes) -> tuple[int, str, bytes]:
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._context, timeout=60)
        try:
            connection.request(method, target, body or None, headers)
            response = connection.getresponse()
            return response.status, response.getheader("Content-Type", ""), response.read()
        finally:
            connection.close()

    def send(self, method: str, path: str, body: Object | None = None, as_user: str | None = None) -> Object | None:
        """As the administrator. None stands for 404."""
        form = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": form}
        if as_user:
            headers |= {"Impersonate-User": as_user, "Impersonate-Group": "system:masters"}
        status, _, answer = self.exchange(method, path, headers, json.dumps(body).encode() if body else b"")
        assert status < 300 or status == 404, f"{method} {path}: {answer!r}"
        return None if status == 404 else json.loads(answer)

    def get(self, path: str) -> Object | None:
        return self.send("GET", path)

    def add(self, collection: str, body: Object, as_user: str | None = None) -> Object:
        made = self.send("POST", collection, body, as_user)
        assert made, f"There is no {collection}."
        self._added.add(f"{collection}/{made['metadata']['name']}")
        return made

    def remove(self, path: str) -> None:
        """At once, whatever holds it."""
        self.send("DELETE", path, {"gracePeriodSeconds": 0})
        if self.get(path):  # The API server's own controllers may be writing to it, which a PUT would conflict with.
            self.send("PATCH", path, {"metadata": {"finalizers": None}})

    def snapshot(self) -> dict[str, Object]:
        """Those of the added objects that exist, by path."""
        return {path: found for path in self._added if (found := self.get(path))}

    def remove_what_was_added(self) -> None:
        while self._added:
            self.remove(self._added.pop())

    def kubeconfig(self, path: Path, url: str = "", *, certificate: bool = False, verify: bool = True) -> Path:
        """With the contexts `admin`, which is current, and `nobody`."""

        def data(file: Path) -> str:
            return base64.b64encode(file.read_bytes()).decode()

        pki = self.pki
        trust = {"certificate-authority-data": data(pki.ca_cert)} if verify else {"insecure-skip-tls-verify": True}
        pair = {"client-certificate-data": data(pki.client_cert), "client-key-data": data(pki.client_key)}
        users = {"admin": pair if certificate else {"token": ADMIN_TOKEN}, "nobody": {"token": NOBODY_TOKEN}}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": url or self.url, **trust}}],
            "users": [{"name": name, "user": user} for name, user in users.items()],
            "contexts": [{"name": name, "context": {"cluster": "test", "user": name}} for name in users],
            "current-context": "admin",
        }
        path.write_text(json.dumps(config))
        return path


@contextmanager
def api_server(folder: Path) -> Iterator[ApiServer]:
    pki, tokens, log = Pki(folder), folder / "tokens.csv", folder / "kube-apiserver.log"
    tokens.write_text(f"{ADMIN_TOKEN},admin,1,system:masters\n{NOBODY_TOKEN},nobody,2\n")
    with Etcd("3.5", pki, folder) as etcd, log.open("wb") as output:
        (member,) = etcd.bootstrap(1)
        server = ApiServer(etcd.reserve_url(), pki)
        command = [
            str(kubernetes_programs() / "kube-apiserver"),
            f"--etcd-servers={member.client_url}",
            f"--etcd-cafile={pki.ca_cert}",
            f"--etcd-certfile={pki.client_cert}",
            f"--etcd-keyfile={pki.client_key}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={server.port}",
            f"--tls-cert-file={pki.server_cert}",
            f"--tls-private-key-file={pki.server_key}",
            f"--client-ca-file={pki.ca_cert}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--allow-privileged",  # for kubeadm's kube-proxy
            "--disable-admission-plugins=ServiceAccount",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-issuer=test",
            f"--service-account-key-file={pki.server_cert}",
            f"--service-account-signing-key-file={pki.server_key}",
        ]
        with subprocess.Popen(command, stdout=output, stderr=output, env={}) as process:
            try:
                until("the API server ready", lambda: process.poll() is not None or _is_ready(server))
                assert process.poll() is None, log.read_text()[-4000:]
                _make_administrator(server, "root")  # The name in the client certificate.
                yield server
            finally:
                process.kill()


def _is_ready(server: ApiServer) -> bool:
    # The server makes its namespaces in the background, and /readyz does not wait for them.
    paths = ["/readyz", *(f"/api/v1/namespaces/{name}" for name in ("default", "kube-system", "kube-node-lease"))]
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    try:
        return all(server.exchange("GET", path, headers, b"")[0] == 200 for path in paths)
    except OSError:
        return False


def _make_administrator(server: ApiServer, user: str) -> None:
    binding = {
        "metadata": {"name": user},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "User", "name": user}],
    }
    server.send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Impersonate-User": user}
    until("the binding take effect", lambda: server.exchange("GET", "/api/v1/nodes", headers, b"")[0] == 200)
