"""The checks of a host of the snap, whose programs are scripted here."""

import json
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.snap import paths, preflight
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.snap.distribution import Snap
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import listener, programs, services
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight.examination import Caution
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Candidate, Secrets


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = SimpleNamespace(has_k8s=True, k8sd_runs=True, command=["k8s", "status"], documents=[], containerd="none")
    monkeypatch.setattr(preflight.shutil, "which", lambda _: host.has_k8s)
    monkeypatch.setattr(services, "is_running", lambda _: host.k8sd_runs)
    monkeypatch.setattr(programs, "running", lambda: {1: host.command})
    (tmp_path / "another/run/containerd").mkdir(parents=True)
    (tmp_path / "earlier/k8s-containerd/run/containerd").mkdir(parents=True)
    for name, path in list(vars(paths).items()):
        if isinstance(path, Path):
            monkeypatch.setattr(paths, name, tmp_path / path.relative_to("/"))

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)

    def install(version):
        write("snap/k8s/current/bom.json", json.dumps({"components": {"kubernetes": {"version": version}}}))

    def examination(target=None, kind="worker", given=()):
        settings = {kind: {"containerd-base-dir": str(tmp_path / host.containerd), **dict(given)}}
        return Snap().examination(Candidate(kind, "n2", "", Secrets("", "", host.documents, settings)), target)

    host.examination, host.write, host.install = examination, write, install
    return host


def cluster(**changes):
    usual = {
        "own_server": "https://127.0.0.1:6443",
        "peer_urls": ["https://127.0.0.1:2380"],
        "client_urls": ["https://127.0.0.1:2379"],
        "datastore": "etcd",
        "snap_members": [],
        "configuration": {},
    }
    return SimpleNamespace(**{**usual, **changes})


def findings_of(examination):
    return [finding for check in examination._checks() for finding in check()]


@pytest.mark.parametrize(
    ("trait", "value", "words"),
    [
        ("has_k8s", False, "k8s is not installed"),
        ("k8sd_runs", False, "k8sd does not run"),
        ("command", ["/snap/bin/k8s", "join-cluster"], "k8s is running"),
        ("documents", [{}], "cleanjoin_kubeadm_config means nothing"),
        ("containerd", "another", "would refuse to start its containerd"),
    ],
)
def test_each_problem_is_named_alone(host, trait, value, words):
    assert host.examination().of_a_successor(is_blank=True)["problems"] == []
    setattr(host, trait, value)
    [problem] = host.examination().of_a_successor(is_blank=True)["problems"]
    assert words in problem


def test_one_k8sd_that_answers_is_enough(host):
    def findings(*sockets):
        members = [{"address": "127.0.0.1", "port": it.getsockname()[1], "is_pending": False} for it in sockets]
        return [*map(type, host.examination(SimpleNamespace(snap_members=members, peer_urls=[]))._daemons())]

    with socket.create_server(("127.0.0.1", 0)) as answering, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert findings(answering) == []
        assert findings(answering, closed) == [Caution]
        assert findings(closed) == [str]


@pytest.mark.parametrize(("version", "is_refused"), [("v1.32.11", True), ("v1.35.3", True), ("v1.36.0", False)])
def test_up_to_1_35_containerd_is_one_folder_further_down(host, version, is_refused):
    host.install(version)
    host.containerd = "earlier"
    found = findings_of(host.examination())
    assert ["k8s-containerd/run/containerd exists" in it for it in found] == [True] * is_refused


def test_the_folder_of_an_earlier_cluster_counts_unless_another_is_given(host, tmp_path):
    host.write("var/snap/k8s/common/lock/.containerd-base-dir", f"{tmp_path}/earlier/k8s-containerd")
    assert findings_of(host.examination()) == []
    found = findings_of(host.examination(given={"containerd-base-dir": None}))
    assert any(it.startswith(f"{tmp_path}/earlier/k8s-containerd/run/containerd exists") for it in found)


def test_a_relative_base_folder_is_refused(host):
    [problem] = host.examination(given={"containerd-base-dir": "data"}).of_a_successor(is_blank=False)["problems"]
    assert "containerd-base-dir must be an absolute path" in problem


def test_microk8s_stops_a_bootstrap_and_no_join(host):
    assert findings_of(host.examination(kind="bootstrap")) == []
    host.write("var/snap/microk8s/current/credentials", "")
    assert findings_of(host.examination(cluster())) == []
    [problem] = findings_of(host.examination(kind="bootstrap"))
    assert "snap remove microk8s" in problem


@pytest.mark.parametrize("datastore", [None, ""])
def test_an_empty_datastore_is_etcd(host, datastore):
    examination = host.examination(kind="bootstrap", given={"datastore-type": datastore})
    assert findings_of(examination) == []
    assert 2379 in examination._members_ports()


@pytest.mark.parametrize(
    ("kind", "version", "words"),
    [
        ("control_plane", "v1.35.3", []),
        ("control_plane", "v1.35.4", ["refuses"]),
        ("control_plane", "v1.36.0", ["rolling upgrade"]),
        ("worker", "v1.36.0", []),
    ],
)
def test_a_control_plane_of_another_version_is_warned_of(host, kind, version, words):
    host.install(version)
    found = findings_of(host.examination(cluster(configuration={"kubernetesVersion": "v1.35.3"}), kind))
    assert [*map(type, found)] == [Caution] * len(words)
    assert all(word in finding for word, finding in zip(words, found, strict=True))


EVERYWHERE = {6400, 10248, 10249, 10250, 10255, 10256}
CONTROL_PLANE = {*EVERYWHERE, 6443, 10257, 10259}
MOVED = {
    "extra-node-kubelet-args": {"--healthz-port": "1", "--read-only-port": "0"},
    "extra-node-kube-proxy-args": {"--healthz-bind-address": "[::]:2", "--metrics-bind-address": None},
}


@pytest.mark.parametrize(
    ("kind", "target", "given", "ports"),
    [
        ("bootstrap", None, {}, {*CONTROL_PLANE, 2379, 2380}),
        ("bootstrap", None, {"etcd-port": 3379, "etcd-peer-port": 3380}, {*CONTROL_PLANE, 3379, 3380}),
        ("bootstrap", None, {"datastore-type": "k8s-dqlite"}, {*CONTROL_PLANE, 9000}),
        ("bootstrap", None, {"datastore-type": "external"}, CONTROL_PLANE),
        ("control_plane", cluster(), {}, {*CONTROL_PLANE, 2379, 2380}),
        ("control_plane", cluster(datastore="external"), {}, {*CONTROL_PLANE, 2379, 2380}),
        ("worker", cluster(own_server="https://127.0.0.1:7443"), {}, {*EVERYWHERE, 6443, 7443}),
        ("worker", cluster(), MOVED, {1, 2, 6400, 6443, 10249, 10250}),
    ],
)
def test_each_port_that_the_snap_wants_free_is_named_once(host, monkeypatch, tmp_path, kind, target, given, ports):
    monkeypatch.setattr(listener, "is_in_use", lambda _: True)
    monkeypatch.setattr(listener, "FOLDER", tmp_path / "listeners")
    monkeypatch.setattr(journal, "VOLATILE", tmp_path / "volatile")
    monkeypatch.setattr(journal, "STORE", tmp_path / "store")
    found = host.examination(target, kind, given)._ports(0)
    assert sorted(int(it.split()[1]) for it in found) == sorted(ports)
