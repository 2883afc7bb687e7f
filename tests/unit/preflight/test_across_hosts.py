"""The checks that compare hosts. Each has a case in which it fires, and the nearest one in which it must not."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _surveyed
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _plan, _preflight

from tests.support.surveyed import SETTINGS, blank, cluster, joined, member, node

KEYS = {"encryption-provider-config": {"path": "/etc/kubernetes/keys.yaml", "digest": "a"}}
OTHER_KEYS = {"encryption-provider-config": {"path": "/etc/kubernetes/keys.yaml", "digest": "b"}}
LEARNER = member(9, name="", is_learner=True)


def first(**facts):
    return replace(joined("cp1", **{"cluster": cluster(), **facts}), clock=[0, 1])


def voters(*healthy, alarms=()):
    members = [member(10 + number, healthy=it, problem="timed out") for number, it in enumerate(healthy)]
    return first(etcd={"members": members, "alarms": alarms})


def recorded(kind):
    return {"attempts": [{"attempt": {"kind": kind}}], "fresh": True}


def ahead(least, most):
    return replace(blank("cp2"), clock=[least, most])


def blocked(name, *ports, was_listening=True):
    needed = [(2379, "etcd's client port"), (2380, "etcd's peer port")]
    host = blank(name, address="10.0.0.2", listener={"ports": [10250, 2379, 2380], "needed": needed})
    calls = [{"caller": "cp1", "port": port, "error": "no answer"} for port in ports]
    return replace(host, blocked=calls, was_listening=was_listening)


def with_node(**changes):
    return first(cluster=cluster(nodes=[node(1), node(7) | changes]))


# What is said of the second host; the hosts with which it is said; and those with which it must join.
CHECKS = {
    "The clock of cp2 is at least 899 s ahead of that of cp1": ([first(), ahead(900, 901)], [first(), ahead(50, 51)]),
    "at least 899 s behind that of cp1": ([first(), ahead(-900, -899)], [first(), ahead(-900, 2)]),
    "cp1 (no answer) cannot reach etcd's peer port 2380 on 10.0.0.2. Open that port towards cp2": (
        [first(), blocked("cp2", 2380)],
        [first(), blocked("cp2", 2380, was_listening=False)],
    ),
    "cannot reach etcd's client port 2379": ([first(), blocked("cp2", 2379)], [first(), blocked("cp2", 10250)]),
    "cannot reach 10.0.0.2 on any port. If that is the right address": (
        [first(), blocked("cp2", 10250, 2379, 2380)],
        [first(), blocked("cp2")],
    ),
    "the endpoint is down": (
        [first(), blank("w3", endpoint_problems=["the endpoint is down"]), blank("cp2")],
        [first(), blank("w3", endpoint_problems=["the endpoint is down"]), blank("cp2", is_endpoint=True)],
    ),
    "the endpoint is still down": (
        [
            first(),
            blank("w3", endpoint_problems=["the endpoint is still down"]),
            blank("cp2", is_endpoint=True, problems=["No disk."]),
        ],
        [first(), blank("w3", endpoint_problems=[])],
    ),
    "10.0.0.9 is not an address of this host": (
        [first(), blank("cp2", settings=SETTINGS | {"address": "10.0.0.9"})],
        [first(), blank("cp2", settings=SETTINGS | {"address": "10.0.0.2"})],
    ),
    "already has a Node n2": ([with_node(name="n2"), blank("w2")], [with_node(name="n22"), blank("w2")]),
    "Node n7 has the host's address, 10.0.0.2": (
        [with_node(addresses=["10.0.0.2"]), blank("w2", address="10.0.0.2")],
        [with_node(addresses=["172.17.0.1"]), blank("w2", address="10.0.0.2", addresses=["10.0.0.2", "172.17.0.1"])],
    ),
    "w2 and w3 lead to the same machine, N2": (
        [first(), blank("w2"), replace(blank("w2", settings=SETTINGS | {"node_name": "n3"}), name="w3")],
        [with_node(machine_id="m2"), blank("w2"), blank("w3", machine_id="m2")],
    ),
    "w3 would have the same address": (
        [first(), blank("w2", address="10.0.2.15"), blank("w3", address="10.0.2.15")],
        [first(), blank("w2", address=""), blank("w3", address="")],
    ),
    "leftovers of an earlier join: /var/lib/etcd": (
        [first(), blank("cp2", traces=["/var/lib/etcd"])],
        [first(), blank("cp2")],
    ),
    "The voter a12 (n12, https://10.0.0.12:2380) is unwell: timed out": (
        [voters(True, True, False), blank("cp2")],
        [voters(True, True, True, True, False), blank("cp2")],
    ),
    "is unwell": ([voters(True, True, False), blank("cp2")], [voters(True, True, False), blank("w2")]),
    "has raised the alarm NOSPACE": (
        [voters(True, alarms=[{"member_id": "a1", "type": "NOSPACE"}]), blank("w2")],
        [voters(True), blank("w2")],
    ),
    "The learner a9 (unnamed": (
        [first(cluster=cluster(members=[member(1), LEARNER]), records=recorded("worker")), blank("cp2")],
        [first(cluster=cluster(members=[member(1), LEARNER]), records=recorded("control_plane")), blank("cp2")],
    ),
    "differs from the encryption configuration of cp1": (
        [first(named_files=KEYS), blank("cp2", named_files=OTHER_KEYS)],
        [
            first(named_files=KEYS),
            blank("cp2", named_files=OTHER_KEYS),
            joined("cp3", cluster=cluster(), named_files=OTHER_KEYS),
        ],
    ),
    "and this one would not, so it could not read Secrets": (
        [first(named_files=KEYS), blank("cp2", named_files={})],
        [first(named_files=KEYS), blank("w2", named_files={})],
    ),
}


def decide(hosts):
    hosts = [replace(it, selected=False) if it.facts["traces"] == ["kubelet.conf"] else it for it in hosts]
    return _plan.join(hosts, [], "")[hosts[1].name]


@pytest.mark.parametrize("words", CHECKS)
def test_a_check_fires(words):
    decision = decide(CHECKS[words][0])
    assert decision.outcome == "refused"
    assert words in decision.cause


@pytest.mark.parametrize("words", CHECKS)
def test_a_check_does_not_fire(words):
    decision = decide(CHECKS[words][1])
    assert decision.kind, decision.cause


def test_all_problems_are_said_together_also_beside_leftovers():
    host = replace(blocked("cp2", 2380), clock=[900, 901])
    host.facts.update(problems=["Port 6443 is in use."], traces=["/var/lib/etcd"])
    lines = decide([with_node(name="n2"), host]).cause.splitlines()
    expected = ["leftovers", "Port 6443", "clock", "peer port", "already has a Node"]
    assert len(lines) == len(expected)
    assert all(words in line for words, line in zip(expected, lines, strict=True))


def test_before_a_bootstrap_too_all_problems_are_said_together():
    settings = SETTINGS | {"endpoint": ""}
    hosts = [
        blank("cp1", settings=settings, problems=["No disk."]),
        blank("cp2"),
        blank("w3", problems=["No kubeadm."]),
    ]
    cause = _plan.bootstrap(hosts)["cp1"].cause
    assert "No disk." in cause
    assert "needs a controlPlaneEndpoint" in cause

    others = _plan.join([replace(hosts[0], selected=False), *hosts[1:]], ["cp1"], "")
    assert (others["cp2"].outcome, others["w3"].cause) == ("skipped", "No kubeadm.")


def test_before_a_bootstrap_the_first_control_plane_is_the_measure():
    hosts = [replace(blank("cp1", named_files=KEYS), clock=[0, 1]), ahead(900, 901)]
    hosts[1].facts["named_files"] = OTHER_KEYS
    decisions = _plan.bootstrap(hosts)
    assert decisions["cp1"].outcome == "refused"
    assert "ahead of that of cp1" in decisions["cp2"].cause
    assert "differs from the encryption configuration" in decisions["cp2"].cause


def test_what_does_not_stop_a_join_is_a_warning():
    assert "cannot reach the kubelet's port 10250" in _preflight.cautions(blocked("w2", 10250), [])[0]
    assert "could not be tested" in _preflight.cautions(blocked("cp2", 2380, was_listening=False), [])[0]
    assert _preflight.cautions(blocked("w2"), []) == []


def test_a_joiner_need_not_reach_a_voter_that_is_down():
    members = [member(1), member(2), LEARNER]
    etcd = {"members": [member(1, healthy=True), member(2, healthy=False)]}
    target = _surveyed.target([first(cluster=cluster(members=members, own_server="", authority_data=""), etcd=etcd)])
    assert (target["peer_urls"], target["client_urls"]) == (["https://10.0.0.1:2380"], ["https://10.0.0.1:2379"])
