"""Each fault of TLS is named at once, and nothing else is blamed."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import peers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.connection import connect
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates

from tests.support.etcd import VERSIONS, Etcd
from tests.support.etcd_pki import Pki
from tests.support.etcd_user import User

PAST = (datetime(2020, 1, 2, tzinfo=UTC), datetime(2021, 1, 2, 3, 4, tzinfo=UTC))
FUTURE = (datetime(2120, 1, 2, 3, 4, tzinfo=UTC), datetime(2121, 1, 2, tzinfo=UTC))
EXPIRED, EARLY = "expired on 2021-01-02 03:04 UTC", "is not valid until 2120-01-02 03:04 UTC"


@pytest.fixture
def pki(tmp_path_factory: pytest.TempPathFactory) -> Pki:
    """One of its own for each test, which spoils it."""
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def namesake(pki: Pki, tmp_path: Path) -> Pki:
    """Another CA with the same name, as that of any other kubeadm cluster is."""
    (tmp_path / pki.folder.name).mkdir()
    return Pki(tmp_path / pki.folder.name)


def require_named(user: User, cause: str, *, innocent: str, **options: Any) -> None:
    # On a stock host, auto is the gateway and then a search for the library.
    transport = "auto" if user.transport == "gateway" else user.transport
    message = user.fails("etcd_member_info", transport=transport, wait_timeout=5, **options)
    assert message.startswith("No etcd endpoint can be used"), message  # and not "Gave up"
    assert cause in message
    assert innocent not in message


def test_a_wrong_or_expired_ca(etcd: Etcd, user: User, namesake: Pki, tmp_path: Path) -> None:
    etcd.bootstrap(1)
    for other in (Pki(tmp_path).ca_cert, namesake.ca_cert):
        require_named(user, f"was not issued by ca_cert {other}", innocent="client_cert", ca_cert=other)

    etcd.pki.issue_ca(PAST)
    require_named(user, f"ca_cert {etcd.pki.ca_cert} {EXPIRED}", innocent="client_cert")


def test_a_server_certificate_that_lacks_the_name_or_is_out_of_date(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    by_name = [cp1.client_url.replace("127.0.0.1", "localhost")]
    require_named(user, "is not for localhost, but for 127.0.0.1, ", innocent="_cert", endpoints=by_name)

    for dates, cause in ((PAST, EXPIRED), (FUTURE, EARLY)):
        etcd.pki.issue_server(dates)
        require_named(user, f"its certificate {cause}", innocent="_cert")


def test_a_client_certificate_that_is_missing_wrong_or_out_of_date(
    etcd: Etcd, user: User, namesake: Pki, tmp_path: Path
) -> None:
    etcd.bootstrap(1)
    require_named(user, "it wants a client certificate", innocent="ca_cert", client_cert=None, client_key=None)

    for other in (Pki(tmp_path), namesake):
        stranger = {"client_cert": other.client_cert, "client_key": other.client_key}
        require_named(user, f"it refuses client_cert {other.client_cert}", innocent="ca_cert", **stranger)

    for dates, cause in ((PAST, EXPIRED), (FUTURE, EARLY)):
        etcd.pki.issue_client(dates)
        require_named(user, f"client_cert {etcd.pki.client_cert} {cause}", innocent="ca_cert")


def test_no_voter_that_is_down_is_waited_for_with_an_expired_client_certificate(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    etcd.pki.issue_client(PAST)

    require_named(user, EXPIRED, innocent="ca_cert", endpoints=[etcd.reserve_url(), cp1.client_url])


@pytest.mark.parametrize(("served", "asked"), [("http", "https"), ("https", "http")])
def test_the_wrong_scheme(pairing: tuple[str, str], pki: Pki, tmp_path: Path, served: str, asked: str) -> None:
    with Etcd(pairing[0], pki, tmp_path, scheme=served) as etcd:
        (cp1,) = etcd.bootstrap(1)
        wrong = [cp1.client_url.replace(served, asked)]

        require_named(User(etcd, pairing[1]), f"use {cp1.client_url}", innocent="_cert", endpoints=wrong)


@pytest.mark.parametrize("pairing", [(version, "gateway") for version in VERSIONS], ids="-".join)
def test_a_server_certificate_with_which_the_gateway_cannot_call_its_own_etcd(etcd: Etcd, user: User) -> None:
    etcd.pki.issue_server(is_client=False)
    etcd.bootstrap(1)

    assert "server certificate must also be one for clients" in user.fails("etcd_member_info", wait_timeout=0)
    assert User(etcd, "etcd3").keeps("etcd_member_info", transport="auto", wait_timeout=0)["has_quorum"]


def test_a_lost_reply_is_no_fault_of_a_certificate(etcd: Etcd, user: User) -> None:
    cp1 = etcd.new_server()
    relay = etcd.relay_to(cp1)
    etcd.found([cp1])
    relay.loses = "status"

    with pytest.raises(Pending, match="closed with no reply") as raised:
        user.cluster().members()

    assert "cert" not in str(raised.value)


def test_files_that_were_found_on_the_host_are_not_called_by_an_option(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    found = Certificates(str(etcd.pki.ca_cert), *map(str, etcd.pki.issue_client(PAST)))

    with pytest.raises(Failure, match=f"{cp1.client_url}: {etcd.pki.client_cert} {EXPIRED}"):
        connect([cp1.client_url], found, user.transport).members()


@pytest.mark.parametrize("pairing", [(version, "gateway") for version in VERSIONS], ids="-".join)
def test_an_expired_peer_certificate(etcd: Etcd) -> None:
    (cp1,) = etcd.bootstrap(1)
    etcd.pki.issue_server(PAST)

    with pytest.raises(Failure, match=f"{cp1.peer_url}: its certificate {EXPIRED}"):
        peers.known_members(cp1.flag)
