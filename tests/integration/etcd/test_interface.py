"""The options and the documentation. No etcd runs here."""

import importlib
import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import module as shared

from tests.support.etcd_pki import Pki
from tests.support.modules import run_module
from tests.support.programs import collections_path, oldest_python

MODULES = ["etcd_member", "etcd_member_info", "learner_promote"]
PEER = ["https://127.0.0.1:2380"]


@pytest.fixture
def endpoint_that_must_not_be_called() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"https://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        ("etcd_member", {"name": "cp2"}, "missing: peer_urls"),
        ("etcd_member", {"state": "absent"}, "missing: id, peer_urls, name"),
        ("etcd_member", {"state": "absent", "name": ""}, "name is empty"),
        ("etcd_member", {"state": "absent", "id": "10276657743932975437"}, "not a member ID"),
        ("etcd_member", {"peer_urls": []}, "peer_urls is empty"),
        ("etcd_member", {"peer_urls": ["127.0.0.1:2380"]}, "must start with https://"),
        ("etcd_member", {"peer_urls": ["https://0.0.0.0:2380"]}, "an address to listen on"),
        ("etcd_member", {"peer_urls": PEER, "id": "1f"}, "id cannot be used"),
        ("etcd_member", {"peer_urls": PEER, "name": "a,b"}, "cannot stand in --initial-cluster"),
        ("learner_promote", {}, "one of the following is required"),
        ("learner_promote", {"name": "cp2", "wait_timeout": -1}, "wait_timeout cannot be negative"),
        ("etcd_member_info", {"endpoints": []}, "endpoints is empty"),
        ("etcd_member_info", {"ca_cert": "/missing/ca.crt"}, "ca_cert /missing/ca.crt: No such file"),
        ("etcd_member_info", {"client_key": os.devnull}, f"with client_key {os.devnull}"),
    ],
)
def test_bad_input_is_named_before_anything_is_sent(
    module: str, options: dict[str, Any], cause: str, pki: Pki, endpoint_that_must_not_be_called: str
) -> None:
    connection = {
        "endpoints": [endpoint_that_must_not_be_called],
        "ca_cert": pki.ca_cert,
        "client_cert": pki.client_cert,
        "client_key": pki.client_key,
        "wait_timeout": 0,
    }

    result = run_module(module, connection | options, python=oldest_python())

    assert (result["failed"], result["changed"]) == (True, False)
    assert cause in result["msg"]


@pytest.fixture(scope="module")
def docs() -> Any:
    command = [Path(sys.executable).with_name("ansible-doc"), "--json", *(f"cleanjoin.k8s.{name}" for name in MODULES)]
    env = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collections_path())}
    return json.loads(subprocess.run(command, env=env, input="", capture_output=True, text=True, check=True).stdout)


def declared_by(name: str, monkeypatch: pytest.MonkeyPatch) -> dict[str, Any]:
    """What the module passes to AnsibleModule."""

    def intercept(supports_check_mode: bool, **declaration: Any) -> None:
        raise SystemExit(declaration)

    monkeypatch.setattr(shared, "AnsibleModule", intercept)
    with pytest.raises(SystemExit) as intercepted:
        importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.modules.{name}").main()
    return dict(intercepted.value.args[0])


def uses_of(module: str, tasks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for task in tasks:
        yield from uses_of(module, task.get("block", []) + task.get("rescue", []))
        if f"cleanjoin.k8s.{module}" in task:
            yield task[f"cleanjoin.k8s.{module}"] or {}


@pytest.mark.parametrize("name", MODULES)
def test_documented_options_and_examples_fit_the_code(name: str, docs: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    def essence(options: dict[str, Any]) -> dict[str, Any]:
        return {
            key: (spec["type"], spec.get("elements"), spec.get("default"), sorted(spec.get("choices", ())))
            for key, spec in options.items()
        }

    declared = declared_by(name, monkeypatch)
    assert essence(docs[f"cleanjoin.k8s.{name}"]["doc"]["options"]) == essence(declared["argument_spec"])

    examples = [use for doc in docs.values() for use in uses_of(name, yaml.safe_load(doc["examples"]))]
    assert examples
    for example in examples:
        assert ArgumentSpecValidator(**declared).validate(example).error_messages == []
