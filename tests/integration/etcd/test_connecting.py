from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import local
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.connection import connect_local

from tests.support.etcd import VERSIONS, Etcd
from tests.support.etcd_pki import Pki
from tests.support.etcd_user import User

# For tests that choose their own transport.
each_version = pytest.mark.parametrize("pairing", [(version, "auto") for version in VERSIONS], ids="-".join)


@each_version
def test_auto_falls_back_to_grpc_and_a_stock_host_is_told_what_it_lacks(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1, "--enable-grpc-gateway=false")
    cp2 = etcd.new_server()
    stock_host = User(etcd, "gateway")

    assert "no usable JSON gateway" in stock_host.fails("etcd_member_info")
    assert "needs the library etcd3" in stock_host.fails("etcd_member_info", transport="auto")
    assert "needs the library etcd3" in stock_host.fails("etcd_member_info", transport="etcd3")

    user.changes("etcd_member", peer_urls=[cp2.peer_url])
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}


@each_version
def test_auto_uses_the_client_certificate_when_authentication_is_on(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    etcd.ctl("user", "add", "root", "--no-password")
    etcd.ctl("user", "grant-role", "root", "root")
    etcd.ctl("auth", "enable")
    cp2 = etcd.new_server()

    etcd.start(cp2, user.changes("etcd_member", name="cp2", peer_urls=[cp2.peer_url])["initial_cluster"])
    user.changes("learner_promote", name="cp2")

    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}


def test_tls_is_verified_and_the_environment_has_no_say(etcd: Etcd, user: User, tmp_path: Path) -> None:
    etcd.bootstrap(1)
    other = Pki(tmp_path)
    dead_proxy = etcd.reserve_url().replace("https", "http")
    proxies = dict.fromkeys(("https_proxy", "HTTPS_PROXY", "http_proxy", "grpc_proxy"), dead_proxy)
    bundles = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")
    env = {**proxies, "no_proxy": "", "NO_PROXY": "", **dict.fromkeys(bundles, str(etcd.pki.ca_cert))}

    assert user.keeps("etcd_member_info", env=env)["has_quorum"]
    assert "certificate is not trusted" in user.fails("etcd_member_info", env=env, ca_cert=other.ca_cert)


def test_plain_http_needs_no_certificates(pairing: tuple[str, str], pki: Pki, tmp_path: Path) -> None:
    with Etcd(pairing[0], pki, tmp_path, scheme="http") as etcd:
        etcd.bootstrap(1)
        info = User(etcd, pairing[1]).keeps("etcd_member_info", ca_cert=None, client_cert=None, client_key=None)

    assert info["has_quorum"]


def test_endpoints_of_two_clusters_are_refused(etcd: Etcd, user: User) -> None:
    (ours,), (theirs,) = etcd.bootstrap(1), etcd.bootstrap(1)

    message = user.fails("etcd_member", peer_urls=[etcd.reserve_url()], endpoints=[ours.client_url, theirs.client_url])

    assert "different etcd clusters" in message
    assert len(etcd.members(via=ours)) == len(etcd.members(via=theirs)) == 1


@each_version
def test_a_kubeadm_host_needs_no_options(etcd: Etcd, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (cp1,) = etcd.bootstrap(1)
    (tmp_path / "manifests").mkdir()
    (tmp_path / "manifests" / "etcd.yaml").write_text(f"""
spec:
  containers:
  - command:
    - etcd
    - --cert-file={etcd.pki.server_cert}
    - --listen-client-urls={cp1.client_url}
    - --trusted-ca-file={etcd.pki.ca_cert}
""")
    monkeypatch.setattr(local, "KUBEADM_FOLDER", tmp_path)

    assert [member.id for member in connect_local().members()] == [etcd.id_of(cp1)]
