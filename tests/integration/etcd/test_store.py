import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.store import Store

from tests.support.etcd import Etcd
from tests.support.etcd_user import User
from tests.support.waiting import until


def test_a_transaction_applies_only_if_every_expectation_holds(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    store = Store(user.cluster())

    assert store.transact({"/a/claim": None}, put={"/a/claim": "mine é", "/a/empty": "", "/a0": "beside"})
    assert not store.transact({"/a/claim": None}, put={"/a/claim": "theirs"})
    assert not store.transact({"/a/claim": "mine é", "/a/empty": None}, delete=["/a/claim"])
    assert not store.transact({"/a/missing": ""}, delete=["/a/claim"])
    assert etcd.ctl("get", "/a/claim", "--print-value-only") == "mine é\n"
    assert [store.get(key) for key in ("/a/claim", "/a/empty", "/a/missing")] == ["mine é", "", None]
    assert store.keys("/a/", 10) == ["/a/claim", "/a/empty"]
    assert store.keys("/a/", 1) == ["/a/claim"]
    assert store.keys("/b/", 10) == []

    assert store.transact({"/a/claim": "mine é", "/a/empty": ""}, put={"/a/done": "yes"}, delete=["/a/claim"])
    assert etcd.ctl("get", "--prefix", "/a/", "--keys-only").split() == ["/a/done", "/a/empty"]


def test_a_transaction_whose_reply_is_lost_is_unknown_and_not_sent_again(etcd: Etcd, user: User) -> None:
    relay = etcd.relay_to(etcd.new_server())
    etcd.found(etcd.servers)
    store = Store(user.cluster())
    relay.drop_reply_to("txn")

    with pytest.raises(Pending):
        store.transact({"claim": None}, put={"claim": "mine"})

    assert relay.dropped == ["txn"]
    assert relay.seen.count("txn") == 1
    assert store.get("claim") == "mine"


def test_a_full_database_takes_deletions_and_no_writes(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    store = Store(user.cluster())
    assert store.transact({}, put={"claim": "mine", "record": "begun"})
    etcd.fill()

    with pytest.raises(Failure, match="NOSPACE") as raised:
        store.transact({"claim": "mine"}, put={"record": "done"})
    assert not isinstance(raised.value, Pending)
    assert not store.transact({"claim": "theirs"}, delete=["claim", "record"])
    assert store.get("record") == "begun"

    assert store.transact({"claim": "mine", "other": None}, delete=["record", "claim"])
    assert etcd.ctl("get", "claim") == etcd.ctl("get", "record") == ""


def test_reads_move_on_to_another_voter_and_are_unknown_without_quorum(etcd: Etcd, user: User) -> None:
    cp1, cp2, cp3 = etcd.bootstrap(3)
    etcd.make_leader(cp3)
    cluster = user.cluster()
    assert {member.id for member in cluster.members()} == set(etcd.members())
    assert cluster.cluster_id() == f"{etcd.status(cp1)['header']['cluster_id']:x}"

    cp1.kill()
    assert Store(cluster).transact({}, put={"key": "value"})
    assert Store(cluster).get("key") == "value"

    cp2.kill()
    with pytest.raises(Pending, match="no quorum"):
        Store(cluster).get("key")
    assert Store(cluster).items("k", needs_quorum=False) == {"key": "value"}


def test_what_is_put_for_a_time_goes_unless_it_is_put_again(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    store = Store(user.cluster())
    assert store.transact({}, put={"/a/renewed": "first"}, ttl=2)
    assert store.transact({}, put={"/a/renewed": "second"}, ttl=600)
    assert store.transact({}, put={"/a/brief": "yes"}, ttl=3)

    until("the lease to run out", lambda: not etcd.ctl("get", "/a/brief"))

    assert store.items("/a/") == {"/a/renewed": "second"}
