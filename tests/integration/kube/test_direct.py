"""Which kubeconfigs the roles use without kubectl. test_api.py has the transport's answers."""

import json

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.local import connect_as

from tests.support.etcd_pki import Pki

pytestmark = pytest.mark.xdist_group("kube")


def test_only_a_kubeconfig_with_one_certificate_is_used_and_the_server_is_verified(server, tmp_path):
    config = json.loads(server.kubeconfig(tmp_path / "config", certificate=True).read_text())
    user = config["users"][0]["user"]

    def connect():
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        return connect_as(tmp_path / "config")

    assert connect().get("/api/v1/namespaces/default")

    config["users"][1]["user"] = dict(user)
    assert connect() is None

    config["users"] = [
        {"user": {"client-certificate": str(server.pki.client_cert), "client-key": str(server.pki.client_key)}}
    ]
    assert connect().get("/api/v1/namespaces/default")

    config["clusters"][0]["cluster"] = {"server": server.url, "certificate-authority": str(Pki(tmp_path).ca_cert)}
    with pytest.raises(Failure, match="cannot be verified"):
        connect().get("/api/v1/namespaces/default")
