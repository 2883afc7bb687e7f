"""`etcd_snapshot`, judged by etcd's own tools."""

import fcntl
import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import bolt

from tests.integration.etcd.conftest import PAIRINGS
from tests.support.etcd import VERSIONS
from tests.support.etcd_relay import Cable
from tests.support.etcd_user import User
from tests.support.waiting import until

MB = 1 << 20
# With auto, the stream is plain gRPC.
AUTO = [
    pytest.param((it, "auto"), id=f"{it}-auto", marks=() if it == "3.5" else pytest.mark.exhaustive) for it in VERSIONS
]


class OnAStockHost(User):
    def run(self, module, **options):
        return super().run(module, **{"transport": "auto", **options})


@pytest.fixture(params=[*PAIRINGS, *AUTO])
def pairing(request):
    return request.param


@pytest.fixture
def user(etcd, pairing):
    return OnAStockHost(etcd, "gateway") if pairing[1] == "auto" else User(etcd, pairing[1])


@pytest.fixture
def dest(tmp_path):
    (tmp_path / "saved").mkdir()
    return tmp_path / "saved/etcd.db"


def fill(etcd, megabytes):
    for number in range(megabytes):
        assert etcd.try_ctl("put", f"/ballast/{number}", stdin=os.urandom(MB // 2).hex()).returncode == 0


def behind_a_cable(etcd, server):
    """For one that has yet to start."""
    server.advertised_url = etcd.reserve_url()
    return etcd.enter_context(Cable(server.advertised_url, server.client_url))


def test_etcd_starts_from_it_with_every_key(etcd, user, dest):
    etcd.bootstrap(1)
    fill(etcd, 3)
    etcd.ctl("put", "/last", "write")
    keys = json.loads(etcd.ctl("get", "", "--prefix", "-wjson"))["kvs"]

    assert user.changes("etcd_snapshot", dest=dest, check=True)["revision"] == etcd.revision()
    assert os.listdir(dest.parent) == []
    saved = user.changes("etcd_snapshot", dest=dest)

    assert os.listdir(dest.parent) == [dest.name]
    assert dest.stat().st_mode & 0o777 == 0o600
    content = dest.read_bytes()
    expected = {"revision": etcd.revision(), "size": len(content), "checksum": hashlib.sha256(content).hexdigest()}
    assert {name: saved[name] for name in expected} == expected
    assert saved["diff"] == {"before": {}, "after": expected}
    restored = etcd.restore(dest)
    assert json.loads(etcd.ctl("get", "", "--prefix", "-wjson", via=restored))["kvs"] == keys


def test_it_is_replaced_only_when_something_has_changed(etcd, user, dest):
    etcd.bootstrap(1)
    first = user.changes("etcd_snapshot", dest=dest)
    assert first["revision"] == etcd.revision() == 1
    written = dest.stat()

    for check in (False, True):
        assert user.keeps("etcd_snapshot", dest=dest, check=check)["checksum"] == first["checksum"]
    assert (dest.stat().st_ino, os.listdir(dest.parent)) == (written.st_ino, [dest.name])

    etcd.ctl("lease", "grant", "600")
    assert user.changes("etcd_snapshot", dest=dest)["revision"] == 1
    etcd.ctl("put", "a", "b")
    etcd.ctl("del", "a")
    etcd.ctl("compact", "3", "--physical")
    assert user.changes("etcd_snapshot", dest=dest)["revision"] == etcd.revision() == 3

    damaged = bytearray(dest.read_bytes())
    damaged[9000] ^= 1
    dest.write_bytes(damaged)
    user.changes("etcd_snapshot", dest=dest)
    assert dest.read_bytes() != damaged


def test_a_wrong_dest_is_refused_and_nothing_is_lost(etcd, user, dest):
    [server] = etcd.bootstrap(1)
    dest.write_text("my notes")
    database = server.data / "member/snap/db"
    before = database.stat().st_ino

    for check in (False, True):
        assert "is not a snapshot of etcd" in user.fails("etcd_snapshot", dest=dest, check=check)
        assert "is not a snapshot of etcd" in user.fails("etcd_snapshot", dest=database, check=check)
        assert "must name a regular file" in user.fails("etcd_snapshot", dest=dest.parent, check=check)
        assert "no such folder" in user.fails("etcd_snapshot", dest=dest.parent / "missing/etcd.db", check=check)

    assert (dest.read_text(), os.listdir(dest.parent), database.stat().st_ino) == ("my notes", [dest.name], before)


def test_a_voter_without_quorum_gives_none(etcd, user, dest):
    _, second = etcd.bootstrap(2)
    second.kill()

    assert "Gave up" in user.fails("etcd_snapshot", dest=dest, wait_timeout=0)
    assert os.listdir(dest.parent) == []


def test_a_stream_that_breaks_off_leaves_the_earlier_snapshot(etcd, user, dest):
    server = etcd.new_server()
    cable = behind_a_cable(etcd, server)
    etcd.found([server])
    user.changes("etcd_snapshot", dest=dest)
    earlier = dest.read_bytes()
    fill(etcd, 30)
    cable.bytes_per_second = 4 * MB

    with ThreadPoolExecutor() as pool:
        run = pool.submit(user.fails, "etcd_snapshot", dest=dest, wait_timeout=0)
        until("a part of it", lambda: cable.carried > 2 * MB)
        server.kill()
        assert "waiting for a snapshot" in run.result()

    assert (dest.read_bytes(), os.listdir(dest.parent)) == (earlier, [dest.name])


def test_a_voter_that_goes_silent_gives_way_to_another(etcd, user, dest):
    servers = [etcd.new_server(), etcd.new_server()]
    cable = behind_a_cable(etcd, servers[0])
    etcd.found(servers)
    fill(etcd, 4)
    cable.stalls_after = 2 * MB

    saved = user.changes("etcd_snapshot", dest=dest, endpoints=[it.advertised_url for it in servers], wait_timeout=0)

    assert cable.carried > MB
    assert saved["checksum"] == hashlib.sha256(dest.read_bytes()).hexdigest()
    assert len(etcd.ctl("get", "/ballast/", "--prefix", "--keys-only", via=etcd.restore(dest)).split()) == 4


def test_a_full_disk_is_named_and_leaves_nothing(etcd, user, dest):
    etcd.bootstrap(1)
    fill(etcd, 3)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", dest.parent], check=True)
    etcd.callback(subprocess.run, ["umount", dest.parent], check=True)

    assert user.fails("etcd_snapshot", dest=dest) == f"Cannot write {dest}: No space left on device."
    assert os.listdir(dest.parent) == []


def test_a_draft_is_waited_for_while_it_is_written_and_taken_over_afterwards(etcd, user, dest):
    etcd.bootstrap(1)
    with dest.with_name(".etcd.db.draft").open("w") as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        assert "another run" in user.fails("etcd_snapshot", dest=dest, wait_timeout=0)
        assert os.path.exists(draft.name)

    user.changes("etcd_snapshot", dest=dest)
    assert (os.listdir(dest.parent), dest.stat().st_mode & 0o777) == ([dest.name], 0o600)


def test_a_database_of_many_pages_is_read_whole(etcd, user, dest):
    etcd.bootstrap(1)
    for batch in range(30):
        puts = "".join(f"put /key/{batch}/{number} {'v' * 40 * number}.\n" for number in range(100))
        assert etcd.try_ctl("txn", stdin=f"\n{puts}\n\n").returncode == 0

    assert user.changes("etcd_snapshot", dest=dest)["revision"] == etcd.revision() == 31
    with dest.open("rb") as file:
        database = bolt.Database(file)
        items = [*database.items(b"key")]
        assert [*database.items(b"key", backwards=True)][::-1] == items == sorted(items)
    assert [value.count(b"v" * 40) for _, value in items] == [*range(100)] * 30
