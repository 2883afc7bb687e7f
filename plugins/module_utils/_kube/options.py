"""From a module's connection options to an Api."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from .._errors import Refusal
from .._host import layout
from .._redaction import require_path
from . import local
from .api import Api
from .kubectl import Kubectl, find_kubectl
from .library import Library
from .transport import Connection

_MOST_MEBIBYTES = 64


def _option(name: str, kind: str, alias: str = "", **more: Any) -> dict[str, Any]:
    aliases = [alias] if alias else []
    variables = [f"K8S_AUTH_{spelling.upper()}" for spelling in (name, *aliases)]
    return {name: {"type": kind, "aliases": aliases, "fallback": (env_fallback, variables), **more}}


ARGUMENT_SPEC = {
    **_option("kubeconfig", "path"),
    **_option("context", "str"),
    **_option("host", "str"),
    **_option("api_key", "str", no_log=True),
    **_option("ca_cert", "path", "ssl_ca_cert"),
    **_option("client_cert", "path", "cert_file"),
    **_option("client_key", "path", "key_file", no_log=False),
    **_option("validate_certs", "bool", "verify_ssl"),
    "transport": {"type": "str", "choices": ["auto", "kubectl", "kubernetes"], "default": "auto"},
}


def connect(options: Mapping[str, Any]) -> Api:
    connection = connection_from(options)
    transport = options["transport"]
    if transport == "auto":
        transport = "kubectl" if find_kubectl() else "kubernetes"
        if transport == "kubernetes" and find_spec("kubernetes") is None:
            if local.has_server() and connection == _as_admin(Connection()):  # The snap has no kubectl in the PATH.
                return local.connect_local()
            raise Refusal("This host has neither kubectl nor the Python library kubernetes. Install one of them.")
    return Api(Kubectl(connection) if transport == "kubectl" else Library(connection))


def connection_from(options: Mapping[str, Any]) -> Connection:
    _check(options)
    given = Connection(
        context=options["context"] or None,
        host=options["host"] or None,
        api_key=(options["api_key"] or "").strip() or None,
        ca_cert=options["ca_cert"] or None,
        client_cert=options["client_cert"] or None,
        client_key=options["client_key"] or None,
        validate_certs=options["validate_certs"],
    )
    if options["kubeconfig"]:
        return replace(given, kubeconfigs=(options["kubeconfig"],))
    if not given.context:
        if given.host and given.has_credentials:
            return given
        if os.path.exists(layout.ADMIN_CONF):
            return _as_admin(given)
    return replace(given, kubeconfigs=_usual_kubeconfigs())


def _as_admin(given: Connection) -> Connection:
    if not os.access(layout.ADMIN_CONF, os.R_OK):
        raise Refusal(f"{layout.ADMIN_CONF} cannot be read. Use become, or give kubeconfig.")
    admin = replace(given, kubeconfigs=(str(layout.ADMIN_CONF),))
    if given.host or not local.has_server():
        return admin
    return replace(admin, host=local.local_server(), use_proxy=False)


def _usual_kubeconfigs() -> tuple[str, ...]:
    paths = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    found = tuple(path for path in paths.split(os.pathsep) if os.path.isfile(path))
    if not found:
        raise Refusal(f"There is no kubeconfig at {paths}. Run on a control plane, or give kubeconfig or host.")
    return found


def _check(options: Mapping[str, Any]) -> None:
    for name in ("kubeconfig", "ca_cert", "client_cert", "client_key"):
        path = options[name]
        if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
            require_path(name, path)
            raise Refusal(
                f"{name} must be the path of a readable file on the host that runs the module, and {path} is not."
            )
        if path and os.path.getsize(path) > _MOST_MEBIBYTES * 2**20:
            raise Refusal(f"{name} ({path}) is larger than the limit of {_MOST_MEBIBYTES} MiB.")
    if os.pathsep in (options["kubeconfig"] or ""):
        raise Refusal(f"kubeconfig must be one path, with no {os.pathsep!r} in it.")
    if bool(options["client_cert"]) != bool(options["client_key"]):
        raise Refusal("client_cert and client_key must be given together.")
    if options["host"] and not re.fullmatch(r"https://[^\s/@?#]+(/[^\s?#]*)?", options["host"]):
        raise Refusal("host must be a URL such as https://192.0.2.10:6443, with no user or password in it.")
    if not re.fullmatch(r"[!-~]*", (options["api_key"] or "").strip()):
        raise Refusal("api_key must be the token alone: one word, without 'Bearer'.")
