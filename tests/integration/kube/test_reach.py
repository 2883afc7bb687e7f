"""Preflight's call to the endpoint, and its question to a proxy."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight import reach

from tests.support.etcd_pki import Pki

pytestmark = pytest.mark.xdist_group("kube")


def authority(pki):
    return base64.b64encode(pki.ca_cert.read_bytes()).decode()


def test_the_endpoint_must_be_this_clusters_api_server(server, tmp_path, monkeypatch):
    assert [*reach.of_endpoint(server.url, authority(server.pki))] == []

    monkeypatch.setattr(reach, "PATIENCE", 0)
    [problem] = reach.of_endpoint(server.url, authority(Pki(tmp_path)))
    assert "something other than the cluster's API server" in problem


def test_a_balancer_that_still_lists_dead_back_ends_is_called_again(server, monkeypatch):
    connect, refusals = reach.socket.create_connection, [ConnectionRefusedError()] * 3

    def balanced(*arguments):
        if refusals:
            raise refusals.pop()
        return connect(*arguments)

    monkeypatch.setattr(reach.socket, "create_connection", balanced)
    assert [*reach.of_endpoint(server.url, authority(server.pki))] == refusals == []


def test_a_proxy_is_asked_whether_it_would_connect():
    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            login = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
            self.send_response(
                200 if (self.path, self.headers["Proxy-Authorization"]) == ("[::1]:6443", login) else 403
            )
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{proxy.server_port}"
        assert reach.is_relayed(f"http://me:p%40ss@{address}", "[::1]:6443")
        assert not reach.is_relayed(address, "[::1]:6443")
        proxy.shutdown()
