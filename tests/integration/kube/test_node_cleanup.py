import math

import pytest

from tests.support.apiserver import NOBODY_TOKEN
from tests.support.apiserver_front import status
from tests.support.apiserver_objects import ago, csr, lease, node, pod

pytestmark = pytest.mark.xdist_group("kube")

NODES = "/api/v1/nodes"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
CSI_NODES = "/apis/storage.k8s.io/v1/csinodes"
CSRS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
PODS = "/api/v1/namespaces/default/pods"
SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods"

N2 = f"{NODES}/n2"
HELD = {"finalizers": ["example.com/hold"]}


def add_node(server, name="n2", ready="Unknown", heartbeat=600, renewed=600, lease_seconds=40, **metadata):
    """A Node with its Lease and one Pod; dead unless told otherwise. Returns its UID."""
    server.add(LEASES, lease(name, ago(renewed), lease_seconds))
    server.add(PODS, pod(f"app-{name}", name))
    return server.add(NODES, node(name, ready, ago(heartbeat), **metadata))["metadata"]["uid"]


def add_everything(server, name):
    uid = add_node(server, name)
    server.add(CSI_NODES, {"metadata": {"name": name}, "spec": {"drivers": []}})
    server.add(SYSTEM_PODS, pod(f"etcd-{name}", name, annotations={"kubernetes.io/config.mirror": "hash"}))
    server.add(CSRS, csr(f"first-{name}", f"system:node:{name}"))
    server.add(CSRS, csr(f"own-{name}", "someone"), as_user=f"system:node:{name}")
    return uid


def register_anew(server):
    server.remove(N2)
    server.add(NODES, node("n2", "Unknown", ago(600)))


def test_a_dead_node_goes_with_all_that_is_its_and_nothing_else(server, cleanup, front, home):
    for bystander in ("n20", "n", "n2.example.com"):
        add_everything(server, bystander)
    server.add(PODS, pod("n2", "n20"))
    server.add(CSRS, csr("n2", "n2"))
    server.add(LEASES.replace("kube-node-lease", "default"), lease("n2", ago(600)))
    without = server.snapshot()
    uid = add_everything(server, "n2")
    before = server.snapshot()
    expected = [
        "Node n2",
        "Lease kube-node-lease/n2",
        "CSINode n2",
        "Pod default/app-n2",
        "Pod kube-system/etcd-n2",
        "CertificateSigningRequest first-n2",
        "CertificateSigningRequest own-n2",
    ]

    preview = cleanup(check=True, diff=True, own_process=True)
    assert server.snapshot() == before
    assert {method for method, _ in front.requests} == {"GET"}

    result = cleanup(diff=True, own_process=True)
    assert server.snapshot() == without
    assert (result["failed"], result["changed"], result["uid"]) == (False, True, uid)
    assert (result["removed"], result["remaining"]) == (expected, [])
    assert result["diff"] == {"before": "\n".join(expected) + "\n", "after": ""}
    assert preview == result

    again = cleanup(uid=uid)
    assert (again["failed"], again["changed"], again["removed"]) == (False, False, [])
    assert server.snapshot() == without
    assert list(home.iterdir()) == []


def test_an_absent_nodes_leftovers_go(server, cleanup):
    add_node(server)
    server.remove(N2)
    server.send("DELETE", f"{PODS}/app-n2")  # Now it is Terminating, for ever.
    result = cleanup()
    assert (result["failed"], result["changed"], result["uid"]) == (False, True, None)
    assert result["removed"] == ["Lease kube-node-lease/n2", "Pod default/app-n2"]
    assert server.snapshot() == {}


def test_another_uid_is_refused_even_with_force(server, cleanup):
    uid = add_node(server)
    before = server.snapshot()
    result = cleanup(uid="an-older-one", force=True)
    assert (result["failed"], result["changed"]) == (True, False)
    assert f"has the UID {uid}, not an-older-one" in result["msg"]
    assert server.snapshot() == before


def test_a_node_replaced_between_look_and_delete_is_spared(server, cleanup, front):
    add_node(server)
    replaced = {}
    front.before("DELETE", N2, lambda: (register_anew(server), replaced.update(server.snapshot())))
    result = cleanup()
    assert server.snapshot() == replaced
    assert (result["failed"], result["changed"]) == (True, False)
    assert "another Node of that name" in result["msg"]


def test_a_node_that_registers_midway_keeps_the_rest(server, cleanup, front):
    add_node(server)
    front.before("DELETE", LEASES, lambda: register_anew(server))
    result = cleanup(force=True)
    assert server.snapshot().keys() == {N2, f"{PODS}/app-n2"}
    assert (result["failed"], result["changed"]) == (True, True)
    assert "A new Node n2 has registered" in result["msg"]


def test_a_node_that_registers_after_an_absence_is_spared(server, cleanup, front):
    server.add(PODS, pod("app", "n2"))
    front.before("GET", N2, lambda: register_anew(server), skip=1)
    result = cleanup(force=True)
    assert server.snapshot().keys() == {N2, f"{PODS}/app"}
    assert (result["failed"], result["changed"]) == (True, False)


def test_a_pod_that_moves_away_is_spared_and_one_that_arrives_is_not(server, cleanup, front):
    server.add(PODS, pod("db-0", "n2"))

    def shuffle():
        server.remove(f"{PODS}/db-0")
        server.add(PODS, pod("db-0", "n3"))
        server.add(PODS, pod("late", "n2"))

    front.before("DELETE", PODS, shuffle)
    assert not cleanup()["failed"]
    assert server.snapshot().keys() == {f"{PODS}/db-0"}


def test_a_lost_reply_is_still_a_change(server, cleanup, front):
    server.add(NODES, node("n2", "Unknown", ago(600)))
    front.drop_reply("DELETE", N2)
    result = cleanup()
    assert (result["failed"], result["changed"], result["removed"]) == (False, True, ["Node n2"])
    assert server.snapshot() == {}


def test_a_conflict_and_a_lost_request_are_retried(server, cleanup, front):
    add_node(server)
    front.on("DELETE", LEASES, lambda _: None)
    front.on("DELETE", PODS, lambda _: (409, "text/plain", b"modified"))
    result = cleanup()
    assert (result["failed"], result["changed"]) == (False, True)
    assert result["removed"] == ["Node n2", "Lease kube-node-lease/n2", "Pod default/app-n2"]
    assert server.snapshot() == {}


@pytest.mark.parametrize(
    ("state", "check", "sign"),
    [
        ({"ready": "False", "renewed": 0}, False, "renewed its Lease"),
        ({"ready": "True", "heartbeat": 0}, True, "reported its status"),
    ],
    ids=["no network plugin", "only a heartbeat, in check mode"],
)
def test_a_live_node_is_refused(server, cleanup, state, check, sign):
    add_node(server, lease_seconds=300, **state)
    before = server.snapshot()
    result = cleanup(check=check)
    assert server.snapshot() == before
    assert (result["failed"], result["changed"]) == (True, False)
    assert f"Node n2 is live: its kubelet {sign}" in result["msg"]


def test_a_live_node_goes_with_force(server, cleanup):
    uid = add_node(server, ready="True", heartbeat=0, renewed=0)
    assert not cleanup(uid=uid, force=True)["failed"]
    assert server.snapshot() == {}


def test_a_dead_node_that_still_says_ready_goes(server, cleanup):
    add_node(server, ready="True", lease_seconds=1)
    assert not cleanup()["failed"]
    assert server.snapshot() == {}


def test_a_live_node_with_a_slow_clock_is_refused(server, cleanup, front):
    add_node(server, ready="True", heartbeat=900, renewed=900, lease_seconds=1)

    def renew():
        path = f"{LEASES}/n2"
        server.send("PUT", path, {**server.get(path), "spec": lease("n2", ago(890), 1)["spec"]})

    front.before("GET", N2, renew, skip=1)
    assert "by a clock that is" in cleanup()["msg"]
    assert front.targets("DELETE") == []


def test_a_finalizer_on_the_node_is_named_kept_and_waited_for(server, cleanup, front):
    add_node(server, **HELD)
    result = cleanup(wait_timeout=0)
    assert (result["failed"], result["changed"], result["removed"]) == (True, True, [])
    assert "Node n2 (held by the finalizer example.com/hold)" in result["msg"]
    assert server.get(N2)["metadata"]["finalizers"] == HELD["finalizers"]
    assert len(server.snapshot()) == 3

    front.before("GET", N2, lambda: server.remove(N2), skip=2)
    assert not cleanup()["failed"]
    assert server.snapshot() == {}
    assert front.targets("DELETE").count(N2) == 1


def test_a_finalizer_on_a_leftover_does_not_keep_the_others(server, cleanup):
    add_node(server)
    server.add(PODS, pod("a-held", "n2", **HELD))
    result = cleanup(wait_timeout=0)
    assert result["failed"]
    assert result["remaining"] == ["Pod default/a-held (held by the finalizer example.com/hold)"]
    assert server.snapshot().keys() == {f"{PODS}/a-held"}


def test_a_denied_look_is_not_absence(server, cleanup):
    result = cleanup(api_key=NOBODY_TOKEN)
    assert (result["failed"], result["changed"]) == (True, False)
    assert "Forbidden" in result["msg"]
    assert "Gave up" not in result["msg"]


def test_a_denied_delete_is_reported_and_does_not_keep_the_others(server, cleanup, front):
    add_node(server)
    front.on("DELETE", LEASES, lambda _: (403, "text/plain", b"denied"), times=math.inf)
    result = cleanup()
    assert (result["failed"], result["changed"], result["remaining"]) == (True, True, ["Lease kube-node-lease/n2"])
    assert "Forbidden" in result["msg"]
    assert server.snapshot().keys() == {f"{LEASES}/n2"}


def test_a_delete_that_an_unready_server_forbids_is_no_change(server, cleanup, front):
    add_node(server)
    front.on("DELETE", "", lambda _: status(403, "Forbidden", "forbidden: User cannot delete"), times=math.inf)
    front.on("GET", "/readyz", lambda _: (500, "text/plain", b"[-]informer-sync failed: x"), times=math.inf)
    result = cleanup(wait_timeout=2)
    assert (result["failed"], result["changed"]) == (True, False)
    assert "these checks fail: informer-sync" in result["msg"]


def test_a_gateways_403_is_not_waited_for(cleanup, front):
    front.on("GET", "", lambda _: (403, "text/plain", b"denied"), times=math.inf)
    result = cleanup()
    assert "Forbidden" in result["msg"]
    assert "Gave up" not in result["msg"]


def test_a_foreign_404_is_not_absence(server, cleanup, front):
    add_node(server, ready="True", renewed=0)
    front.on("GET", N2, lambda _: (404, "text/html", b"<h1>Not Found</h1>"), times=math.inf)
    assert cleanup(wait_timeout=0)["failed"]
    assert front.targets("DELETE") == []


def test_a_dead_server_is_not_absence(cleanup, dead_url):
    result = cleanup(host=dead_url, wait_timeout=0)
    assert (result["failed"], result["changed"]) == (True, False)
    assert "waiting for a look at Node n2: The API server did not answer" in result["msg"]
