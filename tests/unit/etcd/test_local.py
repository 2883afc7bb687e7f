from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import local
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.local import LocalEtcd, find_local_etcd
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr(local, "KUBEADM_FOLDER", tmp_path)
    monkeypatch.setattr(local, "KUBESPRAY_FILE", tmp_path / "etcd.env")
    monkeypatch.setattr(local.layout, "ARGUMENT_FILES", tmp_path)
    (tmp_path / "manifests").mkdir()
    return tmp_path


def write_manifest(folder: Path, *lines: str, name: str = "etcd") -> None:
    command = "".join(f"    {line}\n" for line in (f"- {name}", *lines))
    (folder / "manifests" / f"{name}.yaml").write_text(f"spec:\n  containers:\n  - command:\n{command}")


def certificates_in(pki: Path | str) -> Certificates:
    return Certificates(f"{pki}/ca.crt", f"{pki}/healthcheck-client.crt", f"{pki}/healthcheck-client.key")


def test_ports_and_folders_come_from_the_manifest(folder: Path) -> None:
    write_manifest(
        folder,
        "- --cert-file=/srv/pki/etcd/server.crt",
        "- --initial-cluster=cp1=https://[2001:db8::1]:2380,cp2=https://192.0.2.2:2380",
        "- '--listen-client-urls=https://192.0.2.2:3379,https://127.0.0.1:3379'",
        "# - --listen-client-urls=https://127.0.0.1:9",
        "- --name=cp2",
        "- --peer-trusted-ca-file=/elsewhere/ca.crt",
        "- --trusted-ca-file=/srv/pki/etcd/ca.crt",
    )

    guesses = ("https://[2001:db8::1]:3379",)
    assert find_local_etcd() == LocalEtcd("https://127.0.0.1:3379", guesses, certificates_in("/srv/pki/etcd"))


@pytest.mark.parametrize(
    ("listens", "endpoint"),
    [("0.0.0.0", "127.0.0.1"), ("[::]", "[::1]"), ("[::1]", "[::1]"), ("192.0.2.2", "192.0.2.2")],
)
def test_the_endpoint_is_an_address_that_etcd_listens_on(folder: Path, listens: str, endpoint: str) -> None:
    write_manifest(folder, f"- --listen-client-urls=https://{listens}:2379")
    assert find_local_etcd().endpoint == f"https://{endpoint}:2379"


def test_certificates_with_no_manifest_mean_kubeadms_defaults(folder: Path) -> None:
    pki = folder / "pki" / "etcd"
    pki.mkdir(parents=True)
    (pki / "healthcheck-client.crt").touch()
    assert find_local_etcd() == LocalEtcd("https://127.0.0.1:2379", (), certificates_in(pki))


def test_the_snap_has_no_certificate_but_the_servers(folder: Path) -> None:
    flags = {"listen-client-urls": "https://192.0.2.2:2379,https://127.0.0.1:2379", "peer-cert-file": "/p/peer.crt"}
    flags |= {"trusted-ca-file": "/p/ca.crt", "cert-file": "/p/server.crt", "key-file": "/p/server.key"}
    (folder / "etcd").write_text("".join(f'--{name}="{value}"\n' for name, value in flags.items()))
    certificates = Certificates("/p/ca.crt", "/p/server.crt", "/p/server.key")
    assert find_local_etcd() == LocalEtcd("https://127.0.0.1:2379", (), certificates)


@pytest.mark.parametrize("pair", ["admin", "member"])
def test_kubespray_names_this_hosts_certificates_in_its_file(folder: Path, pair: str) -> None:
    member = """\
ETCD_NAME=etcd2
ETCD_LISTEN_CLIENT_URLS=https://192.0.2.2:2379,https://127.0.0.1:2379
ETCD_INITIAL_CLUSTER=etcd1=https://192.0.2.1:2380,etcd2=https://192.0.2.2:2380
ETCD_TRUSTED_CA_FILE=/ssl/ca.pem
ETCD_CERT_FILE=/ssl/member-cp2.pem
ETCD_KEY_FILE=/ssl/member-cp2-key.pem
"""
    admin = "ETCDCTL_CACERT=/ssl/ca.pem\nETCDCTL_KEY=/ssl/admin-cp2-key.pem\nETCDCTL_CERT=/ssl/admin-cp2.pem\n"
    (folder / "etcd.env").write_text(member + admin * (pair == "admin"))
    certificates = Certificates("/ssl/ca.pem", f"/ssl/{pair}-cp2.pem", f"/ssl/{pair}-cp2-key.pem")
    assert find_local_etcd() == LocalEtcd("https://127.0.0.1:2379", ("https://192.0.2.1:2379",), certificates)


def test_an_external_etcd_is_the_one_that_the_api_server_names_unless_one_runs_here(folder: Path) -> None:
    flags = ("servers=https://192.0.2.8:2379,https://etcd9", "cafile=/e/ca", "certfile=/e/crt", "keyfile=/e/key")
    write_manifest(folder, *(f"- --etcd-{flag}" for flag in flags), name="kube-apiserver")
    certificates = Certificates("/e/ca", "/e/crt", "/e/key")
    assert find_local_etcd() == LocalEtcd("https://192.0.2.8:2379", ("https://etcd9:2379",), certificates)

    write_manifest(folder, "- --name=cp2")
    assert find_local_etcd().endpoint == "https://127.0.0.1:2379"


def test_another_host_is_told_which_options_to_set() -> None:
    with pytest.raises(Failure, match=r"no etcd of kubeadm, k8s-snap or kubespray.*set endpoints, ca_cert"):
        find_local_etcd()
