"""Bad options. No etcd runs here."""

import os
import socket
from collections.abc import Iterator
from typing import Any

import pytest

from tests.support.etcd_pki import Pki
from tests.support.modules import run_module
from tests.support.programs import oldest_python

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
