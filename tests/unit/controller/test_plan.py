import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _plan
from hypothesis import given
from hypothesis import strategies as st

from tests.support.inspected import Scene
from tests.support.surveyed import SETTINGS, blank, cluster, joined, lost, member, node


def summary(decisions):
    return {name: decision.kind or decision.outcome for name, decision in decisions.items()}


UNFINISHED = {"attempt": {"id": "x", "kind": "worker"}, "can_advance": False}
COPY_OF_N2 = {"machine_id": "m2", "hostname": "n2"}
CONDITIONS = {
    "blank": lambda name, selected: blank(name, selected=selected),
    "lost": lost,
    "working": lambda name, selected: joined(name, selected=selected, cluster=cluster()),
    "down": lambda name, selected: joined(name, selected=selected, cluster_problem="no quorum"),
    "half reset": lambda name, selected: blank(name, selected=selected, traces=["/var/lib/etcd"]),
    "interrupted": lambda name, selected: blank(name, selected=selected, unfinished=UNFINISHED),
}


@given(st.lists(st.tuples(st.sampled_from(sorted(CONDITIONS)), st.booleans()), min_size=1, max_size=4))
def test_a_cluster_is_founded_only_if_every_control_plane_is_known_to_be_blank(conditions):
    hosts = [CONDITIONS[name](f"cp{number}", selected) for number, (name, selected) in enumerate(conditions, 1)]
    founders = [decision for decision in _plan.bootstrap(hosts).values() if decision.kind]
    may = all(name == "blank" for name, _ in conditions) and any(selected for _, selected in conditions)
    assert len(founders) == (1 if may else 0)


@given(st.lists(st.tuples(st.sampled_from(sorted(CONDITIONS)), st.booleans()), min_size=1, max_size=4))
def test_only_a_selected_blank_host_joins(conditions):
    hosts = [CONDITIONS[name](f"cp{number}", selected) for number, (name, selected) in enumerate(conditions, 1)]
    decisions = _plan.join(hosts, [], "")
    for host, condition in zip(hosts, conditions, strict=True):
        if host.name in decisions and decisions[host.name].kind:
            assert condition == ("blank", True)
            assert "working" in dict(conditions)


def test_the_host_that_is_the_endpoint_founds():
    assert summary(_plan.bootstrap([blank("cp1"), blank("cp2", is_endpoint=True)])) == {
        "cp1": "skipped",
        "cp2": "bootstrap",
    }


def test_the_init_configurations_name_and_address_choose_the_founder_and_bind_nobody_else():
    settings = SETTINGS | {"as_founder": {"node_name": "first", "address": "10.0.0.2"}}
    hosts = [blank(name, settings=settings) for name in ("cp1", "cp2", "cp3")]
    assert summary(_plan.bootstrap(hosts)) == {"cp1": "skipped", "cp2": "bootstrap", "cp3": "skipped"}


def test_a_worker_with_a_cluster_forbids_a_second():
    assert summary(_plan.bootstrap([blank("cp1"), joined("w2")])) == {"cp1": "refused", "w2": "refused"}


def test_a_refused_control_plane_stops_the_control_planes_and_a_refused_worker_nobody():
    first, broken = joined("cp1", cluster=cluster()), {"problems": ["kubeadm is not installed."]}
    assert summary(_plan.join([first, blank("cp2"), blank("cp3", **broken), blank("w4")], [], "")) == {
        "cp1": "unchanged",
        "cp2": "skipped",
        "cp3": "refused",
        "w4": "worker",
    }
    assert summary(_plan.join([first, blank("cp2"), blank("w3", **broken), blank("w4")], [], "")) == {
        "cp1": "unchanged",
        "cp2": "control_plane",
        "w3": "refused",
        "w4": "worker",
    }


@pytest.mark.parametrize(
    ("seen", "hosts", "why"),
    [
        (cluster(members=[member(1), member(2, name="")]), [blank("cp2")], "etcd member a2 (unnamed"),
        (cluster(members=[member(1), member(9, name="n2")]), [blank("cp2")], "etcd member a9"),
        (cluster(nodes=[node(1), node(2)]), [blank("w2")], "already has a Node n2"),
        (cluster(configuration={}), [blank("cp2")], "no controlPlaneEndpoint"),
        (cluster(members=[]), [blank("w2")], "external"),
        (cluster(), [blank("w2"), blank("w3", hostname="n2")], "w3 would have the same Node name"),
        (cluster(), [blank("w2", hostname="under_score")], "The name is its hostname"),
        (cluster(), [blank("w2", unfinished=UNFINISHED)], "cleanjoin.k8s.recover --limit w2"),
        (cluster(), [joined("w2")], "has no Node"),
        (cluster(), [joined("w2", authorities=["other"])], "another cluster"),
        (cluster(), [joined("cp2", cluster=cluster(uid="two"))], "another cluster"),
        (cluster(nodes=[node(1), node(2)]), [joined("w2", machine_id="reimaged")], "has no Node"),
        (cluster(nodes=[node(2) | {"addresses": ["10.0.0.2"]}]), [joined("w3", **COPY_OF_N2)], "has no Node"),
        (cluster(nodes=[node(1), node(2)]), [joined("cp2", runs_api_server=False)], "joined as a worker"),
        (cluster(nodes=[node(1), node(2)]), [joined("cp2", cluster_problem="down")], "no voting member"),
    ],
)
def test_a_join_is_refused_by_name(seen, hosts, why):
    decision = _plan.join([joined("cp1", cluster=seen), *hosts], [], "")[hosts[0].name]
    assert decision.outcome == "refused"
    assert why in decision.cause


def test_the_endpoints_host_joins_before_the_others():
    scene = Scene("cp1", "cp2", "cp3", "w4")
    scene.server = "https://10.0.0.3:6443"
    lineup = scene.lineup()
    assert [host.name for host in _plan.in_turn(lineup.hosts, lineup.cluster)] == ["cp3", "cp1", "cp2", "w4"]
