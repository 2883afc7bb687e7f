"""Admission webhooks on loopback, and policies, for a real API server."""

from __future__ import annotations

import base64
import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.apiserver import ADMIN_TOKEN, ApiServer, Object
from tests.support.waiting import until

NAME = "guard.example.com"
HEADERS = {"Authorization": f"Bearer {ADMIN_TOKEN}", "Content-Type": "application/json"}
_GROUP = "/apis/admissionregistration.k8s.io/v1"
# Every rule also covers ConfigMaps. A dry run with this one shows when the server has taken a rule up, or dropped it.
_CANARY = {"metadata": {"name": "canary"}}
_CANARIES = "/api/v1/namespaces/default/configmaps?dryRun=All"


def _rules(operation: str, resource: str) -> list[Object]:
    pairs = ((operation, resource), ("CREATE", "configmaps"))
    return [{"apiGroups": [""], "apiVersions": ["v1"], "operations": [verb], "resources": [it]} for verb, it in pairs]


@contextmanager
def _in_force(server: ApiServer, objects: dict[str, Object]) -> Iterator[None]:
    def admits() -> bool:
        return server.exchange("POST", _CANARIES, HEADERS, json.dumps(_CANARY).encode())[0] < 300

    for kind, item in objects.items():
        server.add(f"{_GROUP}/{kind}", {"metadata": {"name": NAME}, **item})
    try:
        until("the rule to be in force", lambda: not admits())
        yield
    finally:
        for kind in objects:
            server.remove(f"{_GROUP}/{kind}/{NAME}")
        until("the rule to be dropped", admits)


@contextmanager
def webhook_at(server: ApiServer, url: str, operation: str, resource: str, seconds: int = 10) -> Iterator[None]:
    """One that fails closed."""
    hook = {
        "name": NAME,
        "clientConfig": {"url": url, "caBundle": base64.b64encode(server.pki.ca_cert.read_bytes()).decode()},
        "rules": _rules(operation, resource),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": seconds,
    }
    with _in_force(server, {"validatingwebhookconfigurations": {"webhooks": [hook]}}):
        yield


@contextmanager
def webhook(
    server: ApiServer, operation: str, resource: str, judge: Callable[[Object], Object | None], seconds: int = 10
) -> Iterator[None]:
    """`judge` gets each request, and returns the status of its denial, or None to allow it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            status = {"message": "canary"} if request["name"] == "canary" else judge(request)
            response = {"uid": request["uid"], "allowed": status is None, "status": status}
            body = json.dumps({**review, "response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.pki.server_cert, server.pki.server_key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with webhook_at(server, f"https://127.0.0.1:{listener.server_port}", operation, resource, seconds):
                yield
        finally:
            listener.shutdown()


@contextmanager
def policy(server: ApiServer, operation: str, resource: str, message: str) -> Iterator[None]:
    """A ValidatingAdmissionPolicy that denies every such request."""
    spec = {
        "matchConstraints": {"resourceRules": _rules(operation, resource)},
        "validations": [{"expression": "false", "message": message}],
    }
    binding = {"policyName": NAME, "validationActions": ["Deny"]}
    objects = {"validatingadmissionpolicies": {"spec": spec}, "validatingadmissionpolicybindings": {"spec": binding}}
    with _in_force(server, objects):
        yield
