"""What is wrong on a control plane keeps out those that it would make fail, and nobody else."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _surveyed
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _control_planes, _plan

from tests.support.surveyed import blank, cluster, etcd_flags, expired, joined, member

RIGHT, LOCAL = "https://10.0.0.1:2380", "https://127.0.0.1:2380"
UPDATE = f"exec etcd-n1 -- etcdctl --cacert=ca member update a1 --peer-urls={RIGHT}"


def hosts_with(registered=RIGHT, facts=None, **flags):
    seen = cluster(members=[member(1, peer_urls=[registered])], own_server="https://10.0.0.1:6443", authority_data="")
    return [joined("cp1", cluster=seen, etcd_flags=etcd_flags(1, **flags), **facts or {}), blank("cp2"), blank("w3")]


@pytest.mark.parametrize(
    ("registered", "flags"),
    [
        ("http://localhost:2380", {}),
        ("https://[::1]:2380", {}),
        ("https://0.0.0.0:2380", {}),
        ("http://10.0.0.1:2380", {}),
        ("https://10.0.0.1:2390", {}),
        ("https://10.0.0.9:2380", {"listen_urls": ["https://0.0.0.0:2380"]}),
        ("https://gone:2380", {"resolved": {"gone": []}}),
        ("https://moved:2380", {"resolved": {"moved": ["10.0.0.9"]}}),
        (LOCAL, {"peer_urls": [LOCAL], "listen_urls": [LOCAL]}),
        (RIGHT, {"listen_urls": [LOCAL]}),
    ],
)
def test_a_peer_url_that_cannot_be_reached_keeps_out_only_control_planes_and_is_not_dialed(registered, flags):
    hosts = hosts_with(registered, **flags)
    decisions = _plan.join(hosts, [], "")
    assert (decisions["cp1"].outcome, decisions["cp2"].outcome) == ("unchanged", "refused")
    assert decisions["w3"].kind == "worker"
    assert f"at the peer URL {registered}" in decisions["cp2"].cause
    assert decisions["cp2"].cause.endswith(UPDATE)
    assert ("--listen-peer-urls" in decisions["cp2"].cause) == (flags.get("listen_urls") == [LOCAL])
    target = _surveyed.target(hosts)
    assert (target["peer_urls"], target["member_addresses"]) == ([], ["10.0.0.1"])


@pytest.mark.parametrize(
    ("registered", "flags", "caution"),
    [
        (RIGHT, {}, ""),
        ("https://203.0.113.1:2380", {"peer_urls": ["https://203.0.113.1:2380"]}, ""),
        ("https://n1:2380", {"resolved": {"n1": ["127.0.1.1"]}}, UPDATE),
        ("https://n1:2380", {"resolved": {"n1": ["10.0.0.1"]}}, UPDATE),
        (RIGHT, {"name": "other"}, "restart etcd"),
    ],
)
def test_one_that_may_work_keeps_out_nobody(registered, flags, caution):
    hosts = hosts_with(registered, **flags)
    assert _plan.join(hosts, [], "")["cp2"].kind == "control_plane"
    assert [caution in it for it in _control_planes.cautions(hosts[1], hosts)] == ([True] if caution else [])
    assert _control_planes.cautions(hosts[2], hosts) == []
    assert _surveyed.target(hosts)["peer_urls"] == [registered]


def test_an_expired_peer_certificate_keeps_out_only_control_planes():
    decisions = _plan.join(hosts_with(facts=expired("etcd-peer")), [], "")
    assert decisions["cp2"].cause == "cp1: etcd-peer expired on Monday. To renew, on that host: renew etcd-peer."
    assert decisions["w3"].kind == "worker"


def test_an_api_servers_certificate_is_named_to_a_host_that_the_endpoint_has_failed():
    hosts = hosts_with(facts=expired("apiserver"))
    hosts[2].facts["endpoint_problems"] = ["It is not trusted."]
    decisions = _plan.join(hosts, [], "")
    assert decisions["cp2"].kind == "control_plane"
    assert "cp1: apiserver expired on Monday" in decisions["w3"].cause
