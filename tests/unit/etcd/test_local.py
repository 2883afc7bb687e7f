from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import local
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.local import LocalEtcd, find_local_etcd
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setattr(local, "KUBEADM_FOLDER", tmp_path)
    (tmp_path / "manifests").mkdir()
    return tmp_path


def write_manifest(folder: Path, *lines: str) -> None:
    (folder / "manifests" / "etcd.yaml").write_text("".join(f"    {line}\n" for line in ("- etcd", *lines)))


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


def test_another_host_is_told_which_options_to_set() -> None:
    with pytest.raises(Failure, match=r"not a kubeadm control plane.*set endpoints, ca_cert"):
        find_local_etcd()
