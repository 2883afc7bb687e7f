"""What a teardown decides: whether to begin, from made-up surveys, and how to end, from the journals."""

import itertools
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.decision import Verdict
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.teardown import Part, decide
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _leavers
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._teardown import _plan

from tests.support.inspected import Scene

EVERYONE = ["cp1", "cp2", "cp3", "w4"]


@pytest.fixture
def scene():
    return Scene(*EVERYONE)


def facts(scene, name):
    return scene.hosts[name].facts


def plan(scene, *selected, confirm="lb:6443", check_mode=False, api=True, datastore="etcd", wipes=()):
    def as_surveyed(host):
        seen = host.facts and {"server": "https://lb:6443", "installation": "1 1", **host.facts}
        if "cluster" in seen:
            cluster = seen.pop("cluster")
            seen |= {"cluster": cluster | {"datastore": datastore}} if api else {}
        return replace(host, facts=seen, settings={"step_timeout": 120, "wipe": host.name in wipes})

    return _plan.plan([*map(as_surveyed, scene.lineup(*selected).hosts)], confirm, check_mode)


def leavers(found):
    return [name for name, case in found.cases.items() if case.leaver]


def refusal(found):
    [cause] = {it.cause for it in found.outcomes.values() if it.outcome == "refused"}
    assert not found.cases
    return cause


def left(found, name="cp1"):
    return "; ".join(found.cases[name].teardown.left)


def with_external_etcd(scene):
    scene.members.clear()
    for name in ("cp1", "cp2", "cp3"):
        calls(scene, name, "10.0.0.9")
        facts(scene, name).update(runs_etcd=False, etcd_data=None)
    return scene


def calls(scene, name, address):
    facts(scene, name)["reliance"] = {"on_host": [{"user": "--etcd-servers", "servers": {address: [address]}}]}


@pytest.mark.parametrize("api", [True, False])
@pytest.mark.parametrize("confirm", ["", "kubernetes", "lb", "true", "other:6443"])
def test_only_the_endpoint_confirms_it(scene, confirm, api):
    assert "If lb:6443 is the one" in refusal(plan(scene, confirm=confirm, api=api))
    assert leavers(plan(scene, confirm="https://LB:6443/", api=api)) == EVERYONE


def test_an_endpoint_on_loopback_names_no_cluster(scene):
    scene.server = "https://127.0.0.1:6443"
    for name in EVERYONE:
        facts(scene, name)["server"] = scene.server
    assert "If 127.0.0.1:6443/ca is" in refusal(plan(scene, confirm="127.0.0.1:6443"))
    assert leavers(plan(scene, confirm="127.0.0.1:6443/ca")) == EVERYONE


def test_check_mode_says_what_to_give_and_tests_what_is_given(scene):
    found = plan(scene, confirm="", check_mode=True, wipes=["w4"])
    assert not found.cases
    assert "move kubeadm's files and etcd data aside" in found.outcomes["cp1"].planned
    assert "delete kubeadm's files for good" in found.outcomes["w4"].planned
    assert found.outcomes["w4"].planned.endswith("cleanjoin_confirm_teardown=lb:6443")
    assert refusal(plan(scene, confirm="other:6443", check_mode=True))


@pytest.mark.parametrize("api", [True, False])
@pytest.mark.parametrize(
    ("name", "differences"),
    [
        ("w5", {"authorities": ["other"]}),
        ("w5", {"authorities": ["ca"], "server": "https://other:6443"}),
        ("w5", {"authorities": []}),
        ("cp5", {"authorities": ["other"], "runs_api_server": True}),
        ("cp5", {"authorities": ["ca"], "runs_api_server": True, "server": "https://10.0.0.5:6443"}),
    ],
)
def test_a_host_that_is_not_shown_to_be_in_the_cluster_is_refused_and_may_be_left_out(scene, name, differences, api):
    scene.reimage(name, has_files=True, traces=["kubelet.conf"], **differences)
    scene.hosts = {name: scene.hosts[name], **scene.hosts}
    assert f"all,!{name}" in refusal(plan(scene, api=api))
    assert leavers(plan(scene, *EVERYONE, api=api)) == EVERYONE


def test_a_worker_whose_node_was_deleted_is_still_the_clusters(scene):
    del scene.nodes[4]
    assert leavers(plan(scene)) == EVERYONE


@pytest.mark.parametrize("api", [True, False])
@pytest.mark.parametrize("name", EVERYONE)
def test_no_host_of_the_cluster_may_be_left_out(scene, name, api):
    assert f"leaves out {name}," in refusal(plan(scene, *(it for it in EVERYONE if it != name), api=api))


def test_nor_all_control_planes_though_the_workers_have_a_proxy_of_their_own(scene):
    facts(scene, "w4")["server"] = "https://localhost:6443"
    assert "leaves out cp1, cp2, cp3," in refusal(plan(scene, "w4"))


def test_a_cluster_with_the_same_ca_does_not_take_this_one_along(scene):
    scene.reimage("cp5", has_files=True, traces=["kubelet.conf"], authorities=["ca"], server="https://10.0.0.5:6443")
    assert leavers(plan(scene, "cp5", confirm="10.0.0.5:6443")) == ["cp5"]


def test_blank_hosts_are_unchanged_and_told_what_a_wipe_does_not_take(scene):
    scene.reimage("w4", held=["/var/lib/cleanjoin/X/aside"])
    found = plan(scene, wipes=["w4"])
    assert (leavers(found), found.outcomes["w4"].outcome) == (EVERYONE[:3], "unchanged")
    assert "X/aside" in found.outcomes["w4"].warnings[0]
    assert {it.outcome for it in plan(scene, "w4", confirm="").outcomes.values()} == {"unchanged"}


def test_a_live_attempt_is_refused_and_the_record_of_a_dead_one_is_not(scene):
    scene.add_attempt("w7")
    assert leavers(plan(scene)) == EVERYONE
    scene.add_attempt("w8", has_lease=True)
    assert "of w8 is live" in refusal(plan(scene))
    scene.power_off("cp2")
    scene.power_off("cp3")
    assert leavers(plan(scene)) == ["cp1", "w4"]


@pytest.mark.parametrize(
    ("found", "words"),
    [
        ({"unfinished": {"attempt": {"id": "X"}, "seems_live": True}}, "is live"),
        ({"unfinished": {"attempt": {"id": "X"}, "seems_live": False}}, "cleanjoin.k8s.recover"),
        ({"running_installer": "kubeadm"}, "kubeadm is running"),
        ({"distribution": "k8s-snap"}, "snap remove k8s --purge"),
    ],
)
def test_one_host_can_stop_it_all(scene, found, words):
    facts(scene, "w4").update(found)
    assert words in refusal(plan(scene))


def test_control_planes_out_of_reach_stop_it_only_if_they_can_serve(scene):
    scene.cut_ssh("cp3")
    assert plan(scene).cases["cp3"].out_of_reach
    scene.cut_ssh("cp2")
    assert "on cp2, cp3." in refusal(plan(scene))
    scene.power_off("cp2")
    assert leavers(plan(scene)) == ["cp1", "w4"]
    scene.power_off("cp1")
    assert "on cp1, cp2, cp3." in refusal(plan(scene))


def test_what_the_inventory_lacks_is_named_unless_it_can_serve(scene):
    del scene.hosts["cp3"], scene.hosts["w4"]
    assert "the Nodes n3, n4," in left(plan(scene))
    assert "the etcd members a3 (n3" in left(plan(scene))
    del scene.hosts["cp2"]
    assert "on a2 (n2" in refusal(plan(scene))


@pytest.mark.parametrize("api", [True, False])
def test_an_external_etcd_is_left_and_named(scene, api):
    data = {"etcd_data": {"member_id": "b1", "cluster_id": "e1"}, "in_etcd_folder": ["/var/lib/etcd/member"]}
    facts(with_external_etcd(scene), "cp1").update(data)
    found = plan(scene, api=api, datastore="external")
    assert {(it.attempt.datastore, it.leaver.cleans_etcd_data) for it in found.cases.values()} == {("external", False)}
    assert "the external etcd at 10.0.0.9" in left(found)
    assert "/var/lib/etcd/member" in left(found)

    facts(scene, "cp1")["runs_etcd"] = True
    assert "cp1: Its kubelet runs an etcd" in refusal(plan(scene, api=api, datastore="external"))


def test_a_workers_own_etcd_is_not_the_clusters(scene):
    facts(scene, "w4").update(etcd_data={"member_id": "b1", "cluster_id": "e2"})
    assert [it.leaver.cleans_etcd_data for it in plan(scene).cases.values()] == [True, True, True, False]
    facts(scene, "w4")["runs_etcd"] = True
    assert "w4: Its kubelet runs an etcd" in refusal(plan(scene))


@pytest.mark.parametrize("operation", ["remove", "cleanup", "replace"])
def test_of_the_repairs_only_remove_wipes(scene, operation):
    del scene.nodes[4]
    scene.hosts["w4"].settings["wipe"] = True
    [departure] = _leavers.plan(operation, scene.lineup("w4")).departures
    assert departure.leaver.wipes == (operation == "remove")


def test_only_a_plain_yes_wipes():
    for value, wipes in ((True, True), ("True", True), ("yes", True), (False, False), ("false", False), ("", False)):
        assert _settings.parse({"cleanjoin_wipe": value}).wipe is wipes
    for value in ("cp1", "flase", 2, ["yes"]):
        with pytest.raises(Refusal, match="cleanjoin_wipe must be true or false"):
            _settings.parse({"cleanjoin_wipe": value})


UNSEEN, ABSENT, OPEN, CALLED_OFF = Part(), Part(state="absent"), Part(state="open"), Part(state="abandoned")
COMMITTED = Part(state="open", intents=["commit_teardown"])
STOPPED = [Part(state=state, intents=["stop_workloads"]) for state in ("open", "reverted", "abandoned")]


def test_the_whole_table_of_verdicts():
    others = [UNSEEN, ABSENT, OPEN, CALLED_OFF, *STOPPED]
    for parts in itertools.product([*others, COMMITTED], others, others):
        decider, own, _ = parts
        verdict = decide(own, decider, parts)
        shows_the_commit, is_called_off = any(it in (COMMITTED, *STOPPED) for it in parts), CALLED_OFF in parts
        assert (verdict is Verdict.REMOVE) == (own in STOPPED or (shows_the_commit and not is_called_off))
        assert (verdict is Verdict.UNKNOWN) == (decider is UNSEEN and not (shows_the_commit or is_called_off))


def test_with_the_api_down_static_pods_that_call_each_other_may_be_an_external_etcd(scene):
    calls(scene, "cp1", "10.0.0.2")
    assert "may be a member of an external one" in refusal(plan(scene, api=False))


@pytest.mark.parametrize("server", ["https://localhost:6443", "https://10.0.0.1:7443"])
def test_a_worker_that_has_only_the_ca_in_common_is_another_clusters(scene, server):
    scene.reimage("w5", has_files=True, traces=["kubelet.conf"], authorities=["ca"], server=server)
    assert "w5: It belongs to another cluster" in refusal(plan(scene))
