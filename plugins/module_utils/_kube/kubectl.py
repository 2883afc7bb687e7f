"""The transport for a stock host: kubectl's raw verbs, which need no discovery and so write no cache."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import SplitResult, urlsplit

from .._errors import Failure, Pending
from .transport import Connection, Rejection, timeout_for

_VERBS = {"GET": "get", "POST": "create", "PUT": "replace", "DELETE": "delete"}
_USER = "cleanjoin-options"
# Some releases leave a "%s" before it.
_LOGGED_STATUS = re.compile(r"server response object: \S*\[(\{$.*?^\})\]", re.DOTALL | re.MULTILINE)


def find_kubectl() -> str | None:
    # On some distributions sudo drops /usr/local/bin from the PATH.
    return shutil.which("kubectl") or shutil.which("kubectl", path="/usr/local/bin")


class Kubectl:
    def __init__(self, connection: Connection) -> None:
        program = find_kubectl()
        if program is None:
            raise Failure("kubectl is not in the PATH of this host.")
        self._program = program
        self._connection = connection

    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        # A gateway such as Rancher picks the cluster by the path of the server's URL. With --raw, some releases of
        # kubectl keep that path and others drop it, so it goes into the request and not into the server.
        server, tls_name = self._server
        prefix = server.path.rstrip("/")
        arguments = [_VERBS[method], f"--raw={prefix}{path}"]
        if prefix or self._connection.host:
            arguments += [f"--server={server.scheme}://{server.netloc}", f"--tls-server-name={tls_name}"]
        if body is not None:
            arguments += ["--filename=-", "--v=4"]  # At this level it logs a rejection whole, and no request.
        done = self._run(arguments, body or b"", timeout_for(method, self._connection.timeout))
        if done.returncode:
            raise read_error(done.stderr.decode(errors="replace"))
        return done.stdout

    @cached_property
    def _server(self) -> tuple[SplitResult, str]:
        """Its URL, and the name in its certificate if that is another."""
        connection = self._connection
        if connection.validate_certs and not connection.ca_cert and self._cluster.get("insecure-skip-tls-verify"):
            raise Failure("validate_certs is true, but the kubeconfig turns verification off. Give ca_cert.")
        if connection.host:
            return urlsplit(connection.host), ""
        url = self._cluster.get("server")
        if not url:
            raise Failure("The kubeconfig names no server.")
        return urlsplit(url if "://" in url else f"https://{url}"), self._cluster.get("tls-server-name", "")

    @cached_property
    def _cluster(self) -> dict[str, Any]:
        """What the kubeconfig says of the cluster."""
        if not self._connection.kubeconfigs:
            return {}
        done = self._run(["config", "view", "--minify", "--output=json"], b"", self._connection.timeout)
        if done.returncode:
            raise Failure(f"kubectl cannot use the kubeconfig: {done.stderr.decode(errors='replace').strip()}")
        return dict((json.loads(done.stdout).get("clusters") or [{}])[0].get("cluster", {}))

    def _run(self, arguments: list[str], stdin: bytes, timeout: float) -> subprocess.CompletedProcess[bytes]:
        connection = self._connection
        if not connection.has_credentials:
            return self._execute(arguments, stdin, timeout, connection.kubeconfigs)
        # A token must not be an argument. This file has no name, so not even SIGKILL leaves it behind.
        with tempfile.TemporaryFile() as file:
            file.write(_user_config(connection))
            file.flush()
            kubeconfigs = (f"/dev/fd/{file.fileno()}", *connection.kubeconfigs)
            return self._execute([*arguments, f"--user={_USER}"], stdin, timeout, kubeconfigs, (file.fileno(),))

    def _execute(
        self,
        arguments: list[str],
        stdin: bytes,
        timeout: float,
        kubeconfigs: tuple[str, ...],
        files: tuple[int, ...] = (),
    ) -> subprocess.CompletedProcess[bytes]:
        connection = self._connection
        environment = {
            name: value
            for name, value in os.environ.items()
            if connection.use_proxy or not name.lower().endswith("_proxy")
        }
        # A kuberc file could add flags of its own to our commands.
        environment.update(KUBECONFIG=os.pathsep.join(kubeconfigs), KUBERC="off")
        try:
            return subprocess.run(
                [self._program, *arguments, *_flags(connection, timeout)],
                input=stdin,
                capture_output=True,
                env=environment,
                pass_fds=files,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Pending(f"The API server did not answer within {timeout:g} s.") from None
        except OSError as error:
            raise Failure(f"Cannot run {self._program}: {error.strerror}.") from error


def read_error(stderr: str) -> Exception:
    """Recover the server's answer from what kubectl printed, if there was one."""
    if logged := _LOGGED_STATUS.search(stderr):  # Its last line lacks the code.
        with suppress(ValueError, KeyError):
            status = json.loads(logged[1])
            return Rejection.of(status["code"], json.dumps({**status, "kind": "Status"}).encode())
    text = re.sub(r"(?m)^(Warning: |[IWE]\d{4} \d\d:).*\n", "", _LOGGED_STATUS.sub("", stderr)).strip()
    if answer := re.match(r"Error from server(?: \((\w+)\))?: (.*)", text, re.DOTALL):
        return Rejection(answer[1] or "", answer[2])
    if re.match(r"The .* is invalid", text):
        return Rejection("Invalid", text)
    if text.startswith("error: You must be logged in"):
        return Rejection.of(401, b"")
    if "x509: " in text:
        return Failure(f"The API server's certificate cannot be verified: {text}")
    if re.match(r"error: (error loading config file|tls: |unable to (load root|read) )|Error in configuration", text):
        return Failure(f"kubectl cannot use the kubeconfig or the certificates: {text}")
    return Pending(f"The API server did not answer: {text or 'kubectl ended without a word'}")


def _flags(connection: Connection, timeout: float) -> list[str]:
    flags = {
        "context": connection.context,
        # Should we be killed, kubectl still ends.
        "request-timeout": f"{timeout:g}s",
    }
    if connection.validate_certs is False:
        flags["insecure-skip-tls-verify"] = "true"
    else:
        flags["certificate-authority"] = connection.ca_cert
    return [f"--{name}={value}" for name, value in flags.items() if value]


def _user_config(connection: Connection) -> bytes:
    user = {
        "token": connection.api_key,
        "client-certificate": connection.client_cert and os.path.abspath(connection.client_cert),
        "client-key": connection.client_key and os.path.abspath(connection.client_key),
    }
    return json.dumps({"apiVersion": "v1", "kind": "Config", "users": [{"name": _USER, "user": user}]}).encode()
