"""The snapshot's stream over plain gRPC. The gateway stands in for it in silence, so each test tells the two apart."""

import hashlib
from datetime import UTC, datetime

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import client, snapshots, streaming
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.rpc import STATUS, TlsFailed
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.transports import Transports
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import grpc
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline

from tests.integration.etcd.test_snapshot import AUTO, MB, OnAStockHost, behind_a_cable, fill
from tests.support.etcd import Etcd
from tests.support.etcd_pki import Pki
from tests.support.etcd_relay import Relay
from tests.support.etcd_user import User

SILENCE = 15
PAST = (datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC))

pytestmark = pytest.mark.parametrize("pairing", AUTO)


@pytest.fixture
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


def certificates(pki, own=None):
    return Certificates(str(pki.ca_cert), str((own or pki).client_cert), str((own or pki).client_key))


def greeted(pki, url):
    transports = Transports("auto", certificates(pki))
    transports.call(url, STATUS, {}, SILENCE)
    return transports


def is_whole(blocks):
    content = b"".join(blocks)
    return hashlib.sha256(content[:-32]).digest() == content[-32:]


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_auto_takes_it_without_base64_and_the_gateway_is_still_the_gateway(pairing, pki, tmp_path, scheme):
    with Etcd(pairing[0], pki, tmp_path, scheme) as etcd:
        server = etcd.new_server()
        cable = behind_a_cable(etcd, server)
        etcd.found([server])
        fill(etcd, 2 * grpc._WINDOW // MB)  # So that it must be widened more than once.

        def bytes_for_each(transport):
            cable.carried, user = 0, OnAStockHost(etcd, "gateway")
            saved = user.changes("etcd_snapshot", dest=tmp_path / transport, transport=transport, wait_timeout=0)
            return cable.carried / saved["size"]

        assert bytes_for_each("auto") < 1.1
        assert bytes_for_each("gateway") > 1.3


def test_it_reaches_an_ipv6_address(etcd, pki):
    [server] = etcd.found([etcd.new_server(host="::1")])

    assert is_whole(streaming.snapshot(server.client_url, certificates(pki), SILENCE))


def test_a_cut_is_named_and_no_other_stream_is_added_to_it(etcd, pki):
    [server] = etcd.bootstrap(1)
    fill(etcd, grpc._WINDOW // MB + 1)  # So that etcd cannot have sent it all.
    blocks = greeted(pki, server.client_url).snapshot(server.client_url, SILENCE)
    next(blocks)
    server.kill()

    with pytest.raises(Pending, match="the snapshot broke off"):
        list(blocks)


def test_a_stall_is_named_and_the_quorum_is_not_blamed(etcd, pki, tmp_path, monkeypatch):
    server = etcd.new_server()
    cable = behind_a_cable(etcd, server)
    etcd.found([server])
    fill(etcd, 2)
    cable.stalls_after = MB
    monkeypatch.setattr(client, "SNAPSHOT_SILENCE", 2)
    cause = rf"waiting for a snapshot: cp1 at {server.advertised_url}: timed out\.$"

    with (tmp_path / "etcd.db").open("w+b") as file, pytest.raises(Failure, match=cause):
        snapshots.take(User(etcd, "auto").cluster(), file, Deadline(0))


def test_none_comes_if_either_side_refuses_the_certificate(etcd, pki, tmp_path):
    [server] = etcd.bootstrap(1)
    url, stranger = server.client_url, Pki(tmp_path)
    transports = greeted(pki, url)

    assert is_whole(streaming.snapshot(url, certificates(pki), SILENCE))
    assert not any(streaming.snapshot(url, certificates(pki, own=stranger), SILENCE))
    assert not any(streaming.snapshot(url, certificates(stranger, own=pki), SILENCE))
    assert not any(streaming.snapshot(url.replace("127.0.0.1", "localhost"), certificates(pki), SILENCE))
    pki.issue_server(PAST)
    with pytest.raises(TlsFailed, match=r"its certificate is not trusted \(certificate has expired\)"):
        next(transports.snapshot(url, SILENCE))


def test_what_etcd_has_against_it_is_named(etcd, pki):
    [server] = etcd.bootstrap(1)
    guest = Transports("auto", Certificates(str(pki.ca_cert), str(pki.server_cert), str(pki.server_key)))
    for name in ("root", "server"):
        etcd.ctl("user", "add", name, "--no-password")
    etcd.ctl("user", "grant-role", "root", "root")
    etcd.ctl("auth", "enable")
    guest.call(server.client_url, STATUS, {}, SILENCE)

    with pytest.raises(Failure, match="permission denied"):
        list(guest.snapshot(server.client_url, SILENCE))


def test_a_proxy_without_http2_leaves_it_to_the_gateway(etcd, pki):
    class OnlyHttp1(Relay):
        def _context(self, side, protocol):
            return super()._context(side, "http/1.1")

    [server], url = etcd.bootstrap(1), etcd.reserve_url()
    etcd.enter_context(OnlyHttp1(url, server.client_url, pki))

    assert not any(streaming.snapshot(url, certificates(pki), SILENCE))
    assert is_whole(greeted(pki, url).snapshot(url, SILENCE))
