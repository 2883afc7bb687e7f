"""What a real etcd cannot be made to show at will: a learner that stays unnamed, and pages that make no sense."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import rpc
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.cluster import Cluster
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.matching import Selector
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.promotion import Promotion
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline

LEADER, TIMEOUT = "http://cp1:2379", 10


def variables(match: int, state: str) -> str:
    return json.dumps({"raft.status": {"commit": 1000, "progress": {"2": {"match": match, "state": state}}}})


@dataclass
class LeaderOfAnUnnamedLearner:
    variables_at: Callable[[float], str]
    metrics_at: Callable[[float], str] = lambda _: ""
    now: float = 0
    looks: int = 0

    def call(self, url: str, method: rpc.Method, request: rpc.Json, timeout: float) -> rpc.Json:
        first = {"ID": 1, "name": "cp1", "peerURLs": ["http://cp1:2380"], "clientURLs": [LEADER]}
        second = {"ID": 2, "peerURLs": ["http://cp2:2380"], "isLearner": True}
        return {"header": {"cluster_id": 7, "member_id": 1}, "leader": 1, "members": [first, second]}

    def page(self, url: str, path: str, timeout: float) -> str:
        if path == "/metrics":
            return self.metrics_at(self.now)
        self.looks += 1
        return self.variables_at(self.now)

    def sleep(self, seconds: float) -> None:
        self.now += seconds

    def give_up(self, selector: Selector) -> float:
        deadline = Deadline(TIMEOUT, clock=lambda: self.now, sleep=self.sleep)
        with pytest.raises(Failure, match="Gave up"):
            Promotion(Cluster(self, [LEADER]), selector, deadline, check_mode=False).run()
        return self.now


@pytest.mark.parametrize("selector", [Selector(name="cp2"), Selector(id="2")])
@pytest.mark.parametrize(("stalls_at", "gives_up_at"), [(30, 30 + TIMEOUT), (999, 10 * TIMEOUT)])
def test_an_unnamed_learner_is_waited_for_while_it_advances(
    selector: Selector, stalls_at: int, gives_up_at: int
) -> None:
    def variables_at(now: float) -> str:
        return variables(int(min(now, stalls_at)), "StateReplicate")

    leader = LeaderOfAnUnnamedLearner(variables_at)
    assert leader.give_up(selector) == pytest.approx(gives_up_at, abs=1.2)
    assert leader.looks <= leader.now + 1


@pytest.mark.parametrize(
    ("state", "bytes_per_second", "gives_up_at"),
    [("StateReplicate", 1e6, 10 * TIMEOUT), ("StateReplicate", 500, TIMEOUT), ("StateProbe", 1e6, TIMEOUT)],
)
def test_bulk_that_is_not_acknowledged_counts_once_entries_have_arrived(
    state: str, bytes_per_second: float, gives_up_at: int
) -> None:
    def metrics_at(now: float) -> str:
        return (
            f'etcd_network_peer_received_bytes_total{{From="2"}} {500 * now}\n'
            f'etcd_network_peer_sent_bytes_total{{To="23"}} {1e6 * now:e}\n'
            f'etcd_network_peer_sent_bytes_total{{To="2"}} {bytes_per_second * now:e}\n'
        )

    leader = LeaderOfAnUnnamedLearner(lambda _: variables(5, state), metrics_at)
    assert leader.give_up(Selector(id="2")) == pytest.approx(gives_up_at)


@pytest.mark.parametrize("text", ["", "<html>", "[]", "null", "{}", '{"raft.status": {"commit": 1, "progress": {}}}'])
def test_a_page_that_makes_no_sense_is_no_progress_and_no_error(text: str) -> None:
    assert LeaderOfAnUnnamedLearner(lambda _: text).give_up(Selector(id="2")) == pytest.approx(TIMEOUT)
