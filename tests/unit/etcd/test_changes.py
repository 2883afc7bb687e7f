"""What depends on timing, and so cannot be had from a real etcd at will: a scripted one, with a clock of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import promotion, rpc
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.addition import Addition
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.change import Change, Outcome
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.cluster import Cluster
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.matching import Selector
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.removal import Removal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline

LEADER, LEARNER, PEER = "http://cp1:2379", "http://cp2:2379", "http://cp2:2380"
TIMEOUT, LEADER_INDEX = 10, 1000


def learner(member_id: int = 2) -> rpc.Json:
    return {"ID": member_id, "name": "cp2", "peerURLs": [PEER], "clientURLs": [LEARNER], "isLearner": True}


@dataclass
class ScriptedEtcd:
    second: rpc.Json | None = None
    applied_at: Callable[[float], float] = lambda _: LEADER_INDEX
    add_errors: list[tuple[int, str]] = field(default_factory=list)
    others: list[rpc.Json] = field(default_factory=list)
    now: float = 0
    leases: int = 0

    def call(self, url: str, method: rpc.Method, request: rpc.Json, timeout: float) -> rpc.Json:
        if method is rpc.STATUS:
            return {
                "header": {"cluster_id": 7, "member_id": 1 if url == LEADER else 2},
                "leader": 1,
                "isLearner": url == LEARNER,
                "raftIndex": LEADER_INDEX,
                "raftAppliedIndex": int(self.applied_at(self.now)),
            }
        assert url == LEADER
        if method is rpc.LEASE_GRANT:
            self.leases += 1
            return {"ID": self.leases}
        if method is rpc.TXN:
            return {"succeeded": True}
        if method is rpc.MEMBER_ADD:
            if self.add_errors:
                raise rpc.error_for(url, *self.add_errors.pop())
            self.second = learner()
        elif method is rpc.MEMBER_PROMOTE:
            self.second = learner() | {"isLearner": False}
        elif method is rpc.MEMBER_REMOVE:
            self.second = learner(int(request["ID"]) + 1)  # someone adds it anew at once
        first = {"ID": 1, "name": "cp1", "peerURLs": ["http://cp1:2380"], "clientURLs": [LEADER]}
        return {"members": [first, *self.others, *([self.second] if self.second else [])]}

    def sleep(self, seconds: float) -> None:
        self.now += seconds

    def run(self, kind: type[Change], timeout: int = TIMEOUT) -> Outcome:
        deadline = Deadline(timeout, clock=lambda: self.now, sleep=self.sleep)
        return kind(Cluster(self, [LEADER]), Selector(peer_urls=(PEER,)), deadline, check_mode=False).run()


@pytest.fixture(autouse=True)
def no_real_waiting(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(promotion, "MAX_LAG", 0)


def test_a_learner_that_advances_may_outlast_the_timeout() -> None:
    etcd = ScriptedEtcd(learner(), applied_at=lambda now: now * LEADER_INDEX / (5 * TIMEOUT))
    assert etcd.run(promotion.Promotion).changed
    assert etcd.now == pytest.approx(5 * TIMEOUT, abs=0.2)


@pytest.mark.parametrize(
    ("applied_at", "gives_up_at"), [(lambda now: min(now, 20), 20 + TIMEOUT), (lambda now: now, 10 * TIMEOUT)]
)
def test_one_that_stalls_or_crawls_is_given_up_on(applied_at: Callable[[float], float], gives_up_at: int) -> None:
    etcd = ScriptedEtcd(learner(), applied_at)
    with pytest.raises(Failure, match="has applied only"):
        etcd.run(promotion.Promotion)
    assert etcd.now == pytest.approx(gives_up_at, abs=0.2)
    assert etcd.second == learner()


def test_keeping_up_is_no_progress_while_a_voter_is_waited_for() -> None:
    silent = {"ID": 3, "name": "cp3", "peerURLs": ["http://cp3:2380"]}
    etcd = ScriptedEtcd(learner(), applied_at=lambda now: LEADER_INDEX + now, others=[silent])
    with pytest.raises(Failure, match=r"cp3 .* is unwell"):
        etcd.run(promotion.Promotion)
    assert etcd.now == pytest.approx(TIMEOUT, abs=0.2)
    assert etcd.second == learner()


@pytest.mark.parametrize(
    "error",
    [
        (5, "etcdserver: member not found"),
        (9, "etcdserver: member ID already exist"),
        (14, "etcdserver: unhealthy cluster"),
        (14, "etcdserver: request timed out"),
    ],
)
def test_an_add_waits_out_errors_that_pass(error: tuple[int, str]) -> None:
    assert ScriptedEtcd(add_errors=[error] * 3).run(Addition).changed


def test_an_add_that_etcd_keeps_rejecting_does_not_write_at_every_look() -> None:
    etcd = ScriptedEtcd(add_errors=[(9, "etcdserver: too many learner members in cluster")] * 999)
    with pytest.raises(Failure, match="too many learner"):
        etcd.run(Addition, timeout=120)
    assert etcd.leases < 120 / Addition.poll_interval / 4


def test_an_add_fails_at_once_on_an_error_that_lasts() -> None:
    etcd = ScriptedEtcd(add_errors=[(7, "etcdserver: permission denied")])
    with pytest.raises(Failure, match="permission denied"):
        etcd.run(Addition)
    assert etcd.now == 0


def test_a_removal_spares_the_next_member_at_the_same_url() -> None:
    etcd = ScriptedEtcd(learner(2))
    assert etcd.run(Removal).changed
    assert etcd.second == learner(3)


def test_a_joiner_whose_own_etcd_is_a_learner_finds_a_voter_by_guessing() -> None:
    assert len(Cluster(ScriptedEtcd(learner()), [LEARNER], guesses=[LEADER]).members()) == 2


@pytest.mark.parametrize("code", [9, 14])
@pytest.mark.parametrize("reason", ["rpc not supported for learner", "not capable"])
def test_a_member_that_cannot_serve_yet_gives_no_verdict_on_the_request(code: int, reason: str) -> None:
    assert isinstance(rpc.error_for(LEARNER, code, f"etcdserver: {reason}"), Pending)
