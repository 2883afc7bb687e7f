"""The checks of a host of the snap, whose programs are scripted here."""

import socket
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import Secrets, Wish
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import programs, services
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight import of_snap
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight.examination import Caution
from ansible_collections.cleanjoin.k8s.plugins.module_utils._snap.distribution import Snap


@pytest.fixture
def host(monkeypatch, tmp_path):
    host = SimpleNamespace(has_k8s=True, k8sd_runs=True, command=["k8s", "status"], documents=[], containerd="none")
    monkeypatch.setattr(of_snap.shutil, "which", lambda _: host.has_k8s)
    monkeypatch.setattr(services, "is_running", lambda _: host.k8sd_runs)
    monkeypatch.setattr(programs, "running", lambda: {1: host.command})
    (tmp_path / "another/run/containerd").mkdir(parents=True)

    def examination(target=None):
        settings = {"worker": {"containerd-base-dir": str(tmp_path / host.containerd)}}
        return Snap().examination(Wish("worker", "n2", "", Secrets("", "", host.documents, settings)), target)

    host.examination = examination
    return host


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
    assert host.examination().of_a_successor(is_blank=True) == []
    setattr(host, trait, value)
    [problem] = host.examination().of_a_successor(is_blank=True)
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
