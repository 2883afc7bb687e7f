import pytest

from tests.support.etcd import Etcd
from tests.support.etcd_relay import Relay
from tests.support.etcd_user import User


@pytest.fixture
def relay(etcd: Etcd) -> Relay:
    relay = etcd.relay_to(etcd.new_server())
    etcd.found(etcd.servers)
    return relay


def test_a_lost_reply_makes_no_difference_to_any_change(etcd: Etcd, user: User, relay: Relay) -> None:
    cp1, cp2 = etcd.servers[0], etcd.new_server()

    relay.drop_reply_to("add")
    added = user.changes("etcd_member", name="cp2", peer_urls=[cp2.peer_url])
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    assert added["member"]["id"] == etcd.id_of(cp2)
    assert added["initial_cluster"] == f"cp1={cp1.peer_url},cp2={cp2.peer_url}"

    etcd.start(cp2, added["initial_cluster"])
    relay.drop_reply_to("promote")
    promoted = user.changes("learner_promote", name="cp2")
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    assert not promoted["member"]["is_learner"]

    relay.drop_reply_to("remove")
    removed = user.changes("etcd_member", name="cp2", state="absent")
    assert etcd.roles() == {"cp1": "voter"}
    assert removed["member"] == promoted["member"]

    assert relay.dropped == ["add", "promote", "remove"]
    assert relay.seen.count("add") == 1
    assert etcd.takes_writes()


def test_a_request_that_commits_late_is_taken_as_ours(etcd: Etcd, user: User, relay: Relay) -> None:
    cp2 = etcd.new_server()

    relay.hold_back("add")
    added = user.changes("etcd_member", peer_urls=[cp2.peer_url])
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    assert added["member"]["id"] == etcd.id_of(cp2)

    relay.hold_back("remove")
    user.changes("etcd_member", peer_urls=[cp2.peer_url], state="absent")
    assert etcd.roles() == {"cp1": "voter"}
    assert relay.delivered_late == ["add", "remove"]


def test_giving_up_on_an_unanswered_request_says_that_it_may_take_effect(etcd: Etcd, user: User, relay: Relay) -> None:
    cp2 = etcd.new_server()
    relay.hold_back("add")

    result = user.run("etcd_member", peer_urls=[cp2.peer_url], wait_timeout=0)

    assert (result["failed"], result["changed"]) == (True, True)
    assert "still may" in result["msg"]
    user.succeeds("etcd_member", peer_urls=[cp2.peer_url])
    assert relay.delivered_late == ["add"]
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
