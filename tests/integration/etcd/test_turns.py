"""The modules take turns with each other and with the roles."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.record import Ledger
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.matching import Selector
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.removal import Removal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.store import Store
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline

from tests.support.attempts import an_attempt
from tests.support.etcd import Etcd
from tests.support.etcd_relay import Relay
from tests.support.etcd_user import User
from tests.support.waiting import until

TURN = "/cleanjoin/turn"
ATTEMPT = an_attempt()
# Whether etcd's own check stops a removal depends on the seconds since a voter came or went.
UNCHECKED = "--strict-reconfig-check=false"


@pytest.fixture
def relay(etcd: Etcd) -> Relay:
    relay = etcd.relay_to(etcd.new_server())
    etcd.found(etcd.servers)
    return relay


def holder(etcd: Etcd) -> str:
    return etcd.ctl("get", TURN, "--print-value-only").strip()


def take_the_claim(user: User) -> None:
    ledger = Ledger(Store(user.cluster()), ATTEMPT)
    ledger.announce()
    ledger.open()
    assert ledger.claim() is None


def test_two_removals_at_once_leave_a_quorum_beside_a_frozen_voter(etcd: Etcd, user: User) -> None:
    cp1, _, _, cp4 = etcd.bootstrap(4, UNCHECKED)
    etcd.make_leader(cp1)
    cp4.freeze()

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda name: user.run("etcd_member", name=name, state="absent"), ["cp2", "cp3"]))

    assert etcd.takes_writes()
    refused, removed = sorted(results, key=lambda result: result["changed"])
    assert (removed["changed"], removed["failed"], refused["changed"]) == (True, False, False)
    assert "would cost etcd its quorum" in refused["msg"]
    assert len(etcd.roles()) == 3
    assert not holder(etcd)


def test_a_voter_that_another_has_just_removed_is_not_taken_for_a_dead_one(etcd: Etcd, user: User) -> None:
    cp1, cp2, _ = etcd.bootstrap(3, UNCHECKED)
    etcd.make_leader(cp1)

    def remove_cp2() -> None:
        if "cp2" in etcd.roles():
            etcd.ctl("member", "remove", etcd.id_of(cp2))
            cp2.kill()

    Removal(user.cluster(), Selector(name="cp3"), Deadline(60), False, remove_cp2).run()

    assert etcd.roles() == {"cp1": "voter"}


def test_the_turn_is_given_back_though_its_endpoint_was_the_member_removed(etcd: Etcd, user: User) -> None:
    _, cp2 = etcd.bootstrap(2, UNCHECKED)
    etcd.make_leader(cp2)
    before = etcd.revision()

    user.changes("etcd_member", name="cp2", state="absent", endpoints=[cp2.client_url])

    assert etcd.revision() > before
    assert not holder(etcd)


def test_nothing_is_sent_once_the_turn_has_passed_to_another(etcd: Etcd, user: User, relay: Relay) -> None:
    etcd.start_learner(etcd.new_server())

    def lose_the_turn() -> None:
        if holder(etcd):
            etcd.ctl("put", TURN, "another")

    with pytest.raises(Failure, match="turn ran out"):
        Removal(user.cluster(), Selector(name="cp2"), Deadline(0), False, lose_the_turn).run()

    assert "remove" not in relay.seen
    assert holder(etcd) == "another"


def test_a_killed_module_holds_the_others_up_until_its_turn_runs_out(etcd: Etcd, user: User, relay: Relay) -> None:
    cp2 = etcd.new_server()
    relay.loses = "add"
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(user.run, "etcd_member", peer_urls=[etcd.reserve_url()])
        until("its request", lambda: "add" in relay.seen)
        killed = holder(etcd)
        process = re.match(r"process (\d+) ", killed)
        assert process
        os.kill(int(process[1]), signal.SIGKILL)
        assert "gave no result" in str(adding.exception())
    relay.loses = None

    assert killed in user.fails("etcd_member", peer_urls=[cp2.peer_url], wait_timeout=0)
    user.changes("etcd_member", peer_urls=[cp2.peer_url])

    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}


def test_a_request_that_may_yet_take_effect_keeps_the_turn(etcd: Etcd, user: User, relay: Relay) -> None:
    etcd.start_learner(etcd.new_server())
    relay.hold_back("remove")

    assert "still may" in user.run("etcd_member", name="cp2", state="absent", wait_timeout=0)["msg"]

    assert "to remove the member with name cp2" in user.fails("learner_promote", name="cp2", wait_timeout=0)


def test_a_turn_whose_reply_is_lost_is_not_left_behind(etcd: Etcd, user: User, relay: Relay) -> None:
    relay.drop_reply_to("txn")

    user.fails("etcd_member", peer_urls=[etcd.reserve_url()], wait_timeout=0)

    assert relay.dropped == ["txn"]
    assert not holder(etcd)


def test_looking_and_waiting_write_nothing(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.new_server()
    etcd.add_learner(cp2)
    before = etcd.revision()

    user.keeps("etcd_member", peer_urls=[cp2.peer_url])
    user.changes("etcd_member", peer_urls=[cp2.peer_url], state="absent", check=True)
    assert "has never started" in user.fails("learner_promote", peer_urls=[cp2.peer_url], wait_timeout=1)

    assert etcd.revision() == before


def test_a_live_attempt_holds_up_every_change_but_its_own(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.start_learner(etcd.new_server())
    take_the_claim(user)
    before = etcd.revision()
    removal = {"name": "cp2", "state": "absent", "wait_timeout": 0}

    for message in (
        user.fails("etcd_member", **removal),
        user.fails("etcd_member", **removal, check=True),
        user.fails("etcd_member", **removal, env={"CLEANJOIN_WITHIN_ATTEMPT": "another"}),
        user.fails("etcd_member", peer_urls=[etcd.reserve_url()], wait_timeout=0),
        user.fails("learner_promote", name="cp2", wait_timeout=0),
    ):
        assert f"cp2 (attempt {ATTEMPT.id})" in message
    user.keeps("etcd_member", peer_urls=[cp2.peer_url], wait_timeout=0)
    assert etcd.revision() == before

    user.changes("etcd_member", **removal, env={"CLEANJOIN_WITHIN_ATTEMPT": ATTEMPT.id})
    user.changes("etcd_member", peer_urls=[etcd.new_server().peer_url], _attempt=asdict(ATTEMPT))
    assert etcd.roles() == {"cp1": "voter", "cp3": "learner"}


def test_a_module_goes_on_once_the_attempt_is_dead(etcd: Etcd, user: User, relay: Relay) -> None:
    etcd.start_learner(etcd.new_server())
    take_the_claim(user)
    relay.seen.clear()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(user.changes, "etcd_member", name="cp2", state="absent")
        until("a fourth look", lambda: relay.seen.count("list") > 3 or waiting.done())
        assert "remove" not in relay.seen
        etcd.ctl("del", f"/cleanjoin/live/{ATTEMPT.id}")
        waiting.result()

    assert etcd.roles() == {"cp1": "voter"}
    assert ATTEMPT.id in etcd.ctl("get", "/cleanjoin/claim")


def test_the_roles_wait_for_a_modules_turn(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    etcd.start_learner(etcd.new_server())
    take_the_claim(user)
    etcd.ctl("put", TURN, "a module")

    assert "a module" in user.fails("etcd_member", name="cp2", state="absent", wait_timeout=0, _attempt=asdict(ATTEMPT))


def test_a_full_database_has_no_turn_to_give_but_one_that_was_taken_counts(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.new_server()
    etcd.add_learner(cp2)
    etcd.ctl("put", TURN, "another module")
    etcd.servers.remove(cp2)  # Only a lone server can be filled.
    etcd.fill()
    removal = {"peer_urls": [cp2.peer_url], "state": "absent", "wait_timeout": 0}

    assert "another module" in user.fails("etcd_member", **removal)
    etcd.ctl("del", TURN)
    assert "NOSPACE" in str(user.changes("etcd_member", **removal)["warnings"])

    assert etcd.roles() == {"cp1": "voter"}
