import pytest
from ansible_collections.cleanjoin.k8s.plugins.action import _plan_departures
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import options
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.machines import Machine, machines

from tests.support.apiserver import ADMIN_TOKEN
from tests.support.machines import DEFINITION, machine
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("kube")

MACHINES = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/machines"


def test_machines_are_listed_and_a_listing_that_fails_is_never_empty(server, kubeconfig, monkeypatch):
    def connect(transport, context):
        given = {"kubeconfig": str(kubeconfig), "transport": transport, "context": context}
        return options.connect(dict.fromkeys(options.ARGUMENT_SPEC) | given)

    with pytest.raises(Failure):
        machines(connect("kubectl", "admin"), "")

    server.add("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", DEFINITION)
    admin = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    for path in (MACHINES, "/apis/cluster.x-k8s.io"):  # At first 404, and then 429 while its storage starts.
        until(f"{path} to be served", lambda path=path: server.exchange("GET", path, admin, b"")[0] == 200)
    server.send("POST", MACHINES, machine("old", node_name="n1"))
    server.send("POST", MACHINES, machine("new", cluster="other"))

    for transport in ("kubectl", "kubernetes"):
        api = connect(transport, "admin")
        assert machines(api, "") == [Machine("default/new", ""), Machine("default/old", "n1")]
        assert machines(api, "default/lab") == [Machine("default/old", "n1")]
        with pytest.raises(Failure, match="no Machine of the cluster default/mistyped"):
            machines(api, "default/mistyped")
        with pytest.raises(Failure, match="Forbidden"):
            machines(connect(transport, "nobody"), "")

    for name, value in {"HOST": server.url, "API_KEY": ADMIN_TOKEN, "SSL_CA_CERT": server.pki.ca_cert}.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", str(value))
    by_credential = {"management_kubeconfig": "", "management_cluster": "default/lab"}
    assert _plan_departures._machines(by_credential, {}) == [Machine("default/old", "n1")]
    assert _plan_departures._machines({**by_credential, "management_cluster": ""}, {}) == []
