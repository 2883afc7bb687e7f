"""Advice names the setting that a value came from."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.config import INIT, JOIN, Documents
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input._settings import Settings
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _origins, _plan, _preflight

from tests.support.surveyed import SETTINGS, blank, cluster, joined

FILE = "cleanjoin_kubeadm_config (kubeadm.yaml)"
FIRST = joined("cp1", cluster=cluster())
PRINTED = {
    "kind": INIT,
    "bootstrapTokens": [{"token": "abcdef.0123456789abcdef"}],
    "localAPIEndpoint": {"advertiseAddress": "1.2.3.4"},
    "nodeRegistration": {"name": "node"},
}


def host(name, *documents, **variables):
    settings = Settings(kubeadm_config="kubeadm.yaml", **variables)
    given = Documents([{"apiVersion": "kubeadm.k8s.io/v1beta4", **it} for it in documents])
    read = _origins.identity(settings, given, JOIN, with_address=name.startswith("cp"))
    read["as_founder"] = _origins.identity(settings, given, INIT, with_address=True)
    return blank(name, settings=SETTINGS | read | {"source": _origins.source_of(settings)})


def test_every_placeholder_of_the_printed_defaults_is_named_by_its_field():
    address, name, token = _plan.bootstrap([host("cp1", PRINTED)])["cp1"].cause.splitlines()
    assert f"localAPIEndpoint.advertiseAddress of the InitConfiguration in {FILE}" in address
    assert f"nodeRegistration.name of the InitConfiguration in {FILE}" in name
    assert f"bootstrapTokens of the InitConfiguration in {FILE}" in token
    assert "cleanjoin_" not in (address + name + token).replace(FILE, "")
    assert "abcdef" not in token


@pytest.mark.parametrize("address", ["10.0.0.1", "0.0.0.0"])
def test_a_placeholder_with_which_kubeadm_would_work_is_a_warning(address):
    hosts = [host("cp1", PRINTED | {"localAPIEndpoint": {"advertiseAddress": address}})]
    assert _plan.bootstrap(hosts)["cp1"].kind == "bootstrap"
    name, token = _preflight.cautions(_plan.founder_among(hosts), hosts)
    assert "would be called node" in name
    assert "anyone who reaches the cluster" in token


@pytest.mark.parametrize(("name", "found"), [("n1", "already has a Node n1"), ("laptop", "the same Node name, laptop")])
def test_the_printed_join_defaults_have_the_name_of_the_machine_that_printed_them(name, found):
    hosts = [host(it, {"kind": JOIN, "nodeRegistration": {"name": name}}) for it in ("w2", "w3")]
    [line] = (it for it in _plan.join([FIRST, *hosts], [], "")["w2"].cause.splitlines() if found in it)
    assert f"nodeRegistration.name of the JoinConfiguration in {FILE}" in line
    assert "cleanjoin_node_name" not in line


def test_a_variable_wins_over_the_file_and_is_then_named():
    join = {"kind": JOIN, "controlPlane": {"localAPIEndpoint": {"advertiseAddress": "10.0.0.8"}}}
    by_file = _plan.join([FIRST, host("cp2", join)], [], "")["cp2"].cause
    assert f"controlPlane.localAPIEndpoint.advertiseAddress of the JoinConfiguration in {FILE}" in by_file

    by_variables = _plan.join([FIRST, host("cp2", join, address="10.0.0.9", node_name="n1")], [], "")["cp2"].cause
    assert "comes from cleanjoin_address" in by_variables
    assert "comes from cleanjoin_node_name" in by_variables
    assert FILE not in by_variables


def test_a_malformed_value_is_named_by_its_field():
    with pytest.raises(
        Refusal, match=r"^localAPIEndpoint.advertiseAddress of the InitConfiguration in .* must be an IP"
    ):
        host("cp1", {"kind": INIT, "localAPIEndpoint": {"advertiseAddress": "10.0.0.1/24"}})


def test_serial_is_blamed_only_if_it_holds_a_control_plane_back():
    hosts = [replace(host("cp1"), selected=False), host("w2")]
    assert "`serial` puts cp1 into a later batch" in _plan.bootstrap(hosts, {"cp1", "w3"})["w2"].cause
    assert "serial" not in _plan.bootstrap(hosts, {"w3"})["w2"].cause
