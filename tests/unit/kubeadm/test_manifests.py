import json

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import layout, manifests

ETCD = """\
metadata:
  name: etcd
spec:
  containers:
  - name: exporter
    command: [exporter, --data-dir=/other]
  - name: etcd
    command:
    - etcd
    # - --data-dir=/commented/out
    - --data-dir=/var/lib/etcd
    args: ["--trusted-ca-file", "/pki/ca.crt"]
    env:
    - {name: ETCD_CERT_FILE, value: /pki/own/server.crt}
    volumeMounts:
    - {name: data, mountPath: /var/lib/etcd/}
    - {name: keys, mountPath: /pki}
    - {name: data, mountPath: /pki/own, subPath: keys}
  volumes:
  - name: data
    hostPath:
      type: DirectoryOrCreate
      path: "/var/lib/etcd-restored"  # was /var/lib/etcd
  - hostPath: {path: /srv/pki}
    name: keys
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MANIFESTS", tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [ETCD, "\ufeff" + ETCD.replace("\n", "\r\n"), json.dumps(yaml.safe_load(ETCD))],
    ids=["yaml", "crlf", "json"],
)
def test_every_path_is_read_through_the_volumes(folder, text):
    (folder / "etcd.yaml").write_bytes(text.encode())
    assert Kubeadm().etcd_data() == "/var/lib/etcd-restored"
    assert Kubeadm().flag("etcd", "trusted-ca-file") == "/srv/pki/ca.crt"
    assert Kubeadm().flag("etcd", "cert-file") == "/var/lib/etcd-restored/keys/server.crt"


def test_a_copy_is_known_by_its_pod_and_not_by_its_name(folder):
    for name in ("etcd.yaml", "etcd.yaml.bak", "old", ".etcd.yaml.swp", "saved/etcd.yaml"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(ETCD)
    (folder / "etcd-backup.yaml").write_text(ETCD.replace("name: etcd", "name: etcd-backup"))
    (folder / "notes.txt").write_bytes(b"\xff: [")

    assert manifests.copies() == [folder / "etcd.yaml.bak", folder / "old"]
    assert manifests.copies(layout.API_COMPONENTS) == []


def test_a_broken_manifest_is_named_and_keeps_nothing_else_from_being_read(folder):
    (folder / "etcd.yaml").write_text(ETCD.replace("    - etcd\n", "   - etcd\n"))
    assert manifests.faults() == [(f"{folder}/etcd.yaml is broken: line 9 is not YAML.", "correct it")]
    assert Kubeadm().etcd_data() == layout.ETCD_DATA


@pytest.mark.parametrize(
    "text",
    ["spec: {containers: [{image: null, env: [{name: null}]}]}", r'a: "\UFFFFFFFF"', "[" * 5000, "- a", "spec: 1"],
)
def test_no_stray_file_keeps_a_host_from_being_read(folder, text):
    (folder / "stray").write_text(text)
    assert [(it.image, it.flags) for it in manifests.every().values()] == [("", {})]
