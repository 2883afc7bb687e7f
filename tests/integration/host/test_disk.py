import errno
import os
import subprocess
from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import disk
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline


def test_a_file_is_on_the_disk_before_it_has_its_name_and_its_name_before_the_write_returns(tmp_path, monkeypatch):
    journal, flushed = tmp_path / "journal.json", []
    journal.write_text("old")

    def note(descriptor):
        is_folder = os.fstat(descriptor).st_ino == tmp_path.stat().st_ino
        flushed.append(
            ("the folder" if is_folder else Path(f"/proc/self/fd/{descriptor}").read_text(), journal.read_text())
        )

    monkeypatch.setattr(os, "fsync", note)
    disk.write_atomically(journal, "new")

    assert flushed == [("new", "old"), ("the folder", "new")]


def test_a_disk_that_fails_only_at_the_flush_is_told_with_the_file_too(tmp_path, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=f"Input/output error: '{tmp_path}/etcd.yaml'"):
        disk.write_atomically(tmp_path / "etcd.yaml", "new")
    assert not [*tmp_path.iterdir()]


def write_a_large_file(path, text):
    with disk.Draft(path, Deadline(0)) as draft:
        draft.file.write(text.encode())
        draft.keep()


@pytest.mark.parametrize("write", [disk.write_atomically, write_a_large_file])
def test_a_full_disk_is_told_with_the_file_which_stays_as_it_was_with_nothing_beside_it(tmp_path, write):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", tmp_path], check=True)
    try:
        (manifest := tmp_path / "etcd.yaml").write_text("old")
        with pytest.raises(OSError, match=f"No space left on device: '{manifest}'"):
            write(manifest, "new")
        assert {it.name: it.read_text() for it in tmp_path.iterdir()} == {"etcd.yaml": "old"}
    finally:
        subprocess.run(["umount", tmp_path], check=True)
