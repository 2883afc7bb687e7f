import shutil
from pathlib import Path

import pytest
import yaml

from tests.lab import KUBEADM_CONFIG, build
from tests.lab.disk import Disk
from tests.lab.images import tags


@pytest.mark.parametrize(
    ("changed", "rebuilds"),
    [("images.py", True), ("files/etc/containerd/config.toml", True), ("files/etc/new", True), ("host.py", False)],
)
def test_only_the_recipe_decides_on_a_rebuild(tmp_path: Path, changed: str, rebuilds: bool) -> None:
    source = shutil.copytree(build.HERE, tmp_path / "lab")
    with open(source / changed, "a") as file:
        file.write("\n")
    assert (build.recipe(source) != build.recipe()) is rebuilds


def test_a_disk_fits_only_the_build_that_it_was_made_on(tmp_path: Path) -> None:
    made, disk = build.Build(tmp_path), Disk(tmp_path / "disk")
    made.layers.mkdir()
    (tmp_path / "stamp").write_text("first")
    disk.create(made, 1)
    assert disk.fits(made)
    (tmp_path / "stamp").write_text("second")
    assert not disk.fits(made)


def test_kubeadm_asks_for_the_images_that_are_built() -> None:
    documents = {document["kind"]: document for document in yaml.safe_load_all(KUBEADM_CONFIG.read_text())}
    cluster = documents["ClusterConfiguration"]
    assert tags()["kube-apiserver"].endswith(f":{cluster['kubernetesVersion']}")
    assert tags()["etcd"].endswith(f":{cluster['etcd']['local']['imageTag']}")
