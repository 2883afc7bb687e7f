"""Where the snap's containerd is, on real folders. What k8sd and systemd would do is done here by hand."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.snap import paths
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.snap.distribution import Snap
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import network, services, snapshot
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.files import Tree
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.mounts import is_within
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.runtime import Pod, Runtime
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Secrets

UP_TO_1_35, FROM_1_36 = "data/k8s-containerd", "data"


class Host:
    """A folder, outside of which nothing is snapshotted or restored."""

    def __init__(self, top):
        self.top = top
        (top / "data").mkdir(parents=True)

    def write(self, path, text=""):
        file = self.top / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(text))

    def files(self):
        return sorted(str(it.relative_to(self.top)) for it in self.top.rglob("*"))

    def begin(self, settings):
        secrets = Secrets("", "", [], {"worker": settings})
        folders = Snap().layout("worker", secrets, None)
        taken = Snap().snapshot(folders, "worker", secrets, self.top.with_name("copies"))
        return SimpleNamespace(layout=folders, snapshot=taken, intents=["hand_over", "joined"], save=lambda: None)

    def join(self, base, endpoint=None):
        state = self.top / base / "run/containerd"
        self.write(f"{base}/etc/containerd/config.toml")
        self.write(state / "containerd.sock")
        self.write("common/lock/.containerd-base-dir", self.top / base)
        self.write("common/lock/containerd-socket-path", state)
        self.write("common/args/containerd", f'--address="{state}/containerd.sock"\n')
        self.write("common/args/kubelet", f'--container-runtime-endpoint="{endpoint or state / "containerd.sock"}"\n')

    def restore(self, taken, keys=()):
        for tree in taken.trees:
            if is_within(tree.root, str(self.top)):
                assert tree.restore(self.top.with_name("copies"), self.top.with_name("aside"), keys) == []


@pytest.fixture
def host(tmp_path, monkeypatch):
    host, take = Host(tmp_path / "host"), Tree.take
    for name, path in list(vars(paths).items()):
        if isinstance(path, Path) and path.is_relative_to("/var/snap/k8s"):
            monkeypatch.setattr(paths, name, host.top / path.relative_to("/var/snap/k8s"))

    def take_inside(folder, copies, **options):
        return take(folder, copies, **options) if is_within(folder, str(host.top)) else Tree(folder, True, {}, [])

    monkeypatch.setattr(Tree, "take", take_inside)
    monkeypatch.setattr(snapshot, "_LANDMARKS", ())
    monkeypatch.setattr(network, "features", dict)
    monkeypatch.setattr(services, "show", lambda *_: {"LoadState": "loaded", "ActiveState": "", "UnitFileState": ""})
    return host


@pytest.mark.parametrize("base", [UP_TO_1_35, FROM_1_36])
def test_a_revert_finds_the_socket_and_takes_the_folders_away(host, base):
    before, journal = host.files(), host.begin({"containerd-base-dir": str(host.top / "data")})
    host.join(base)

    Snap().await_rest(journal)
    assert os.path.exists(journal.snapshot.runtime_socket)
    host.restore(journal.snapshot)
    assert host.files() == before


@pytest.mark.parametrize(("base", "other"), [(UP_TO_1_35, FROM_1_36), (FROM_1_36, UP_TO_1_35)])
def test_a_revert_spares_the_place_that_this_release_does_not_use(host, base, other):
    journal = host.begin({"containerd-base-dir": str(host.top / "data")})
    host.join(base)
    host.write(f"{other}/etc/containerd/config.toml", "someone else's")

    Snap().await_rest(journal)
    host.restore(journal.snapshot)
    assert (host.top / other / "etc/containerd/config.toml").read_text() == "someone else's"


def test_k8sd_remembers_the_folder_of_an_earlier_cluster(host):
    host.write("common/lock/.containerd-base-dir", host.top / UP_TO_1_35)
    before, journal = host.files(), host.begin({})
    host.join(UP_TO_1_35)

    Snap().await_rest(journal)
    assert os.path.exists(journal.snapshot.runtime_socket)
    host.restore(journal.snapshot)
    assert host.files() == before


def test_a_socket_that_the_arguments_have_moved_is_found(host):
    moved = str(host.top / "moved.sock")
    settings = {
        "containerd-base-dir": str(host.top / "data"),
        "extra-node-containerd-args": {"--address": moved},
        "extra-node-kubelet-args": {"--container-runtime-endpoint": f"unix://{moved}"},
    }
    journal = host.begin(settings)
    host.join(FROM_1_36, moved)
    host.write("common/args/containerd", f'--address="{moved}"\n')

    Snap().await_rest(journal)
    assert (journal.snapshot.runtime_socket, journal.snapshot.runtime_unit) == (moved, "snap.k8s.containerd.service")


def test_of_another_runtime_only_the_new_pods_are_the_attempts(host, monkeypatch):
    other, pods = str(host.top / "run/containerd/containerd.sock"), [Pod("1", "old", True)]
    monkeypatch.setattr(Runtime, "pods", lambda self: pods[:] if self._socket_path == other else [])
    kubelet = {"--container-runtime-endpoint": f"unix://{other}"}
    journal = host.begin({"containerd-base-dir": str(host.top / "data"), "extra-node-kubelet-args": kubelet})
    host.join(FROM_1_36, other)
    pods.append(Pod("2", "new", True))

    Snap().await_rest(journal)
    assert [pod.name for pod in journal.snapshot.new_pods()] == ["new"]


@pytest.mark.parametrize("base", [UP_TO_1_35, FROM_1_36])
def test_a_host_that_leaves_loses_the_snaps_socket_folder_and_no_other(host, base):
    other = host.top / "run/containerd/containerd.sock"
    host.write(other)
    host.join(base, other)

    host.restore(Snap().snapshot_without(Snap().installed_layout(with_etcd=False), with_etcd_keys=True))
    assert other.exists()
    assert not (host.top / base / "run/containerd").exists()
    assert not (host.top / "common/lock/containerd-socket-path").exists()


def test_the_note_of_an_earlier_cluster_claims_no_folder(host):
    other = host.top / "run/containerd/containerd.sock"
    host.write(other)
    host.write("common/lock/containerd-socket-path", other.parent)

    host.restore(Snap().snapshot_without(Snap().installed_layout(with_etcd=False), with_etcd_keys=True))
    assert other.exists()


def test_a_revert_keeps_no_copy_of_the_key_of_k8s_dqlite(host):
    journal = host.begin({"containerd-base-dir": str(host.top / "data")})
    host.write("common/var/lib/k8s-dqlite/cluster.key")
    host.write("common/var/lib/k8s-dqlite/cluster.yaml")

    host.restore(journal.snapshot, Snap().credentials(journal.layout))
    assert [it.name for it in host.top.with_name("aside").rglob("cluster.*")] == ["cluster.yaml"]
