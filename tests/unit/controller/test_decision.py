"""The whole table of `decide`: every case, by every view of the host, by every view of the cluster."""

import itertools
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Seen
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.decision import Case, Verdict, decide
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.results import ClusterView, HostView

from tests.support.attempts import an_attempt


def every(kind, **choices):
    return [kind(**dict(zip(choices, it, strict=True))) for it in itertools.product(*choices.values())]


KINDS = [an_attempt(kind) for kind in ("bootstrap", "control_plane", "worker")]
ATTEMPTS = [*KINDS, *(replace(it, departure="remove") for it in KINDS[1:])]
BOTH = (False, True)
CASES = every(
    Case, attempt=ATTEMPTS, name=["cp2"], if_in_use=("refuse", "commit", "revert"), revisit=BOTH, recorded=BOTH
)
CASES = [replace(it, has_begun=not it.revisit) for it in CASES]
HOSTS = [HostView(), HostView(is_live=True), HostView(state="absent"), HostView(state="absent", superseded="why")]
HOSTS += every(
    HostView,
    state=("open", "committing", "committed", "reverted", "abandoned"),
    intents=([], ["start_etcd"], ["start_etcd", "seal"], ["start_etcd", "stop"]),
    seen=every(Seen, is_unattended=BOTH, peer_url=["url"]),
    superseded=("", "why"),
    use=("", "a Pod"),
)
CLUSTERS = [ClusterView()]
CLUSTERS += every(
    ClusterView, is_known=[True], helper=("cp1", "cp2"), committed=BOTH, superseded=("", "why"), use=("", "a Pod")
)
TAKES_AWAY = {"": Verdict.ROLL_BACK, "remove": Verdict.REMOVE}


@pytest.fixture(scope="module")
def table():
    return [(*it, decide(*it)) for it in itertools.product(CASES, HOSTS, CLUSTERS)]


def changes(change):
    attempts = [replace(it, change=change) for it in KINDS[1:]]
    more = {"revisit": BOTH, "ends_maintenance": BOTH, "out_of_reach": ("", "why"), "has_begun": [True]}
    cases = every(Case, attempt=attempts, if_in_use=("refuse", "commit", "revert"), **more)
    states = ("", "absent", "open", "committed", "reverted")
    hosts = every(HostView, state=states, is_live=BOTH, superseded=("", "why"), use=("", "expired"))
    clusters = every(ClusterView, is_known=[True], committed=BOTH, in_maintenance=BOTH, superseded=("", "why"))
    return [(*it, decide(*it)) for it in itertools.product(cases, hosts, [ClusterView(), *clusters])]


def test_it_has_every_verdict(table):
    assert {verdict for *_, verdict in (*table, *changes("maintain"))} == set(Verdict)


def test_a_cordon_is_lifted_only_before_the_maintenance_after_its_commit_or_when_asked():
    for case, host, cluster, verdict in changes("maintain"):
        if verdict in (Verdict.ROLL_BACK, Verdict.ROLL_FORWARD):
            assert (cluster.is_known, host.is_live) == (True, False)
            assert cluster.committed == (verdict is Verdict.ROLL_FORWARD)
            assert cluster.committed or not cluster.in_maintenance or (case.ends_maintenance and not case.out_of_reach)


def test_certificates_go_back_only_on_a_host_that_is_seen_and_does_not_need_the_new_ones():
    for case, host, _, verdict in changes("renew_certificates"):
        if verdict is Verdict.ROLL_BACK:
            assert host.state not in ("", "committed")
            assert (host.is_live, host.superseded) == (False, "")
            assert not host.use or case.if_in_use == "revert"


def test_an_upgrade_goes_back_unless_it_has_committed_is_in_use_or_is_past_return():
    for case, host, cluster, verdict in changes("upgrade"):
        if verdict is Verdict.ROLL_BACK and host.state == "open":
            assert decide(case, replace(host, is_past_return=True), cluster) is Verdict.ROLL_FORWARD
            in_use = decide(case, host, replace(cluster, use="uncordoned"))
            assert (in_use is Verdict.ROLL_BACK) == (case.if_in_use == "revert")


def test_nothing_is_taken_away_that_is_live_superseded_or_in_use_unasked(table):
    for case, host, cluster, verdict in table:
        if verdict is TAKES_AWAY[case.attempt.departure]:
            assert (host.is_live, host.superseded, cluster.superseded) == (False, "", "")
            assert not (cluster.use and (case.attempt.departure, case.if_in_use) != ("remove", "commit"))
            assert case.attempt.departure or not host.use


def test_a_join_is_never_rolled_back_once_it_has_or_may_have_committed(table):
    for case, host, cluster, verdict in table:
        if verdict is Verdict.ROLL_BACK and not case.attempt.departure:
            assert not cluster.committed
            assert host.state not in ("committing", "committed")
            assert cluster.is_known or host.state == "open"
            assert cluster.is_known or case.attempt.kind == "bootstrap" or "seal" not in host.intents


def test_nothing_is_rolled_forward_or_removed_without_a_commit(table):
    for _, host, cluster, verdict in table:
        if verdict is Verdict.ROLL_FORWARD:
            assert cluster.committed or host.state in ("committing", "committed")
        if verdict is Verdict.REMOVE:
            assert cluster.is_known
            assert cluster.committed or host.state in ("open", "reverted")


def test_etcd_is_started_only_for_an_open_attempt_that_has_not_been_stopped(table):
    for _, host, cluster, verdict in table:
        if verdict is Verdict.RESTART_ETCD:
            assert (host.state, "stop" in host.intents, cluster.is_known) == ("open", False, False)
