"""Labels and taints on a real API server: of Nodes that are in the cluster, and at a join's commit."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import local
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations import labels
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster.handover import Handover
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Seen

from tests.support import admission
from tests.support.apiserver_front import status
from tests.support.apiserver_objects import ago, node
from tests.support.attempts import an_attempt

pytestmark = pytest.mark.xdist_group("kube")

NODES = "/api/v1/nodes"
ROLE = "node-role.kubernetes.io/worker"
WANTED = {"labels": {ROLE: ""}, "taints": [{"key": "gpu", "value": "1", "effect": "NoExecute"}]}
ATTEMPT = replace(an_attempt("worker"), join_tasks=True, datastore="external", labels_and_taints=WANTED)


@pytest.fixture(autouse=True)
def on_a_control_plane(api, monkeypatch):
    monkeypatch.setattr(local, "connect_local", lambda: api)
    monkeypatch.setattr(local, "has_server", lambda: True)


def register(server, name="n2"):
    body = node(name, "False", ago(0), labels={"theirs": "1"})
    body["spec"] = {"taints": [{"key": "theirs", "effect": "NoSchedule"}]}
    body["status"]["nodeInfo"] = {"machineID": "machine"}
    return server.add(NODES, body)["metadata"]["uid"]


def seen(server, name="n2"):
    """The keys of its labels and of its taints, but for the one that the API server adds to a new Node."""
    found = server.get(f"{NODES}/{name}")
    return {*found["metadata"]["labels"]}, {it["key"] for it in found["spec"]["taints"] if "not-ready" not in it["key"]}


AS_IT_WAS, AS_WANTED = ({"theirs"}, {"theirs"}), ({"theirs", ROLE}, {"theirs", "gpu"})


def take(*uids, wanted=WANTED, timeout=10, only_look=False):
    request = labels.Request(dict.fromkeys(uids, wanted), timeout)
    return [*labels.take(request, only_look=only_look)["nodes"].values()]


@pytest.mark.parametrize("transport", ["kubectl", "direct"])
def test_they_are_set_in_one_write_kept_and_dropped(server, front, connect, monkeypatch):
    monkeypatch.setattr(local, "connect_local", connect)
    uid = register(server)

    [planned] = take(uid, only_look=True)
    assert (len(planned["changes"]), seen(server)) == (2, AS_IT_WAS)
    assert take(uid) == [planned]
    assert take(uid) == [{"changes": [], "error": "", "is_open": False}]
    assert (seen(server), front.targets("PUT")) == (AS_WANTED, [f"{NODES}/n2"])

    take(uid, wanted={"labels": {}})
    assert seen(server) == ({"theirs"}, {"theirs", "gpu"})
    take(uid, wanted={"taints": []})
    assert seen(server) == AS_IT_WAS
    assert "annotations" not in server.get(f"{NODES}/n2")["metadata"]


def test_nodes_that_are_as_they_should_be_cost_one_request(server, front):
    uids = [register(server, f"n{number}") for number in range(5)]
    take(*uids)
    front.requests.clear()
    take(*uids)
    assert [method for method, _ in front.requests] == ["GET"]


def test_a_taint_that_a_controller_adds_meanwhile_is_not_lost(server, front):
    def taint():
        found = server.get(f"{NODES}/n2")
        found["spec"]["taints"].append({"key": "meanwhile", "effect": "NoSchedule"})
        server.send("PUT", f"{NODES}/n2", found)

    uid = register(server)
    front.before("PUT", NODES, taint)
    assert take(uid)[0]["error"] == ""
    assert seen(server)[1] == {"theirs", "gpu", "meanwhile"}


def test_a_node_that_takes_the_name_meanwhile_is_left_alone(server, front):
    uid = register(server)
    front.before("PUT", NODES, lambda: (server.remove(f"{NODES}/n2"), register(server)))
    assert take(uid) == [{"changes": [], "error": "Its Node has been deleted meanwhile.", "is_open": False}]
    assert seen(server) == AS_IT_WAS


def test_a_write_whose_reply_is_lost_is_still_reported(server, front):
    uid = register(server)
    front.drop_reply("PUT", NODES)
    [report] = take(uid)
    assert (len(report["changes"]), report["error"], seen(server)) == (2, "", AS_WANTED)


def test_a_write_that_has_no_effect_is_not_taken_at_its_word(server, front):
    uid = register(server)
    front.on("PUT", NODES, lambda _: (200, "application/json", b"{}"), times=float("inf"))
    assert "sets Node n2 back" in take(uid, timeout=1)[0]["error"]


def test_a_write_that_an_unready_server_forbids_is_no_change(server, front):
    uid = register(server)
    front.on("PUT", NODES, lambda _: status(403, "Forbidden", "forbidden: User cannot update"), times=float("inf"))
    front.on("GET", "/readyz", lambda _: (500, "text/plain", b"[-]informer-sync failed: x"), times=float("inf"))
    [report] = take(uid, timeout=1)
    assert ("informer-sync" in report["error"], report["changes"], report["is_open"]) == (True, [], True)


def test_a_node_that_is_denied_stops_no_other(server):
    uids = register(server, "n2"), register(server, "n3")
    with admission.webhook(server, "UPDATE", "nodes", lambda it: {"message": "no"} if it["name"] == "n2" else None):
        denied, allowed = take(*uids)
    assert ("denied the request: no" in denied["error"], denied["changes"], allowed["error"]) == (True, [], "")
    assert (seen(server, "n2"), seen(server, "n3")) == (AS_IT_WAS, AS_WANTED)


@pytest.fixture
def join(server):
    """By the user's tasks, up to the commit. Its Node has no mark of ours."""
    join = Handover(ATTEMPT, "commit")
    join.announce()
    join.claim(None, "", {})
    register(server)
    return join


def test_at_a_commit_the_taints_come_before_the_joining_taint_goes(server, front, join):
    states = []
    front.on("PUT", NODES, lambda forward: (forward(), states.append(seen(server)[1]))[0], times=float("inf"))
    join.commit([])
    joining = {"theirs", "cleanjoin.k8s/joining"}
    assert (states, seen(server)) == ([joining, {*joining, "gpu"}, {"theirs", "gpu"}], AS_WANTED)


def test_a_policy_against_a_label_fails_the_join_while_it_can_be_reverted(server, join):
    def judge(request):
        return {"message": "no roles"} if ROLE in request["object"]["metadata"]["labels"] else None

    with admission.webhook(server, "UPDATE", "nodes", judge), pytest.raises(Failure, match="no roles"):
        join.commit([])
    assert not join.abort(False, "refuse", Seen()).committed


def test_a_join_that_is_in_use_gets_no_taint_that_evicts(server, join):
    join.commit_in_use(Seen())
    join.finish_commit()
    assert seen(server) == ({"theirs", ROLE}, {"theirs"})
