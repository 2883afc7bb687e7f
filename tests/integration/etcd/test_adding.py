import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from tests.support.etcd import Etcd
from tests.support.etcd_user import User
from tests.support.waiting import until


def test_a_learner_is_added_once_and_check_mode_only_says_so(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    cp2 = etcd.new_server()
    options = {"name": "cp2", "peer_urls": [cp2.peer_url]}
    cp1_line = f"{etcd.id_of(cp1)} cp1 {cp1.peer_url} voter"

    predicted = user.changes("etcd_member", check=True, **options)
    assert etcd.roles() == {"cp1": "voter"}
    assert set(predicted["diff"]["after"].splitlines()) == {cp1_line, f"(new) (unnamed) {cp2.peer_url} learner"}

    added = user.changes("etcd_member", **options)
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    cp2_id = etcd.id_of(cp2)
    assert added["member"] == {
        "id": cp2_id,
        "name": "",
        "peer_urls": [cp2.peer_url],
        "client_urls": [],
        "is_learner": True,
    }
    assert added["initial_cluster"] == predicted["initial_cluster"] == f"cp1={cp1.peer_url},cp2={cp2.peer_url}"
    assert added["diff"]["before"] == f"{cp1_line}\n"
    assert set(added["diff"]["after"].splitlines()) == {cp1_line, f"{cp2_id} (unnamed) {cp2.peer_url} learner"}

    again = user.keeps("etcd_member", **options)
    assert (again["member"], again["initial_cluster"]) == (added["member"], added["initial_cluster"])
    assert again["diff"]["before"] == again["diff"]["after"]


def test_a_stranger_at_the_url_or_with_the_name_is_refused(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)

    assert etcd.id_of(cp1) in user.fails("etcd_member", name="cp2", peer_urls=[cp1.peer_url])
    assert etcd.id_of(cp1) in user.fails("etcd_member", name="cp1", peer_urls=[etcd.reserve_url()])
    assert etcd.roles() == {"cp1": "voter"}


def test_another_learner_is_waited_for_and_named_but_never_evicted(etcd: Etcd, user: User) -> None:
    cp1, cp2, cp3 = (etcd.new_server() for _ in range(3))
    relay = etcd.relay_to(cp1)
    etcd.found([cp1])
    etcd.add_learner(cp2)

    for check in (True, False):
        message = user.fails("etcd_member", peer_urls=[cp3.peer_url], wait_timeout=0, check=check)
        assert f"learner unnamed ({etcd.id_of(cp2)} at {cp2.peer_url})" in message
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}

    relay.seen.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(user.changes, "etcd_member", peer_urls=[cp3.peer_url])
        until("a second try", lambda: relay.seen.count("add") > 1)
        etcd.ctl("member", "remove", etcd.id_of(cp2))
        waiting.result()
    assert etcd.roles() == {"cp1": "voter", "cp3": "learner"}


@pytest.mark.exhaustive
@pytest.mark.parametrize("pairing", list(product(("3.6", "3.7"), ("gateway", "etcd3"))), ids="-".join)
def test_there_may_be_as_many_learners_as_max_learners_says(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1, "--max-learners=2")
    cp2, cp3, cp4 = (etcd.new_server("--max-learners=2") for _ in range(3))
    etcd.add_learner(cp2)

    for check in (True, False):
        added = user.changes("etcd_member", name="cp3", peer_urls=[cp3.peer_url], wait_timeout=0, check=check)
    for check in (True, False):
        message = user.fails("etcd_member", peer_urls=[cp4.peer_url], wait_timeout=0, check=check)
        assert etcd.id_of(cp2) in message
        assert etcd.id_of(cp3) in message
    etcd.start(cp3, added["initial_cluster"])
    user.changes("learner_promote", name="cp3")

    assert etcd.roles() == {"cp1": "voter", "cp2": "learner", "cp3": "voter"}


def test_a_dead_voter_is_named_and_can_be_replaced(etcd: Etcd, user: User) -> None:
    cp1, _, cp3 = etcd.bootstrap(3)
    cp4 = etcd.new_server()
    etcd.make_leader(cp1)
    cp3.kill()

    for check in (True, False):
        message = user.fails("etcd_member", peer_urls=[cp4.peer_url], wait_timeout=0, check=check)
        assert f"cp3 ({etcd.id_of(cp3)}" in message
        assert "remove it and then add" in message

    user.changes("etcd_member", name="cp3", state="absent")
    user.changes("etcd_member", peer_urls=[cp4.peer_url])
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter", "cp4": "learner"}


def test_an_add_right_after_a_promotion_waits_out_unhealthy_cluster(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2, cp3 = etcd.new_server(), etcd.new_server()
    etcd.start(cp2, etcd.add_learner(cp2))
    user.changes("learner_promote", name="cp2")

    user.changes("etcd_member", peer_urls=[cp3.peer_url])

    assert etcd.roles() == {"cp1": "voter", "cp2": "voter", "cp3": "learner"}


def test_a_removed_member_joins_again_under_a_new_id(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.start_learner(etcd.new_server())
    old_id = etcd.id_of(cp2)

    user.changes("etcd_member", name="cp2", state="absent")
    cp2.kill()
    shutil.rmtree(cp2.data)
    added = user.changes("etcd_member", name="cp2", peer_urls=[cp2.peer_url])
    etcd.start(cp2, added["initial_cluster"])
    user.changes("learner_promote", id=added["member"]["id"])

    assert etcd.id_of(cp2) != old_id
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    assert "only part of" in user.fails("etcd_member", id=old_id, peer_urls=[cp2.peer_url], state="absent")


def test_two_spellings_of_an_ipv6_address_are_one_member(etcd: Etcd, user: User) -> None:
    etcd.found([etcd.new_server(host="::1")])
    cp2 = etcd.new_server(host="::1")
    long_form = cp2.peer_url.replace("::1", "0000:0:0:0:0:0:0:0001").upper() + "/"

    added = user.changes("etcd_member", name="cp2", peer_urls=[long_form])
    assert etcd.members()[added["member"]["id"]]["peerURLs"] == [cp2.peer_url]
    user.keeps("etcd_member", peer_urls=[cp2.peer_url])
    etcd.start(cp2, added["initial_cluster"])
    user.changes("learner_promote", peer_urls=[long_form])
    user.changes("etcd_member", peer_urls=[long_form], state="absent")

    assert etcd.roles() == {"cp1": "voter"}
