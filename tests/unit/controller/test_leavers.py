"""What cleanup, remove, replace and reconcile decide, from made-up surveys."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.machines import Machine
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _leavers, _orphans
from hypothesis import given
from hypothesis import strategies as st

from tests.support.inspected import Scene

OPERATIONS = ("cleanup", "remove", "replace")


@pytest.fixture
def scene():
    return Scene("cp1", "cp2", "cp3", "w4")


def leaver(scene, operation, name):
    plan = _leavers.plan(operation, scene.lineup(name))
    assert plan.outcomes == {}
    return plan.departures[0].leaver


def refusal(scene, operation, name):
    plan = _leavers.plan(operation, scene.lineup(name))
    assert (plan.departures, plan.outcomes[name].outcome) == ([], "refused")
    return plan.outcomes[name].cause


@pytest.mark.parametrize("name", ["cp3", "w4"])
def test_only_remove_takes_a_working_host(scene, name):
    assert "cleanjoin.k8s.remove" in refusal(scene, "cleanup", name)
    assert _leavers.plan("replace", scene.lineup(name)).outcomes[name].outcome == "unchanged"
    assert leaver(scene, "remove", name).drains


def test_a_voter_that_answers_is_for_remove_even_with_no_node(scene):
    del scene.nodes[3]
    assert "only remove" in refusal(scene, "cleanup", "cp3")
    assert leaver(scene, "remove", "cp3").member_id == "a3"


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_inventory_address_that_leads_to_another_host_changes_nothing(scene, operation):
    scene.hosts["cp3"] = replace(scene.hosts["cp1"], name="cp3")
    assert "so does cp1" in refusal(scene, operation, "cp3")


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_blank_host_with_a_working_hosts_name_does_not_take_its_place(scene, operation):
    scene.reimage("cp5", hostname="n3")
    assert _leavers.plan(operation, scene.lineup("cp5")).departures == []


def test_a_member_that_answers_stays_while_its_host_cannot_be_seen(scene):
    scene.cut_ssh("cp3")
    assert "answers" in refusal(scene, "remove", "cp3")


def test_a_dead_host_is_found_by_its_address_and_must_stay_dead(scene):
    scene.power_off("cp3")
    found = leaver(scene, "remove", "cp3")
    assert (found.member_id, found.node_uid, found.node_must_be_silent) == ("a3", "u3", True)
    assert (found.voter_may_answer, found.cleans_host, found.drains) == (False, False, False)


def test_the_inventorys_name_is_only_a_hint(scene):
    scene.power_off("cp3")
    scene.hosts["n3"] = replace(scene.hosts.pop("cp3"), name="n3", reached_at=["203.0.113.3"])
    assert "cleanjoin_old_name=n3" in refusal(scene, "remove", "n3")
    scene.hosts["n3"] = replace(scene.hosts["n3"], settings={"old_name": "n3"})
    assert leaver(scene, "remove", "n3").member_id == "a3"


def test_one_hosts_name_and_anothers_address_are_ambiguous(scene):
    scene.power_off("w4")
    scene.reimage("cp3", hostname="n4")
    del scene.hosts["w4"]
    assert "cannot all be one host's" in refusal(scene, "replace", "cp3")


def test_the_data_of_some_other_etcd_is_not_the_hosts_to_lose(scene):
    scene.hosts["w4"].facts["etcd_data"] = {"member_id": "b1", "cluster_id": "e2"}
    assert not leaver(scene, "remove", "w4").cleans_etcd_data


def test_the_endpoints_host_is_only_replaced_and_only_at_its_address(scene):
    scene.endpoint = ["10.0.0.1"]
    assert "controlPlaneEndpoint" in refusal(scene, "remove", "cp1")
    scene.reimage("cp1", addresses=["10.0.0.9"])
    assert "must have the address 10.0.0.1" in refusal(scene, "replace", "cp1")
    scene.reimage("cp1")
    assert leaver(scene, "replace", "cp1").member_id == "a1"


@pytest.mark.parametrize("answers", [["127.0.1.1"], ["10.0.0.1", "2001:db8::1"], []])
def test_the_endpoints_host_is_known_however_its_name_resolves(scene, answers):
    scene.server, scene.endpoint = "https://n1.example.com:6443", answers
    assert "controlPlaneEndpoint" in refusal(scene, "remove", "cp1")
    assert leaver(scene, "remove", "cp2").member_id == "a2"


@pytest.mark.parametrize("answers", [["127.0.0.1"], ["10.0.0.1", "10.0.0.2"]])
def test_an_endpoint_that_leads_to_several_hosts_holds_none(scene, answers):
    scene.endpoint = answers
    assert leaver(scene, "remove", "cp1").member_id == "a1"


@pytest.mark.parametrize("machine_id", ["m4", "its own"])
def test_a_clone_is_cleaned_and_its_originals_node_stays(scene, machine_id):
    scene.reimage("w5", hostname="n4", machine_id=machine_id, has_files=True, traces=["kubelet.conf"])
    assert leaver(scene, "remove", "w5").node_uid == ""
    scene.power_off("w4")
    assert "so does w4" in refusal(scene, "remove", "w5")


def test_a_host_that_runs_another_clusters_etcd_is_refused(scene):
    data = {"member_id": "b1", "cluster_id": "e2"}
    scene.reimage("cp5", has_files=True, runs_etcd=True, etcd_data=data, traces=["etcd.yaml"])
    assert "another cluster, e2" in refusal(scene, "cleanup", "cp5")


def test_a_voter_that_has_started_over_with_another_cluster_id_is_replaced(scene):
    scene.stop_etcd(3)
    scene.hosts["cp3"].facts["etcd_data"] = {"member_id": "b1", "cluster_id": "e2"}
    assert leaver(scene, "replace", "cp3").member_id == "a3"


def test_a_worker_whose_clock_is_off_is_not_replaced_on_that_evidence(scene):
    scene.nodes[4]["is_live"] = False
    assert leaver(scene, "replace", "w4").node_must_be_silent


def test_a_dead_host_that_matches_nothing_is_not_called_gone_while_something_dead_has_no_host(scene):
    scene.power_off("cp3")
    scene.hosts["cp3"] = replace(scene.hosts["cp3"], reached_at=["203.0.113.3"])
    assert "cleanjoin_old_name=n3" in refusal(scene, "remove", "cp3")


def test_other_files_in_etcds_folder_are_named_before_the_old_identity_goes(scene):
    scene.stop_etcd(3)
    scene.hosts["cp3"].facts["in_etcd_folder"] = ["/var/lib/etcd/member", "/var/lib/etcd/snapshot.db"]
    assert "has /var/lib/etcd/snapshot.db," in refusal(scene, "replace", "cp3")


def test_a_host_that_only_holds_the_virtual_address_may_go(scene):
    scene.hosts["cp1"].facts["addresses"] += scene.endpoint
    assert leaver(scene, "remove", "cp1").member_id == "a1"


def test_the_old_identity_stays_while_its_successor_could_not_join(scene):
    scene.reimage("cp3", problems=["kubeadm is not installed."])
    assert refusal(scene, "replace", "cp3") == "kubeadm is not installed."
    scene.power_off("cp3")
    assert "Boot its successor" in refusal(scene, "replace", "cp3")


@pytest.mark.parametrize("has_files", [False, True])
@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"kubeadm": "v1.34.3", "etcd_image": "etcd:3.5.21-0"}, "cannot join members that run etcd:3.6.5-0"),
        ({"named_files": {}}, "could not read Secrets"),
        (
            {"cgroup_v1": {"kubelet": "v1.35.0", "kind": "", "is_allowed_here": False, "fails_verification": False}},
            "It has cgroup v1",
        ),
    ],
)
def test_the_old_identity_stays_while_its_successor_does_not_fit_the_cluster(scene, facts, words, has_files):
    encryption = {"encryption-provider-config": {"path": "/keys.yaml", "digest": "d1"}}
    scene.hosts["cp1"].facts.update(etcd_image="etcd:3.6.5-0", forbids_cgroup_v1=True, named_files=encryption)
    scene.reimage("cp3", has_files=has_files, traces=["kubelet.conf"] * has_files)
    assert leaver(scene, "replace", "cp3").member_id == "a3"

    scene.hosts["cp3"].facts.update(facts)
    assert words in refusal(scene, "replace", "cp3")


def test_naming_every_control_plane_removes_none(scene):
    plan = _leavers.plan("remove", scene.lineup("cp1", "cp2", "cp3"))
    assert plan.departures == []
    assert "last working control plane" in plan.outcomes["cp1"].cause


@given(st.sets(st.integers(1, 5)), st.sets(st.integers(1, 5), min_size=1), st.sampled_from(OPERATIONS))
def test_each_planned_removal_leaves_a_working_majority(dead, named, operation):
    scene = Scene(*(f"cp{number}" for number in range(1, 6)))
    for number in dead:
        scene.reimage(f"cp{number}")
    voters = set(range(1, 6))

    plan = _leavers.plan(operation, scene.lineup(*(f"cp{number}" for number in named)))

    for departure in plan.departures:
        number = int(departure.leaver.member_id[1:])
        assert number in named
        assert number in dead or operation == "remove"
        voters.remove(number)
        assert len(voters - dead) > len(voters) / 2
    if len(dead) < 3 and named <= dead:
        assert voters.isdisjoint(named)


class TestReconcile:
    @pytest.fixture(autouse=True)
    def orphan(self, scene):
        scene.add_member(7, reachable=False, healthy=False)

    def removed(self, scene, *machines):
        return [it.leaver.member_id for it in _orphans.plan(scene.lineup(), machines).departures]

    def test_a_named_dead_member_with_no_node_goes(self, scene):
        assert self.removed(scene, Machine("a", "n1")) == ["a7"]

    @pytest.mark.parametrize(
        "change",
        [{"name": ""}, {"reachable": True}, {"name": "N4"}, {"peer_urls": ["https://10.0.0.4:2380"]}],
        ids=["unnamed", "answering", "a Node's name", "a Node's address"],
    )
    def test_any_other_member_stays(self, scene, change):
        scene.members[7].update(change)
        assert self.removed(scene) == []

    @pytest.mark.parametrize("machine", [Machine("a", ""), Machine("a", "n7"), Machine("a", "x", ("10.0.0.7",))])
    def test_a_machine_that_provisions_or_accounts_for_it_keeps_it(self, scene, machine):
        assert self.removed(scene, machine) == []

    def test_a_control_plane_with_no_node_holds_it_up_only_while_it_can_be_reached(self, scene):
        scene.reimage("cp5")
        assert self.removed(scene) == []
        scene.power_off("cp5")
        assert self.removed(scene) == ["a7"]

    def test_an_attempt_holds_it_up(self, scene):
        scene.add_attempt("w9", has_lease=True)
        assert self.removed(scene) == []

    def test_no_listing_and_external_etcd_are_refused(self, scene):
        for spoil, why in (
            (lambda it: setattr(it, "cluster", None), "No control plane"),
            (lambda it: it.cluster.update(nodes=[]), "no Node at all"),
            (lambda it: it.cluster.update(datastore="external"), "external"),
        ):
            spoil(lineup := scene.lineup())
            plan = _orphans.plan(lineup, [])
            assert (plan.departures, plan.outcomes["cp1"].outcome) == ([], "refused")
            assert why in plan.outcomes["cp1"].cause
