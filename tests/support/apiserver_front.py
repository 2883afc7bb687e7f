"""An HTTPS front for the API server, at which a test sees each request and can meddle with it."""

from __future__ import annotations

import json
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.apiserver import ApiServer

Answer = tuple[int, str, bytes]
# Gets a function that passes the request on. Returns the answer to give, or None to hang up.
Meddler = Callable[[Callable[[], Answer]], Answer | None]


def status(code: int, reason: str, message: str) -> Answer:
    body = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": reason, "message": message}
    return code, "application/json", json.dumps({**body, "code": code}).encode()


@dataclass
class _Rule:
    method: str
    part: str
    meddler: Meddler
    skip: int
    times: float


class Front:
    def __init__(self, server: ApiServer) -> None:
        self.server = server
        self.url = ""
        self.prefix = ""  # As with a gateway to several clusters, nothing outside it reaches this one.
        self.requests: list[tuple[str, str]] = []
        self.closing = threading.Event()
        self._rules: list[_Rule] = []

    def on(self, method: str, part: str, meddler: Meddler, *, skip: int = 0, times: float = 1) -> None:
        """Hand over the requests that have `part` in their target, after the first `skip` of them."""
        self._rules.append(_Rule(method, part, meddler, skip, times))

    def before(self, method: str, part: str, action: Callable[[], object], *, skip: int = 0) -> None:
        def act_then_pass(forward: Callable[[], Answer]) -> Answer:
            action()
            return forward()

        self.on(method, part, act_then_pass, skip=skip)

    def drop_reply(self, method: str, part: str) -> None:
        def pass_then_hang_up(forward: Callable[[], Answer]) -> None:
            forward()

        self.on(method, part, pass_then_hang_up)

    def targets(self, method: str) -> list[str]:
        return [target.partition("?")[0] for seen, target in self.requests if seen == method]

    def answer(self, method: str, target: str, headers: dict[str, str], body: bytes) -> Answer | None:
        self.requests.append((method, target))
        if not target.startswith(self.prefix):
            return 404, "text/plain", b"no such cluster"

        def forward() -> Answer:
            return self.server.exchange(method, target.removeprefix(self.prefix), headers, body)

        for rule in self._rules:
            if rule.method == method and rule.part in target and rule.times:
                rule.skip -= 1
                if rule.skip < 0:
                    rule.times -= 1
                    return rule.meddler(forward)
        return forward()


@contextmanager
def front_of(server: ApiServer) -> Iterator[Front]:
    front = Front(server)

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def relay(self) -> None:
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers}
            answer = front.answer(self.command, self.path, headers, self.read_body())
            if answer is not None:
                status, content_type, body = answer
                with suppress(OSError):  # The client may have given up.
                    self.send_response(status)
                    self.send_header("Content-Type", content_type)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_DELETE = relay

        def read_body(self) -> bytes:
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
            return body

        def log_message(self, format: str, *args: object) -> None:
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.pki.server_cert, server.pki.server_key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
        front.url = f"https://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield front
        finally:
            front.closing.set()
            listener.shutdown()
