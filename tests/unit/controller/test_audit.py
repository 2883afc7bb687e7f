"""Which faults an audit names, and with which mend, from made-up surveys."""

import re

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _audit

from tests.support.inspected import Scene


def faults(scene):
    found = _audit.audit(scene.lineup())
    text = _audit.to_text(found)
    assert all(fault["command"] in text for fault in found["faults"])
    return [(it["kind"], it["subject"], re.search(r"k8s\.(\w+)|(etcdctl)", it["command"])[0]) for it in found["faults"]]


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
