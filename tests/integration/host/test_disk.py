import os

from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import disk


def test_a_file_is_on_the_disk_before_it_has_its_name_and_its_name_before_the_write_returns(tmp_path, monkeypatch):
    journal, flushed = tmp_path / "journal.json", []
    journal.write_text("old")

    def note(descriptor):
        is_folder = os.fstat(descriptor).st_ino == tmp_path.stat().st_ino
        flushed.append(("the folder" if is_folder else os.pread(descriptor, 9, 0).decode(), journal.read_text()))

    monkeypatch.setattr(os, "fsync", note)
    disk.write_atomically(journal, "new")

    assert flushed == [("new", "old"), ("the folder", "new")]
