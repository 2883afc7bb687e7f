"""Which faults an audit names, and with which mend, from made-up surveys."""

import re
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _audit, _leavers

from tests.support.inspected import Scene
from tests.support.surveyed import expired


def faults(scene):
    found = _audit.audit(scene.lineup())
    text = _audit.to_text(found)
    assert all(fault["command"] in text for fault in found["faults"])
    assert ("There is no fault" in text) == (not found["faults"])
    return [(it["kind"], it["subject"], re.search(r"k8s\.(\w+)|(etcdctl)", it["command"])[0]) for it in found["faults"]]


def warnings(scene):
    """Of a cluster with no fault."""
    found = _audit.audit(scene.lineup())
    assert found["faults"] == []
    assert all(it["message"] in _audit.to_text(found) for it in found["warnings"])
    return [(it["kind"], it["subject"], f"{it['message']} {it['command']}") for it in found["warnings"]]


@pytest.fixture
def scene():
    return Scene("cp1", "cp2", "cp3", "w4")


def test_a_blank_host_and_one_that_is_only_out_of_reach_are_no_faults(scene):
    scene.reimage("cp5")
    scene.cut_ssh("cp3")
    assert faults(scene) == []


@pytest.mark.parametrize(
    ("hurt", "expected"),
    [
        (lambda it: it.add_unstarted_learner(7), ("unstarted_learner", "a7", "k8s.etcd_member")),
        (lambda it: (it.reimage("cp7"), it.add_unstarted_learner(7)), ("unstarted_learner", "cp7", "k8s.cleanup")),
        (lambda it: (it.reimage("cp7"), it.add_member(7, is_learner=True)), ("stalled_learner", "cp7", "k8s.cleanup")),
        (lambda it: it.power_off("cp3"), ("dead_voter", "cp3", "k8s.remove")),
        (lambda it: it.reimage("cp3"), ("dead_voter", "cp3", "k8s.replace")),
        (lambda it: it.add_member(7), ("member_without_node", "a7", "k8s.etcd_member")),
        (lambda it: it.members.pop(3), ("node_without_member", "cp3", "k8s.cleanup")),
        (lambda it: it.power_off("w4"), ("dead_node", "w4", "k8s.remove")),
        (lambda it: it.nodes.pop(4), ("half_joined", "w4", "k8s.cleanup")),
        (lambda it: it.hosts["w4"].facts.update(authorities=["other"]), ("other_cluster", "w4", "k8s.remove")),
        (lambda it: it.add_attempt("w4"), ("interrupted_attempt", "w4", "k8s.recover")),
        (lambda it: it.add_attempt("w9"), ("interrupted_attempt", "X", "k8s.recover")),
        (lambda it: it.alarms.append({"member_id": "a1", "type": "NOSPACE"}), ("alarm", "a1", "etcdctl")),
    ],
)
def test_each_fault_is_named_with_its_mend(scene, hurt, expected):
    hurt(scene)
    assert faults(scene) == [expected]


def test_the_snaps_own_members_are_lined_up_too(scene):
    scene.add_snap_members(1, 2)
    assert faults(scene) == [("missing_snap_member", "cp3", "k8s.remove")]
    scene.add_snap_members(3)
    assert faults(scene) == []

    scene.add_snap_members(7, is_pending=True)
    assert "k8s remove-node n7 --force" in _audit.audit(scene.lineup())["faults"][0]["command"]
    scene.reimage("cp7")
    assert faults(scene) == [("stale_snap_member", "cp7", "k8s.cleanup")]


def test_a_snap_member_that_fits_two_hosts_is_nobodys(scene):
    scene.add_snap_members(1, 2, 3)
    scene.snap_members.append({"name": "n7", "address": "10.0.0.8", "is_pending": False})
    scene.reimage("cp7")
    scene.reimage("cp8")
    assert [fault["kind"] for fault in _audit.audit(scene.lineup())["faults"]] == ["ambiguous"] * 2


def test_a_learner_is_no_fault_while_its_join_is_under_way(scene):
    scene.add_unstarted_learner(7)
    scene.reimage("cp7", running_installer="kubeadm")
    assert faults(scene) == []
    del scene.hosts["cp7"]
    scene.add_attempt("cp7", has_lease=True, peer_url="https://10.0.0.7:2380")
    assert faults(scene) == []


def test_the_stranger_is_the_minority_even_if_it_comes_first(scene):
    scene.hosts["cp1"].facts.update(authorities=["other"], cluster={"uid": "two"})
    assert ("other_cluster", "cp1", "k8s.remove") in faults(scene)


@pytest.mark.parametrize(("size", "dead", "tolerated"), [(1, 0, 0), (2, 0, 0), (3, 0, 1), (3, 1, 0), (5, 1, 1)])
def test_it_counts_the_failures_that_the_cluster_can_take(size, dead, tolerated):
    scene = Scene(*(f"cp{number}" for number in range(1, size + 1)))
    scene.add_member(9, is_learner=True)
    for number in range(size - dead, size):
        scene.power_off(f"cp{number + 1}")
    assert _audit.audit(scene.lineup())["failures_tolerated"] == tolerated


def test_without_quorum_it_names_the_dead_and_judges_no_node(scene):
    scene.power_off("cp1")
    scene.power_off("cp2")
    assert [fault[:2] for fault in faults(scene)] == [
        ("no_quorum", "cluster"),
        ("dead_voter", "cp1"),
        ("dead_voter", "cp2"),
    ]


def facts(scene, name):
    return scene.hosts[name].facts


def run(scene, component, **versions):
    for name, version in versions.items():
        facts(scene, name)["components"][component]["version"] = version


def call(scene, name, server):
    facts(scene, name)["servers"] = {"/etc/kubernetes/kubelet.conf": server}


def fill(scene, size, in_use):
    facts(scene, "cp2")["database"] = {"size": size * 10**6, "in_use": in_use * 10**6, "quota": 100 * 10**6}


def publish_another_authority(scene):
    for host in scene.hosts.values():
        host.facts["authorities"] = ["new"]


# The kind, the subject and some words of the one warning, and how it comes about.
WARNINGS = {
    ("node_not_ready", "w4", "NotReady: PLEG"): lambda it: it.nodes[4].update(ready="False", reason="PLEG"),
    ("component_down", "cp2", "phase control-plane scheduler"): (
        lambda it: facts(it, "cp2")["components"].pop("kube-scheduler")
    ),
    ("component_down", "cp2", "kube-apiserver is unwell: etcd"): (
        lambda it: facts(it, "cp2")["components"]["kube-apiserver"].update(problem="etcd")
    ),
    ("no_leader", "cluster", "kube-scheduler runs, but"): (
        lambda it: [facts(it, f"cp{number}")["leaders"].update({"kube-scheduler": 99}) for number in (1, 2, 3)]
    ),
    ("version_skew", "w4", "v1.35.0 is newer"): lambda it: it.nodes[4].update(version="v1.35.0"),
    ("version_skew", "w4", "over 3 releases older"): lambda it: it.nodes[4].update(version="v1.30.9"),
    ("version_skew", "cp3", "kube-scheduler is v1.35.0"): lambda it: run(it, "kube-scheduler", cp3="v1.35.0"),
    ("version_skew", "cp3", "kube-scheduler is v1.32.0"): lambda it: run(it, "kube-scheduler", cp3="v1.32.0"),
    ("version_skew", "cluster", "differ: v1.35.1 on cp1"): lambda it: run(it, "kube-apiserver", cp1="v1.35.1"),
    ("version_skew", "cluster", "3.5.9 on n1, 3.6.5 on n2"): (
        lambda it: (it.members[1].update(version="3.5.9"), it.members[2].update(version="3.6.5"))
    ),
    ("half_upgraded", "cluster", "v1.31.0 on n4"): lambda it: it.nodes[4].update(version="v1.31.0"),
    ("stored_version", "cluster", "v1.33.0"): lambda it: it.configuration.update(kubernetesVersion="v1.33.0"),
    ("stored_endpoint", "cluster", "to https://old:6443"): lambda it: setattr(it, "server", "https://old:6443"),
    ("stored_endpoint", "w4", "cp2's own address"): lambda it: call(it, "w4", "https://10.0.0.2:6443"),
    ("stored_endpoint", "cp1", "set `server: https://lb:6443`"): lambda it: call(it, "cp1", "https://lb:8443"),
    ("stored_authority", "cluster", "another CA"): publish_another_authority,
    ("etcd_size", "cp2", "etcd-n2 -- etcdctl --cacert=ca defrag"): lambda it: fill(it, 80, 10),
    ("etcd_size", "cp2", "--quota-backend-bytes"): lambda it: fill(it, 90, 85),
    ("certificate", "w4", "on w4: renew kubelet.conf"): lambda it: facts(it, "w4").update(expired("kubelet.conf")),
    ("member_name", "cp2", "flags say, new"): lambda it: facts(it, "cp2")["etcd_flags"].update(name="new"),
    ("peer_url", "cp2", "member update a2 --peer-urls=https://10.0.0.2:2380"): (
        lambda it: it.members[2].update(peer_urls=["http://localhost:2380"])
    ),
}


@pytest.mark.parametrize("expected", WARNINGS, ids=" ".join)
def test_each_warning_is_named_and_is_no_fault(scene, expected):
    WARNINGS[expected](scene)
    [(kind, subject, text)] = warnings(scene)
    assert (kind, subject) == expected[:2]
    assert expected[2] in text


def test_what_is_allowed_is_not_warned_of(scene):
    scene.nodes[3]["version"] = "custom"
    run(scene, "kube-scheduler", cp2="v1.33.0", cp3="")
    run(scene, "kube-apiserver", cp1="v1.34.3+fips")
    scene.configuration["controlPlaneEndpoint"] = "LB"
    for name, server in {"cp1": "10.0.0.1", "cp2": "lb", "w4": "localhost"}.items():
        call(scene, name, f"https://{server}:6443")
    fill(scene, 79, 79)
    facts(scene, "cp1")["leaders"]["kube-scheduler"] = 900  # by its own wrong clock
    scene.reimage("cp5")
    assert warnings(scene) == []


def test_a_new_cluster_with_no_network_plugin_is_warned_of_once_and_is_not_down(scene):
    for node in scene.nodes.values():
        node.update(ready="False", reason="network not ready: NetworkReady=false")
    assert [subject for _, subject, _ in warnings(scene)] == ["cp1", "cp2", "cp3", "w4"]
    assert _audit.to_text(_audit.audit(scene.lineup())).count("NetworkReady") == 1


def test_a_cluster_in_which_no_pod_can_start_is_down(scene):
    for node in scene.nodes.values():
        node.update(ready="False", reason="container runtime is down")
    for name in ("cp1", "cp2", "cp3"):
        del facts(scene, name)["components"]["kube-scheduler"]
    assert faults(scene) == [("no_ready_node", "cluster", "k8s.audit")]  # Some other scheduler holds the Lease.
    scene.nodes[4]["ready"] = "True"
    for name in ("cp1", "cp2", "cp3"):
        del facts(scene, name)["leaders"]["kube-scheduler"]
    assert faults(scene) == [("no_scheduler", "cluster", "k8s.audit")]


def commands(scene):
    return {fault["command"] for fault in _audit.audit(scene.lineup())["faults"]}


def replacing(host, old_name):
    return f"ansible-playbook cleanjoin.k8s.replace -e cleanjoin_hosts={host} -e cleanjoin_old_name={old_name}"


@pytest.mark.parametrize("has_node", [True, False])
def test_a_dead_control_plane_is_to_be_replaced_by_its_successor_and_that_advice_works(scene, has_node):
    scene.reimage("cp3", hostname="n7", addresses=["10.0.0.7"])
    scene.reimage("w8")
    if not has_node:
        del scene.nodes[3]
    assert commands(scene) == {replacing("cp3", "n3")}

    scene.hosts["cp3"] = replace(scene.hosts["cp3"], settings={"old_name": "n3"})
    assert _leavers.plan("replace", scene.lineup("cp3")).departures[0].leaver.member_id == "a3"
    assert all(command.endswith("cleanjoin_old_name=n3") for command in commands(scene))


def test_no_host_is_named_as_the_successor_of_two():
    scene = Scene("cp1", "cp2", "cp3", "cp4", "cp5")
    scene.power_off("cp5")
    del scene.hosts["cp5"]
    scene.reimage("cp4", hostname="n7", addresses=["10.0.0.7"])
    assert [it for it in commands(scene) if "replace" in it] == [replacing("cp4", "n4")]
    scene.nodes[5]["name"] = "cp4"
    assert [it for it in commands(scene) if "replace" in it] == [replacing("cp4", "cp4")]


@pytest.mark.parametrize(
    ("name", "certificate", "hurt", "kind"),
    [
        ("cp3", "etcd-peer", lambda it: it.stop_etcd(3), "dead_voter"),
        ("w4", "kubelet.conf", lambda it: it.nodes[4].update(is_live=False), "dead_node"),
        ("cp3", "etcd-peer", lambda it: (it.stop_etcd(2), it.stop_etcd(3)), "no_quorum"),
    ],
)
def test_what_a_certificate_has_caused_is_mended_by_renewing_it(scene, name, certificate, hurt, kind):
    hurt(scene)
    facts(scene, name).update(expired(certificate))
    fault = _audit.audit(scene.lineup())["faults"][0]
    assert fault["kind"] == kind
    assert f"{certificate} expired on Monday" in fault["message"]
    assert fault["command"] == f"on {name}: renew {certificate}; then: ansible-playbook cleanjoin.k8s.audit"


@pytest.mark.parametrize("down", [[2], [2, 3]])
def test_a_removal_that_a_certificate_stands_in_the_way_of_names_it(scene, down):
    for number in down:
        scene.stop_etcd(number)
    facts(scene, "cp2").update(expired("etcd-peer"))
    assert "cp2: etcd-peer expired on Monday" in _leavers.plan("remove", scene.lineup("cp1")).outcomes["cp1"].cause


@pytest.mark.parametrize("hurt", [lambda it: it.nodes.pop(3), lambda it: it.members[3].update(is_learner=True)])
def test_nobody_is_told_to_complete_a_failed_join_by_hand(scene, hurt):
    hurt(scene)
    del facts(scene, "cp3")["components"]["kube-scheduler"]
    found = _audit.audit(scene.lineup())
    assert found["faults"]
    assert found["warnings"] == []
