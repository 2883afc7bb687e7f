"""What cleanjoin_wipe deletes and what it leaves, with real folders, links and mounts."""

import json
import subprocess
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal, wiping
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import disk
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.snapshot import Findings, Snapshot
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import roll_back
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Leaver

from tests.support.programs import CHECKOUT


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "STORE", tmp_path / "store")
    monkeypatch.setattr(journal, "VOLATILE", tmp_path / "run")
    monkeypatch.setattr(journal, "BACKUPS", tmp_path / "store/backups")
    monkeypatch.setattr(wiping.layout, "CONFIG", tmp_path / "etc")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def attempt(number, uid, authority="ours"):
    """One that has moved a CA aside."""
    stored = json.loads((CHECKOUT / "tests/unit/attempt/fixtures/journal-5.json").read_text()) | {"state": "reverted"}
    stored["attempt"] |= {"id": f"2026010{number}T000000Z-0", "cluster_uid": uid}
    write(journal.Places(stored["attempt"]["id"]).journal, json.dumps(stored))
    found = journal.Journal.load(stored["attempt"]["id"])
    write(disk.mirrored(found.layout.certificates, found.places.aside) / "ca.crt", authority)
    return found


@pytest.mark.parametrize(
    ("own_uid", "uid", "authority", "goes"),
    [
        ("one", "one", "rotated since", True),
        ("one", "two", "ours", False),
        ("one", "", "ours", True),
        ("one", "", "theirs", False),
        ("", "one", "ours", True),
        ("", "", "theirs", False),
    ],
)
def test_an_earlier_attempts_folder_goes_only_if_it_is_this_clusters(own_uid, uid, authority, goes):
    earlier, own = attempt(1, uid, authority).places, attempt(2, own_uid)
    backup = write(journal.BACKUPS / "cluster.tar", "kept")

    assert wiping.wipe(own).wiped == [*[str(earlier.aside)] * goes, str(own.places.aside)]

    assert (earlier.aside.exists(), own.places.aside.exists(), earlier.journal.exists()) == (not goes, False, True)
    assert wiping.held() == [*[str(earlier.aside)] * (not goes), str(backup)]


@pytest.mark.parametrize(("content", "goes"), [("..uid-one..", True), ("..uid-two..", False), ("", False)])
def test_a_copy_of_etcds_data_with_no_journal_is_told_by_what_it_holds(content, goes):
    database = write(journal.Places("20260101T000000Z-0").etcd_data / "member/snap/db", content)
    wiping.wipe(attempt(2, "uid-one"))
    assert database.exists() != goes


@pytest.mark.parametrize(("content", "goes"), [("..uid-one..", True), ("..uid-two..", False)])
def test_with_the_api_down_earlier_data_does_not_go_for_a_shared_ca_alone(content, goes):
    earlier, own = write(attempt(1, "uid-one").places.aside / "member/snap/db", "..uid-one.."), attempt(2, "")
    write(own.places.aside / "member/snap/db", content)
    wiping.wipe(own)
    assert earlier.exists() != goes


@pytest.mark.parametrize("wipes", [True, False])
def test_data_on_a_disk_of_its_own_is_not_said_to_be_wiped_or_moved(tmp_path, monkeypatch, wipes):
    monkeypatch.setattr(Snapshot, "restore", lambda *_: Findings())
    own = replace(attempt(2, "one"), state="open", intents=[], leaver=Leaver(wipes=wipes))
    kept = write(tmp_path / "volume/db", "kept")
    (point := tmp_path / "etcd/member").mkdir(parents=True)
    subprocess.run(["mount", "--bind", kept.parent, point], check=True)
    try:
        found = roll_back.restore(replace(own, layout=replace(own.layout, etcd_data=str(point.parent))), True)
    finally:
        subprocess.run(["umount", point], check=True)
    told = found.residue if wipes else found.never_undone
    assert (told, kept.exists()) == ([f"{point} is a mount, and still has keys or data"], True)


def test_the_folder_of_a_damaged_journal_stays():
    earlier = attempt(1, "one").places
    earlier.journal.write_text("{")
    wiping.wipe(attempt(2, "one"))
    assert earlier.aside.exists()


def test_nothing_is_deleted_through_a_symlink(tmp_path):
    earlier, own, kept = attempt(1, "one").places, attempt(2, "one"), write(tmp_path / "volume/data", "kept")
    (own.places.aside / "link").symlink_to(kept.parent)
    moved = earlier.aside.rename(tmp_path / "elsewhere")
    earlier.aside.symlink_to(moved)

    assert str(earlier.aside) in wiping.wipe(own).residue[0]
    earlier.aside.unlink()
    assert wiping.wipe(own).wiped == [str(own.places.aside)]
    assert (kept.exists(), len([*moved.rglob("ca.crt")])) == (True, 1)


def test_nothing_is_deleted_through_a_mount(tmp_path):
    own, kept = attempt(2, "one"), write(tmp_path / "volume/data", "kept")
    (point := own.places.aside / "mounted").mkdir()
    subprocess.run(["mount", "--bind", kept.parent, point], check=True)
    try:
        assert f"{point} is a mount point" in wiping.wipe(own).residue[0]
    finally:
        subprocess.run(["umount", point], check=True)
    assert kept.exists()


@pytest.mark.parametrize("leaver", [None, Leaver(), Leaver(wipes=True)])
@pytest.mark.parametrize("residue", [[], ["a file"]])
@pytest.mark.parametrize("cluster_is_clean", [True, False])
def test_only_a_host_that_was_asked_to_and_has_wholly_left_is_wiped(monkeypatch, cluster_is_clean, residue, leaver):
    monkeypatch.setattr(Snapshot, "restore", lambda *_: Findings([*residue]))
    own = replace(attempt(2, "one"), state="open", intents=[], leaver=leaver)
    roll_back.restore(own, cluster_is_clean)
    assert own.places.aside.exists() != bool(cluster_is_clean and not residue and leaver and leaver.wipes)
