"""A worker's removal, up to its commit. The tests stand in for the kubelet and the controllers."""

import math
import subprocess
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import store
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup, leftovers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import LEASES, NODES, SECRETS
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster import helper
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.in_cluster.departure import Departure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Leaver, Seen

from tests.support import admission
from tests.support.apiserver_objects import ago, lease, node, pod
from tests.support.attempts import an_attempt
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("kube")

PODS = "/api/v1/namespaces/default/pods"
BUDGETS = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
ATTEMPT = replace(an_attempt("worker"), departure="remove", datastore="external", step_timeout=20)
READY = [{"type": "Ready", "status": "True"}]


@pytest.fixture
def transport():
    return "direct"


@pytest.fixture
def api(connect, server):
    yield connect()
    server.remove(f"{SECRETS}/{store.NAME}")


class Removal:
    def __init__(self, node_uid):
        self.leaver = Leaver(node_uid=node_uid, drains=True, node_must_be_silent=False)

    def step(self, name, *given, seconds=ATTEMPT.step_timeout):
        return getattr(Departure(replace(ATTEMPT, step_timeout=seconds), name), name)(*given)

    def claim(self):
        Departure(ATTEMPT, "probe")._ledger.announce()
        self.step("claim", self.leaver)

    def drain(self, seconds=ATTEMPT.step_timeout):
        self.claim()
        return self.step("drain", self.leaver, seconds=seconds).pods

    def commit(self):
        self.step("commit", self.leaver)


@pytest.fixture
def removal(server, api, monkeypatch):
    monkeypatch.setattr(helper.kube, "connect_local", lambda: api)
    monkeypatch.setattr(helper.kube, "has_server", lambda: True)
    server.add(LEASES, lease("n2", ago(0), 3600))
    return Removal(server.add(NODES, node("n2", "True", ago(0), labels={"host": "n2"}))["metadata"]["uid"])


def owner(kind, name, version="apps/v1"):
    return {"ownerReferences": [{"apiVersion": version, "kind": kind, "name": name, "uid": "u", "controller": True}]}


def run(server, name, phase="Running", grace=0, spec=None, pods=PODS, **metadata):
    """With no grace period, an evicted Pod goes without a kubelet."""
    body = pod(name, "n2", labels={"app": name.partition("-")[0]}, **metadata)
    body["spec"] |= {"terminationGracePeriodSeconds": grace, **(spec or {})}
    made = server.add(pods, body)
    server.send("PUT", f"{pods}/{name}/status", {**made, "status": {"phase": phase, "conditions": READY}})


def add_budget(server, name, app, allowed):
    server.add(BUDGETS, {"metadata": {"name": name}, "spec": {"minAvailable": 1, "selector": {"matchLabels": app}}})
    allow(server, name, allowed)


def allow(server, name, allowed):
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed, "desiredHealthy": 1, "currentHealthy": 1}
    server.send("PUT", f"{BUDGETS}/{name}/status", {**server.get(f"{BUDGETS}/{name}"), "status": status})


def names(server):
    return sorted(it["metadata"]["name"] for it in server.get(PODS)["items"])


def after_eviction(front, name, action, times=1):
    def meddle(forward):
        answer = forward()
        action()
        return answer

    front.on("POST", f"{name}/eviction", meddle, times=times)


@contextmanager
def later(seconds, action):
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def test_it_takes_the_same_pods_as_kubectl(server, removal, kubeconfig, tmp_path):
    labels = {"app": "agent"}
    template = {"metadata": {"labels": labels}, "spec": pod("", "n2")["spec"]}
    daemon_set = {"metadata": {"name": "agent"}, "spec": {"selector": {"matchLabels": labels}, "template": template}}
    server.add("/apis/apps/v1/namespaces/default/daemonsets", daemon_set)
    server.add(PODS, pod("elsewhere", "n20"))
    run(server, "agent", **owner("DaemonSet", "agent"))
    run(server, "mirror", annotations={"kubernetes.io/config.mirror": "hash"})

    def run_the_others():
        run(server, "agent-failed", "Failed", **owner("DaemonSet", "agent"))
        run(server, "orphan", **owner("DaemonSet", "deleted"))
        run(server, "lookalike", **owner("DaemonSet", "agent", "apps.example.com/v1"))
        run(server, "done", "Succeeded")
        run(server, "waiting", "Pending")
        run(server, "bare")
        run(server, "cache", spec={"volumes": [{"name": "v", "emptyDir": {}}]}, **owner("ReplicaSet", "cache"))

    run_the_others()
    options = ["--force", "--ignore-daemonsets", "--delete-emptydir-data", f"--cache-dir={tmp_path}", "--timeout=60s"]
    subprocess.run(["kubectl", f"--kubeconfig={kubeconfig}", "drain", "n2", *options], check=True)
    left_by_kubectl = names(server)
    run_the_others()

    evicted = removal.drain()

    assert names(server) == left_by_kubectl == ["agent", "elsewhere", "mirror"]
    assert {"default/bare (no controller will make it again)", "default/cache (it has an emptyDir)"} < set(evicted)


@pytest.mark.parametrize("keeps_its_name", [False, True])
def test_a_pod_that_comes_back_neither_stalls_the_removal_nor_calls_it_off(server, front, removal, keeps_its_name):
    made = []

    def make_one():
        made.append("web-0" if keeps_its_name else f"web-{len(made)}")
        run(server, made[-1], spec={"tolerations": [{"operator": "Exists"}]}, **owner("ReplicaSet", "web"))

    make_one()
    after_eviction(front, "", make_one, times=math.inf)

    assert removal.drain(seconds=5) == ["default/web-0"]
    removal.commit()

    assert (len(made), names(server)) == (2, [made[1]])
    assert removal.step("abort", False, "refuse", Seen()).use == ""
    assert removal.step("abort", False, "refuse", Seen(revisit=True)).use == f"Node n2 runs default/{made[1]}"
    assert removal.step("drain_again").pods == [f"default/{made[1]}"]


def test_a_controller_that_names_the_node_does_not_keep_it_from_going(server, front, api, removal):
    made = []

    def make_one(forward=lambda: None):
        answer = forward()
        made.append(server.add(PODS, pod(f"pinned-{len(made)}", "n2", **owner("ReplicaSet", "pinned"))))
        return answer

    make_one()
    front.on("DELETE", "/pods/", make_one, times=math.inf)

    NodeCleanup(api, "n2", force=True).run(3)

    assert (server.get(f"{NODES}/n2"), names(server)) == (None, ["pinned-1"])
    assert leftovers(api, "n2") == []


def test_the_evictions_are_asked_for_together(server, front, removal):
    together = threading.Barrier(3, timeout=10)
    for number in range(3):
        run(server, f"web-{number}")
    front.on("POST", "/eviction", lambda forward: (together.wait(), forward())[1], times=3)

    removal.drain()

    assert (names(server), together.broken) == ([], False)


def test_a_budget_is_waited_for_and_holds_up_no_other_pod(server, front, removal):
    run(server, "db")
    run(server, "web")
    add_budget(server, "keep-one", {"app": "db"}, 0)

    with pytest.raises(Failure, match=r"still has default/db \(held by the disruption budget default/keep-one"):
        removal.drain(seconds=2)
    assert names(server) == ["db"]

    after_eviction(front, "db", lambda: allow(server, "keep-one", 1))
    removal.drain()
    assert names(server) == []


def test_several_budgets_for_one_pod_are_refused_before_anything_changes(server, removal):
    run(server, "db")
    add_budget(server, "one", {"app": "db"}, 1)
    add_budget(server, "all", {}, 1)

    with pytest.raises(Refusal, match=r"default/db .* default/all and default/one"):
        removal.claim()
    assert "unschedulable" not in server.get(f"{NODES}/n2")["spec"]

    with pytest.raises(Failure, match=r"^Pod default/db cannot be evicted.* more than one PodDisruptionBudget"):
        removal.step("drain_again")


def test_several_budgets_do_not_hold_a_pod_that_does_not_run(server, removal):
    run(server, "db", "Pending")
    add_budget(server, "one", {"app": "db"}, 0)
    add_budget(server, "all", {}, 0)
    removal.drain()
    assert names(server) == []


@pytest.mark.parametrize("transport", ["direct", "kubectl", "kubernetes"])
def test_a_webhook_may_put_an_eviction_off_or_deny_it(server, removal):
    run(server, "vm")
    answers = [{"code": 429, "message": "it is migrating"}, {"message": "it cannot migrate"}]

    with (
        admission.webhook(server, "CREATE", "pods/eviction", lambda _: answers.pop(0)),
        pytest.raises(Failure, match=f'^Pod default/vm cannot be evicted.*"{admission.NAME}" .* it cannot migrate'),
    ):
        removal.drain()


def test_a_pod_in_a_namespace_that_is_being_deleted_is_waited_for(server, front, removal):
    pods = "/api/v1/namespaces/doomed/pods"
    server.send("POST", "/api/v1/namespaces", {"metadata": {"name": "doomed"}})
    run(server, "web", pods=pods)
    add = ("POST", f"{pods}?dryRun=All", admission.HEADERS, b'{"metadata": {"name": "canary"}}')
    doomed = server.send("DELETE", "/api/v1/namespaces/doomed")
    until("the namespace to admit nothing", lambda: server.exchange(*add)[0] == 403)
    front.before("POST", "web/eviction", lambda: server.remove(f"{pods}/web"), skip=1)

    removal.drain()

    assert front.targets("POST").count(f"{pods}/web/eviction") == 2
    server.send("PUT", "/api/v1/namespaces/doomed/finalize", {**doomed, "spec": {"finalizers": []}})


@pytest.mark.parametrize("is_ending_already", [False, True])
def test_a_pod_gets_its_whole_grace_period(server, front, removal, is_ending_already):
    """13 s is past the overall limit of other steps."""
    run(server, "slow", grace=600)
    if is_ending_already:
        server.send("DELETE", f"{PODS}/slow")

    with later(4 if is_ending_already else 13, lambda: server.remove(f"{PODS}/slow")):
        removal.drain(seconds=1)
        assert names(server) == []
    assert front.targets("POST").count(f"{PODS}/slow/eviction") == (not is_ending_already)


def test_what_holds_a_pod_after_its_grace_period_is_named(server, removal):
    run(server, "held", finalizers=["example.com/hold"])
    run(server, "stuck", grace=1)

    with pytest.raises(Failure, match="Gave up") as raised:
        removal.drain(seconds=2)

    assert "default/held (held by the finalizer example.com/hold)" in str(raised.value)
    assert "default/stuck (its grace period is over, and the kubelet has not stopped it" in str(raised.value)


def test_a_dead_kubelet_is_not_waited_for_but_one_whose_clock_is_off_is(server, front, removal):
    def renew(forward):
        server.send("PUT", f"{LEASES}/n2", {**server.get(f"{LEASES}/n2"), "spec": lease("n2", ago(900), 6)["spec"]})
        return forward()

    def report(ready):
        status = node("n2", ready, ago(900))["status"]
        server.send("PUT", f"{NODES}/n2/status", {**server.get(f"{NODES}/n2"), "status": status})

    run(server, "slow", grace=600)
    report("True")
    front.on("GET", f"{LEASES}/n2", renew, times=math.inf)
    began = time.monotonic()

    with later(6, lambda: report("Unknown")):
        removal.drain()

    assert 6 <= time.monotonic() - began < 300
    assert names(server) == ["slow"]


def test_a_node_that_may_not_be_deleted_stops_the_removal_before_its_commit(server, removal):
    removal.drain()
    with admission.policy(server, "DELETE", "nodes", "ask first"), pytest.raises(Failure, match="ask first"):
        removal.commit()
    assert removal.step("abort", False, "refuse", Seen()).committed is False


def test_asking_whether_the_node_may_be_deleted_does_not_delete_it(server, removal):
    removal.drain()
    removal.commit()
    assert "deletionTimestamp" not in server.get(f"{NODES}/n2")["metadata"]
