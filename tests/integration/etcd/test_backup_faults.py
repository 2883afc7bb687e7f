"""A backup of a real etcd that fails, or is killed, at each of its writes to the disk."""

import itertools
import os
import tarfile

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._backup import archive, taking
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.base import Rebuild
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import connection
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates

WRITES = [(os, "fsync"), (os, "replace"), (os, "unlink"), (os, "mkdir"), (tarfile.TarFile, "addfile")]
MEMBER = {"id": "1", "name": "n1", "is_learner": False, "peer_urls": []}
CLUSTER = {"uid": "1a2b3c4d", "members": [MEMBER], "server": "", "configuration": "", "nodes": "[]"}
FACTS = {"distribution": "kubeadm", "unfinished": None, "runs_api_server": True, "registered_name": "n1"}
FINISHED, INTERRUPTED = 0, 7


@pytest.fixture
def pairing():
    return "3.5", "gateway"


def back_up(at, fault):
    """In a process of its own. Returns its exit status."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    writes, status = itertools.count(), 1
    try:
        for owner, name in WRITES:
            real = getattr(owner, name)
            setattr(owner, name, lambda *a, real=real, **k: fault() if next(writes) == at else real(*a, **k))
        taking.Backup(taking.Request(timeout=30), {**FACTS, "cluster": CLUSTER}).take()
        status = FINISHED if next(writes) <= at else INTERRUPTED
    except OSError:
        status = INTERRUPTED
    finally:
        os._exit(status)


def fail():
    raise OSError("No space left on device")


@pytest.mark.parametrize("fault", [fail, lambda: os._exit(INTERRUPTED)], ids=["fails", "killed"])
def test_there_is_a_whole_new_archive_or_all_the_earlier_ones(etcd, pki, tmp_path, monkeypatch, fault):
    member, folder = etcd.bootstrap(1)[0], tmp_path / "store/backups"
    certificates = Certificates(str(pki.ca_cert), str(pki.client_cert), str(pki.client_key))
    monkeypatch.setattr(taking, "connect_local", lambda: connection.connect([member.client_url], certificates))
    monkeypatch.setattr(taking, "STORE", folder.parent)
    monkeypatch.setattr(taking, "BACKUPS", folder)
    monkeypatch.setattr(Kubeadm, "for_a_rebuild", lambda _: Rebuild([str(pki.ca_cert)], {}, []))
    earlier = {folder / f"cluster-1a2b3c4d-2020010{day}T000000Z.tar" for day in range(1, 6)}

    for at in itertools.count():
        folder.mkdir(parents=True, exist_ok=True)
        for path in {*folder.glob("*.tar"), *earlier}:
            path.touch() if path in earlier else path.unlink()
        status = back_up(at, fault)

        found = set(folder.glob("*.tar"))
        assert status in (FINISHED, INTERRUPTED)
        assert found > earlier - {min(earlier)}
        for new in found - earlier:
            with new.open("rb") as file:
                assert archive.check(file).snapshot.revision
        if status == FINISHED:
            break
    assert at > 6
    assert (len(found - earlier), {*folder.iterdir()}) == (1, found)
