from tests.support.etcd import Etcd
from tests.support.etcd_user import User


def test_an_unnamed_learner_is_removed_by_its_url_and_not_by_a_guess(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.new_server()
    etcd.add_learner(cp2)
    cp2_id = etcd.id_of(cp2)
    options = {"name": "cp2", "peer_urls": [cp2.peer_url], "state": "absent"}

    assert cp2_id in str(user.keeps("etcd_member", name="cp2", state="absent")["warnings"])
    assert "More than one" in user.fails("etcd_member", **{**options, "name": "cp1"})
    predicted = user.changes("etcd_member", check=True, **options)
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}

    removed = user.changes("etcd_member", **options)
    assert etcd.roles() == {"cp1": "voter"}
    assert removed["member"]["id"] == cp2_id
    assert removed["diff"] == predicted["diff"]
    assert cp2_id in removed["diff"]["before"]
    assert cp2_id not in removed["diff"]["after"]
    assert user.keeps("etcd_member", **options)["member"] is None


def test_a_leader_hands_over_and_is_removed_through_the_survivor(etcd: Etcd, user: User) -> None:
    cp1, cp2 = etcd.new_server(), etcd.new_server()
    to_survivor, to_leaver = etcd.relay_to(cp1), etcd.relay_to(cp2)
    etcd.found([cp1, cp2])
    etcd.make_leader(cp2)
    options = {"name": "cp2", "state": "absent", "endpoints": [cp2.advertised_url]}

    user.changes("etcd_member", check=True, **options)
    assert "move" not in to_leaver.seen
    user.changes("etcd_member", **options)

    assert etcd.roles() == {"cp1": "voter"}
    assert etcd.takes_writes()
    assert "move" in to_leaver.seen
    assert "remove" in to_survivor.seen
    assert "remove" not in to_leaver.seen


def test_a_survivor_that_crashes_right_after_the_removal_comes_back_alone(etcd: Etcd, user: User) -> None:
    cp1, cp2 = etcd.bootstrap(2)

    user.changes("etcd_member", name="cp2", state="absent")
    cp1.kill()
    cp2.kill()
    etcd.restart(cp1)

    etcd.await_serving(cp1)
    assert etcd.takes_writes()


def test_the_last_voter_is_not_removed_even_beside_a_learner(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    etcd.start_learner(etcd.new_server())

    assert "last voter" in user.fails("etcd_member", name="cp1", state="absent")
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}


def test_a_live_voter_is_not_removed_while_another_is_frozen(etcd: Etcd, user: User) -> None:
    cp1, _, cp3 = etcd.bootstrap(3)
    etcd.make_leader(cp1)
    # Once etcd allows an add, its own checks would also allow the removal.
    spare = etcd.new_server()
    etcd.add_learner(spare)
    etcd.ctl("member", "remove", etcd.id_of(spare))
    cp3.freeze()

    message = user.fails("etcd_member", name="cp2", state="absent")

    assert "would cost etcd its quorum" in message
    assert f"First start or remove cp3 ({etcd.id_of(cp3)}" in message
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter", "cp3": "voter"}
    assert etcd.takes_writes()

    user.changes("etcd_member", name="cp3", state="absent")
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}


def test_without_quorum_nothing_is_sent_and_nothing_counts_as_absent(etcd: Etcd, user: User) -> None:
    cp1, cp2 = etcd.new_server(), etcd.new_server()
    relay = etcd.relay_to(cp1)
    etcd.found([cp1, cp2])
    cp2.kill()

    for name in ("cp2", "never-a-member"):
        message = user.fails("etcd_member", name=name, state="absent", wait_timeout=0)
        assert "no quorum" in message
        assert f"cp2 at {cp2.client_url}: Connection refused" in message
    assert "remove" not in relay.seen

    etcd.restart(cp2)
    user.changes("etcd_member", name="cp2", state="absent")
    assert etcd.roles() == {"cp1": "voter"}
    assert etcd.takes_writes()


def test_membership_can_be_changed_when_the_database_is_full(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    etcd.fill()
    cp2 = etcd.new_server()

    assert user.keeps("etcd_member_info")["alarms"] == [{"member_id": etcd.id_of(cp1), "type": "NOSPACE"}]
    etcd.start(cp2, user.changes("etcd_member", name="cp2", peer_urls=[cp2.peer_url])["initial_cluster"])
    user.changes("learner_promote", name="cp2")
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    user.changes("etcd_member", name="cp2", state="absent")
    assert etcd.roles() == {"cp1": "voter"}
