"""What a join that was handed over may take for its own. The attempt is a worker's, with its record in the Secret."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import credentials
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster import helper
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster.handover import Handover
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Seen

from tests.support.apiserver_objects import ago, node
from tests.support.attempts import an_attempt

pytestmark = pytest.mark.xdist_group("kube")

SECRETS = "/api/v1/namespaces/kube-system/secrets"
ATTEMPT = replace(an_attempt("worker"), join_tasks=True, datastore="external", addresses=["10.0.0.2"], boot_id="boot")
ACTED = Seen(has_acted=True)


@pytest.fixture
def step(api, monkeypatch):
    monkeypatch.setattr(helper.kube, "connect_local", lambda: api)
    monkeypatch.setattr(helper.kube, "has_server", lambda: True)
    return lambda name, *given, attempt=ATTEMPT: getattr(Handover(attempt, name), name)(*given)


def claim(step, peer_url="", attempt=ATTEMPT):
    Handover(attempt, "probe")._ledger.announce()
    step("claim", None, peer_url, {}, attempt=attempt)


def register(server, name="n2", machine="machine", boot="boot", address="10.0.0.2"):
    body = node(name, "False", ago(0))
    body["status"] |= {"nodeInfo": {"machineID": machine, "bootID": boot}}
    body["status"]["addresses"] = [{"type": "InternalIP", "address": address}]
    return server.add("/api/v1/nodes", body)["metadata"]["uid"]


def add_token(server, token_id):
    server.add(SECRETS, {"metadata": {"name": f"bootstrap-token-{token_id}"}, "type": "bootstrap.kubernetes.io/token"})


@pytest.mark.parametrize(("machine", "is_ours"), [("machine", True), ("another", False)])
def test_a_node_that_came_under_the_claim_is_its_own_if_it_is_this_machines(server, step, machine, is_ours):
    claim(step)
    uid = register(server, "by-another-name", machine)
    assert step("find_node", Seen()).uid == (uid if is_ours else "")


@pytest.mark.parametrize(
    ("seen", "is_ours"),
    [
        ({"name": "a-clone-behind-nat", "boot": "another"}, False),
        ({"boot": "another", "address": "10.0.0.3"}, False),
        ({"address": "10.8.0.2"}, True),  # The tasks have set up a VPN.
    ],
)
def test_a_clones_node_is_not_its_own(server, step, seen, is_ours):
    claim(step)
    uid = register(server, **seen)
    assert step("find_node", Seen()).uid == (uid if is_ours else "")


def test_the_node_for_which_the_claim_was_refused_is_not(server, step):
    register(server)
    with pytest.raises(Refusal, match="already has a Node"):
        claim(step)

    assert step("find_node", Seen()).name == ""
    assert step("release", Seen(), True, False).residue == []
    assert step("find_node", Seen()).name == ""


def test_a_node_from_after_its_time_is_a_later_joins_also_when_the_claim_is_gone(server, step, monkeypatch):
    attempt = replace(ATTEMPT, kind="control_plane", datastore="etcd")
    monkeypatch.setattr(helper, "Store", lambda _: helper.store.Store(helper.kube.connect_local()))
    monkeypatch.setattr(Handover, "_etcd", type("WithNoMembers", (), {"members": list}))
    monkeypatch.setattr(Handover, "_require_working_voters", lambda _: None)
    monkeypatch.setattr(credentials, "timestamp_in", lambda _: "2020-01-01T00:00:00Z")
    claim(step, "https://10.0.0.2:2380", attempt)
    step("abort", False, "refuse", Seen(), attempt=attempt)
    step("release", ACTED, False, False, attempt=attempt)
    register(server)

    assert (
        step("abort", False, "refuse", Seen(revisit=True, is_unseen=True), attempt=attempt).superseded
        == "Node n2 has joined in its place"
    )


def test_only_a_new_token_that_the_host_has_is_revoked_and_the_record_waits_for_that(server, api, step):
    add_token(server, "before")
    claim(step)
    for token_id in ("itsown", "others"):
        add_token(server, token_id)

    assert step("release", ACTED, False, False).residue == ["any token that the join has used"]
    [listed] = step("revoke", "itsown").never_undone

    assert "others" in listed
    assert credentials.token_ids(api) == ["before", "others"]
    assert step("release", ACTED, True, False).residue == []
