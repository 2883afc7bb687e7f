"""Snapshots of real folders. Judged by find(1), not by the snapshot's own scan."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.files import Tree
from hypothesis import given, settings
from hypothesis import strategies as st

PATHS = st.lists(st.sampled_from(["a", "a-b", "c d"]), min_size=1, max_size=3).map("/".join)
EDITS = st.lists(
    st.tuples(st.sampled_from(["write", "folder", "link", "delete", "chmod", "chown"]), PATHS), max_size=10
)


def listing(folder):
    script = "find . -printf '%y %p %m %U:%G %l\\n' -type f -exec cat {} ';' | sort"
    return subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout


def edit(root, edits, outside, text):
    for action, name in edits:
        path = root / name
        if path.parent.resolve() != path.parent or (path.is_symlink() and action != "delete"):
            continue
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            if action == "delete":
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            else:
                {
                    "write": lambda path: path.write_text(f"{text} {path.name}\n"),
                    "folder": Path.mkdir,
                    "link": lambda path: path.symlink_to(outside),
                    "chmod": lambda path: path.chmod(0o750 if text == "old" else 0o705),
                    "chown": lambda path: os.chown(path, len(text), 7),
                }[action](path)


@settings(max_examples=200)
@given(EDITS, EDITS)
def test_any_changes_are_undone_and_nothing_is_reached_through_a_symlink(before, after):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        world, root, outside = top / "world", top / "world/etc/kubernetes", top / "world/outside"
        outside.mkdir(parents=True)
        (outside / "a").write_text("precious\n")
        edit(root, before, outside, "old")
        expected = listing(world)
        tree = Tree.from_json(json.loads(json.dumps(asdict(Tree.take(str(root), top / "copies")))))
        edit(root, after, outside, "newer")
        assert bool(tree.changes()) == (listing(world) != expected)

        for _repetition in range(2):
            assert tree.restore(top / "copies", top / "aside") == []
            assert listing(world) == expected
            assert tree.changes() == []


def test_what_is_new_or_rewritten_is_kept_aside_and_never_overwritten_there(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "file").write_text("old")
    tree = Tree.take(str(root), tmp_path / "copies")
    for text in ("first", "second"):
        (root / "file").write_text(text)
        tree.restore(tmp_path / "copies", tmp_path / "aside")
    assert sorted(path.read_text() for path in (tmp_path / "aside").rglob("file*")) == ["first", "second"]


@pytest.fixture
def mount():
    with contextlib.ExitStack() as stack:

        def mount(point):
            point.mkdir(parents=True)
            subprocess.run(["mount", "-t", "tmpfs", "tmpfs", point], check=True)
            stack.callback(subprocess.run, ["umount", point], check=True)

        yield mount


def test_a_new_folder_with_a_mount_in_it_is_left_and_reported(tmp_path, mount):
    root = tmp_path / "kubelet"
    tree = Tree.take(str(root), tmp_path / "copies")
    mount(root / "pods/a volume")
    (root / "pods/a volume/database").write_text("precious")

    [error] = tree.restore(tmp_path / "copies", tmp_path / "aside")

    assert "a volume is a mount point" in error
    assert (root / "pods/a volume/database").read_text() == "precious"
    assert tree.changes() == [f"{root} is new"]


def test_a_data_folder_that_is_a_link_to_its_own_disk_is_emptied_and_stays(tmp_path, mount):
    mount(tmp_path / "disk")
    (tmp_path / "disk/lost+found").mkdir()
    (tmp_path / "etcd").symlink_to("disk")
    tree = Tree.take(str(tmp_path / "etcd"), tmp_path / "copies")
    (tmp_path / "etcd/member").mkdir()
    (tmp_path / "etcd/member/db").write_text("data")
    os.mkfifo(tmp_path / "etcd/member/pipe")

    assert tree.restore(tmp_path / "copies", tmp_path / "aside") == []

    assert os.listdir(tmp_path / "etcd") == ["lost+found"]
    assert [path.read_text() for path in (tmp_path / "aside").rglob("db")] == ["data"]


def test_a_key_that_the_attempt_brought_is_deleted_and_the_hosts_own_comes_back(tmp_path):
    root = tmp_path / "pki"
    root.mkdir()
    (root / "ca.key").write_text("the host's own")
    tree = Tree.take(str(root), tmp_path / "copies")
    (root / "etcd").mkdir()
    for name in ("ca.key", "etcd/ca.key", "etcd/ca.crt"):
        (root / name).write_text("the cluster's")

    tree.restore(tmp_path / "copies", tmp_path / "aside", [str(root / "ca.key"), str(root / "etcd/ca.key")])

    assert [path.name for path in (tmp_path / "aside").rglob("*") if path.is_file()] == ["ca.crt"]
    assert [path.read_text() for path in root.iterdir()] == ["the host's own"]
