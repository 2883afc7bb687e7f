"""cleanjoin_node_labels and cleanjoin_node_taints: what they may hold, what becomes of a Node, and whose it is."""

import copy
import datetime

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import config
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules import labels as rules
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.labels import CONTROL_PLANE, Wanted, merged
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _labels as reading
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _labels, _origins
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._outcome import Outcome
from hypothesis import given
from hypothesis import strategies as st

from tests.support.surveyed import blank, cluster, joined, node

DEFAULT = f"{CONTROL_PLANE}:NoSchedule"
GPU = {"key": "gpu", "value": "true", "effect": "NoSchedule"}


def read(name, value):
    return getattr(_settings.parse({f"cleanjoin_node_{name}": value}), f"node_{name}")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("labels", {"a": 7, "b": True, "c": None, 4: 1.5}, {"a": "7", "b": "true", "c": "", "4": "1.5"}),
        ("labels", {"since": datetime.date(2024, 1, 2), "zero": 0}, {"since": "2024-01-02", "zero": "0"}),
        ("labels", ["a.io/b=c", "d=", "e", {"f": False}, "e="], {"a.io/b": "c", "d": "", "e": "", "f": "false"}),
        ("labels", "a=b, c=d\ne=f", {"a": "b", "c": "d", "e": "f"}),
        ("labels", {"k" * 63: "v" * 63}, {"k" * 63: "v" * 63}),
        ("labels", "{}", {}),
        ("labels", [], {}),
        ("labels", " ", None),
        ("taints", ["gpu=true:NoSchedule", {**GPU, "value": True}], [GPU]),
        ("taints", "a:NoExecute,a=:NoSchedule", [{"key": "a", "effect": it} for it in ("NoExecute", "NoSchedule")]),
        ("taints", "[]", []),
        ("taints", [], []),
        ("taints", None, None),
    ],
)
def test_what_people_write_is_read(name, value, expected):
    assert read(name, value) == expected


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [
        *(("labels", {it: "v"}, "but a key is") for it in ("", "a b", "/a", "a/", "A.io/b", "a/b/c", "k" * 64, "é")),
        *(("labels", {"k": it}, "but a value is") for it in ("a b", "-1", "v" * 64, "a\n", "{{ 7 }}", "a/b")),
        ("labels", {"k": ["v"]}, "not one value"),
        ("labels", ["k=a", "k=b"], "gives k two values"),
        ("labels", [7], "must be key=value"),
        ("labels", True, "must be a mapping"),
        ("labels", ",", "only commas"),
        ("labels", "{a: b}", "is not JSON"),
        ("labels", {"cleanjoin.k8s/attempt": "x"}, "only cleanjoin.k8s may set"),
        ("labels", {CONTROL_PLANE: ""}, "only kubeadm may set"),
        ("labels", {"kubernetes.io/hostname": "x"}, "only the kubelet may set"),
        ("taints", ["cleanjoin.k8s/joining:NoSchedule"], "only cleanjoin.k8s may set"),
        ("taints", ["node.kubernetes.io/not-ready:NoExecute"], "only Kubernetes may set"),
        *(("taints", [it], "but a taint is") for it in ("a=b", {"key": "a"}, {**GPU, "operator": "Equal"}, None)),
        *(("taints", [it], "the effect") for it in ("a:noschedule", "a:NoSchedule-", {**GPU, "effect": []})),
        ("taints", [{**GPU, "key": 7}], "but a key is"),
        ("taints", ["a=b=c:NoSchedule"], "but a value is"),
        ("taints", ["a=b:NoSchedule", "a=c:NoSchedule"], "two values"),
        ("taints", False, "must be a list"),
    ],
)
def test_what_kubernetes_would_reject_or_others_own_is_refused(name, value, why):
    with pytest.raises(Refusal, match=f"^cleanjoin_node_{name} .*{why}"):
        read(name, value)


def a_node(labels=(), taints=(), /, **annotations):
    metadata = {"labels": dict(labels), "annotations": {f"cleanjoin.k8s/{k}": v for k, v in annotations.items()}}
    return {"metadata": metadata, "spec": {"taints": reading.taints([*taints])}}


def taints_of(found):
    return {rules.identity(it): it.get("value") for it in found["spec"]["taints"]}


def some(keys):
    labels = st.dictionaries(st.sampled_from(keys), st.sampled_from("12"))
    pairs = st.tuples(st.sampled_from(keys), st.sampled_from(rules.EFFECTS))
    taints = st.dictionaries(pairs, st.sampled_from("12")).map(
        lambda its: [{"key": key, "value": value, "effect": effect} for (key, effect), value in its.items()]
    )
    return labels, taints


@given(st.tuples(*some("xy")), st.lists(st.builds(Wanted, *(st.none() | it for it in some("abc"))), max_size=4))
def test_after_any_history_a_node_has_the_last_that_was_asked_for_and_all_of_other_peoples(theirs, history):
    found, labels, taints = a_node(*theirs), {}, []
    for wanted in history:
        before = copy.deepcopy(found)
        found, changes = merged(found, wanted)
        labels = labels if wanted.labels is None else wanted.labels
        taints = taints if wanted.taints is None else wanted.taints

        assert found["metadata"]["labels"] == theirs[0] | labels
        assert taints_of(found) == taints_of(a_node({}, [*theirs[1], *taints]))
        assert bool(changes) == (found != before)
        assert merged(found, wanted) == (found, [])


@pytest.mark.parametrize(
    ("labels", "wanted", "stays"),
    [
        ({CONTROL_PLANE: ""}, None, True),
        ({CONTROL_PLANE: ""}, [], False),
        ({CONTROL_PLANE: ""}, [GPU], False),
        ({CONTROL_PLANE: ""}, reading.taints([DEFAULT]), True),
        ({}, [], True),  # On a worker, it is not kubeadm's.
    ],
)
def test_a_list_replaces_the_default_taint_of_a_control_plane(labels, wanted, stays):
    assert (DEFAULT in taints_of(merged(a_node(labels, [DEFAULT]), Wanted({}, wanted))[0])) == stays


def test_each_change_is_put_into_words():
    found = a_node({"old": "1", "same": "1"}, ["a:NoSchedule", "a:NoExecute"], labels="gone,old", taints="a:NoSchedule")
    after, changes = merged(found, Wanted({"same": "1", "new": ""}, reading.taints(["b=c:NoExecute"])))
    assert [*map(" ".join, changes)] == [
        *("take over the label same=1", "set the label new=", "forget the label gone", "remove the label old"),
        "set the taint b=c:NoExecute, which evicts the Pods that do not tolerate it",
        "remove the taint a:NoSchedule",
    ]
    assert [*taints_of(after)] == ["a:NoExecute", "b:NoExecute"]


def test_an_edited_annotation_cannot_have_what_kubernetes_relies_on_removed():
    found = a_node({CONTROL_PLANE: ""}, labels=CONTROL_PLANE, taints="node.kubernetes.io/unreachable:NoExecute")
    found["spec"]["taints"] = [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]
    assert merged(found, Wanted({}, []))[1] == []


def test_without_evictions_a_taint_that_is_there_stays_and_no_other_evicts():
    wanted = Wanted(None, reading.taints(["there:NoExecute", "changed=2:NoExecute", "new:NoExecute", GPU]))
    gentle = wanted.without_evictions_from(a_node({}, ["there:NoExecute", "changed=1:NoExecute"]))
    assert [it["key"] for it in gentle.taints] == ["there", "gpu"]


@pytest.mark.parametrize("has_own", [False, True])
def test_the_variable_wins_over_the_taints_of_the_documents(has_own):
    host = config.Registration("n2", "", "", "ours=1", "joining:NoSchedule", has_own_taints=has_own)
    given = {"apiVersion": "kubeadm.k8s.io/v1beta4", "nodeRegistration": {"taints": [GPU]}}
    documents = config.Documents([{**given, "kind": kind} for kind in (config.INIT, config.JOIN)])
    for made in (documents.for_init(host, "", ""), documents.for_join(host, "", ""), documents.for_join(host, "", "k")):
        assert ("gpu" in str(made)) != has_own


@pytest.mark.parametrize(
    ("name", "groups", "given", "in_documents", "distribution", "is_hinted"),
    [
        ("cp1", ["kube_node"], {}, None, "kubeadm", True),
        ("cp1", ["kube_node"], {"node_labels": {"a": "b"}}, None, "kubeadm", True),
        ("cp1", ["pool"], {"worker_group": "pool"}, None, "kubeadm", True),
        ("cp1", ["kube_node"], {"node_taints": []}, None, "kubeadm", False),
        ("cp1", ["kube_node"], {}, [], "kubeadm", False),
        ("cp1", ["kube_node"], {}, None, "k8s-snap", False),
        ("cp1", [], {}, None, "kubeadm", False),
        ("w1", ["kube_node"], {}, None, "kubeadm", False),
    ],
)
def test_the_hint_comes_only_where_kubeadm_taints_a_worker(name, groups, given, in_documents, distribution, is_hinted):
    settings, join = _settings.Settings(**given), {"apiVersion": "", "kind": config.JOIN}
    documents = config.Documents([{**join, "nodeRegistration": {"taints": in_documents}}])
    read = _origins.identity(settings, documents, config.JOIN, with_address=False)
    read |= _labels.settings_of(settings, {"group_names": groups})
    assert bool(_labels.hints(blank(name, settings=read, distribution=distribution))) == is_hinted


def test_only_a_node_that_is_that_very_hosts_is_changed():
    nodes = [
        {**node(1), "uid": "its own", "addresses": ["10.0.0.1"]},
        {**node(1), "uid": "from before it was renamed", "name": "old", "addresses": ["10.0.0.1"]},
        {**node(2), "uid": "another machine's", "machine_id": "another"},
        {**node(3), "uid": "of two hosts"},
    ]
    hosts = [joined("w1"), joined("w2"), joined("w3"), joined("alias3")]
    assert _labels.uids_of(hosts, cluster(nodes=nodes)) == {"w1": "its own"}


SET = [["set", "the label a=b"]]
LOST = {"is_lost": True, "error": "cp1 cannot be reached"}


@pytest.mark.parametrize(
    ("tries", "outcome", "done"),
    [
        ([{"error": ""}], "unchanged", []),
        ([{"changes": SET, "error": ""}], "committed", ["set the label a=b"]),
        ([{"error": "denied"}], "refused", []),
        ([{"changes": SET, "error": "timeout"}], "needs_operator", []),
        ([{"changes": SET, "error": "timeout"}, {"error": ""}], "committed", ["set the label a=b"]),
        ([LOST, {"error": "denied"}], "needs_operator", []),
        ([LOST, {"error": ""}], "committed", []),
    ],
)
def test_refused_and_unchanged_are_said_only_if_nothing_can_have_changed(tries, outcome, done):
    ended = _labels.outcome_of(Outcome("unchanged", warnings=["stays"]), tries, check_mode=False)
    assert (ended.outcome, ended.done, ended.warnings) == (outcome, done, ["stays"])
    assert bool(ended.next_steps) == (outcome == "needs_operator")
