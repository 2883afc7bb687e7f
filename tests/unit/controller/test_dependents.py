"""What remove and replace make of the settings that name a leaver, from made-up surveys."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _leavers

from tests.support.inspected import Scene

KUBELET = "/etc/kubernetes/kubelet.conf"


@pytest.fixture
def scene():
    scene = Scene("cp1", "cp2", "cp3", "w4", "w5")
    for host in scene.hosts.values():
        is_fixed = dict.fromkeys(host.facts["addresses"], True)
        host.facts["reliance"] = {"on_host": [], "in_cluster": [], "local_claims": {}, "is_fixed": is_fixed}
    return scene


def names(scene, host, *servers, where=KUBELET, user="kubelet", place="on_host"):
    """Each server is an address, or a name with the addresses that it has there."""
    resolved = dict((it, [it]) if isinstance(it, str) else it for it in servers)
    scene.hosts[host].facts["reliance"][place].append({"where": where, "user": user, "servers": resolved})


def add_address(scene, host, address, *, is_fixed):
    scene.hosts[host].facts["addresses"].append(address)
    scene.hosts[host].facts["reliance"]["is_fixed"][address] = is_fixed


def refusal(scene, *leavers, operation="remove"):
    plan = _leavers.plan(operation, scene.lineup(*leavers))
    assert (plan.departures, plan.outcomes[leavers[0]].outcome) == ([], "refused")
    return plan.outcomes[leavers[0]].cause


def warnings(scene, name, operation="remove"):
    plan = _leavers.plan(operation, scene.lineup(name))
    assert [it.name for it in plan.departures] == [name]
    return " ".join(plan.warnings.get(name, ()))


@pytest.mark.parametrize("host", ["w4", "cp3"])
@pytest.mark.parametrize("server", ["10.0.0.2", ("api", ["10.0.0.2"]), ("n2.example.com", [])])
def test_a_host_that_names_the_leaver_is_named_with_its_file(scene, host, server):
    names(scene, host, server)
    said = refusal(scene, "cp2")
    assert f"{KUBELET} on {host} names " in said
    assert "the endpoint, https://lb:6443, or to a control plane that stays, and restart kubelet." in said
    assert warnings(scene, "cp1") == ""


def test_the_limit_hides_no_worker(scene):
    names(scene, "w4", "10.0.0.2")
    left_out = replace(scene.hosts.pop("w4"), selected=False)
    assert "on w4" in _leavers.plan("remove", scene.lineup("cp2"), [left_out]).outcomes["cp2"].cause


@pytest.mark.parametrize(
    "servers", [[("lb", ["10.0.0.1", "10.0.0.2"])], ["10.0.0.2", "10.0.0.1"], [("n2", ["127.0.0.1"])], ["10.0.0.20"]]
)
def test_a_setting_that_leads_elsewhere_too_holds_nobody(scene, servers):
    names(scene, "w4", *servers)
    names(scene, "cp2", "10.0.0.2")
    assert warnings(scene, "cp2") == ""


def test_unless_the_others_leave_too_or_are_down(scene):
    names(scene, "w4", ("api", ["10.0.0.2", "10.0.0.3"]))
    assert "api (there 10.0.0.2, 10.0.0.3)" in refusal(scene, "cp2", "cp3")
    scene.power_off("cp3")
    assert "on w4" in _leavers.plan("remove", scene.lineup("cp2", "cp3")).outcomes["cp2"].cause


def test_a_host_that_is_not_in_the_cluster_holds_nobody(scene):
    names(scene, "w4", "10.0.0.2")
    del scene.nodes[4]
    assert warnings(scene, "cp2") == ""


def test_an_api_server_that_has_only_the_leavers_etcd_holds_it(scene):
    names(scene, "cp1", "10.0.0.2", where="--etcd-servers of its manifest", user="--etcd-servers")
    assert "on cp1 names 10.0.0.2. Give --etcd-servers a member that stays." in refusal(scene, "cp2")
    scene.stop_etcd(2)
    assert "It is down" in warnings(scene, "cp2")


def test_a_name_in_the_cluster_counts_by_what_every_control_plane_makes_of_it(scene):
    stored = {"where": "the ConfigMap kube-system/kube-proxy", "user": "kube-proxy", "place": "in_cluster"}
    names(scene, "cp2", ("api", ["10.0.0.2"]), **stored)
    assert "kube-system/kube-proxy names api" in refusal(scene, "cp2")
    names(scene, "cp1", ("api", ["10.0.0.1"]), **stored)
    assert warnings(scene, "cp2") == ""


def test_a_virtual_address_is_no_dependency_even_if_the_node_lists_it(scene):
    add_address(scene, "cp2", "10.0.0.100", is_fixed=False)
    scene.nodes[2]["addresses"].append("10.0.0.100")
    names(scene, "w4", "10.0.0.100")
    assert warnings(scene, "cp2") == ""


def test_a_second_interface_is_one_unless_other_hosts_have_its_address_too(scene):
    add_address(scene, "cp2", "192.0.2.2", is_fixed=True)
    names(scene, "w4", "192.0.2.2")
    assert "names 192.0.2.2" in refusal(scene, "cp2")
    scene.endpoint = ["192.0.2.2"]
    assert "controlPlaneEndpoint" in refusal(scene, "cp2")
    add_address(scene, "cp1", "192.0.2.2", is_fixed=True)
    assert warnings(scene, "cp2") == ""


def test_a_dead_control_plane_leaves_with_a_warning_even_if_it_was_the_endpoint(scene):
    names(scene, "w4", "10.0.0.2")
    scene.endpoint = ["10.0.0.2"]
    scene.power_off("cp2")
    assert f"It is down, but {KUBELET} on w4 names 10.0.0.2." in warnings(scene, "cp2")


def test_a_successor_at_the_same_address_needs_no_word(scene):
    names(scene, "w4", "10.0.0.2")
    scene.reimage("cp2")
    assert warnings(scene, "cp2", "replace") == ""
    scene.reimage("cp2", addresses=["10.0.0.9"])
    assert "on w4 names 10.0.0.2" in warnings(scene, "cp2", "replace")


def test_whoever_cannot_be_looked_at_is_named_and_stops_nothing(scene):
    scene.cut_ssh("w4")
    del scene.hosts["w5"]
    assert "w4 (w4 cannot be reached), Node n5 (no host of the inventory)." in warnings(scene, "cp2")


def test_a_dependent_that_leaves_too_goes_first_but_after_the_dead(scene):
    names(scene, "w5", "10.0.0.2")
    scene.power_off("cp3")
    plan = _leavers.plan("remove", scene.lineup("cp2", "cp3", "w4", "w5"))
    assert [it.name for it in plan.departures] == ["cp3", "w5", "cp2", "w4"]
    assert [it.name for it in plan.departures if it.is_awaited] == ["w5"]


def test_local_volumes_are_warned_of(scene):
    scene.hosts["cp1"].facts["reliance"]["local_claims"] = {"n4": "disk (of the claim default/data)"}
    assert "disk (of the claim default/data)" in warnings(scene, "w4")
    assert warnings(scene, "w5") == ""
