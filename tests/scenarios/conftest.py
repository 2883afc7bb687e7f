import pytest
import yaml

from tests.lab import Lab
from tests.scenarios.rig import bare
from tests.scenarios.rig.controller import Controller, install_from_tarball
from tests.support.programs import CHECKOUT, KUBERNETES_VERSION


@pytest.fixture(scope="session")
def collections(tmp_path_factory):
    return install_from_tarball(tmp_path_factory.mktemp("collections"))


@pytest.fixture(scope="session", autouse=True)
def _each_playbook(pytestconfig):
    yield
    if pytestconfig.getoption("each_playbook"):
        assert {it.stem for it in CHECKOUT.glob("playbooks/*.yml")} - Controller.played == set()


@pytest.fixture
def kubernetes():
    return KUBERNETES_VERSION


@pytest.fixture
def etcd_version():
    """By default, the build's."""


@pytest.fixture
def lab(kubernetes, etcd_version):
    with Lab(kubernetes=kubernetes, etcd=etcd_version) as lab:
        lab.down()
        yield lab


@pytest.fixture
def controller(lab, collections, tmp_path):
    controller = Controller(lab, collections, tmp_path)
    documents = bare.documents()
    documents["ClusterConfiguration"]["etcd"]["local"]["imageTag"] = lab.etcd_tag
    config = controller.write("kubeadm.yaml", yaml.safe_dump_all(documents.values()))
    controller.variables["cleanjoin_kubeadm_config"] = config
    return controller


@pytest.fixture
def first(lab):
    """The only control plane of a cluster that bare kubeadm has built."""
    return bare.cluster(lab, 1)[0]
