from concurrent.futures import ThreadPoolExecutor

from tests.support.etcd import Etcd
from tests.support.etcd_user import User
from tests.support.waiting import until


def test_promotion_waits_for_the_learner_to_start(etcd: Etcd, user: User) -> None:
    cp1, cp2 = etcd.new_server(), etcd.new_server()
    relay = etcd.relay_to(cp1)
    etcd.found([cp1])
    initial_cluster = etcd.add_learner(cp2)

    message = user.fails("learner_promote", peer_urls=[cp2.peer_url], wait_timeout=0)
    assert "has never started" in message
    assert "peer port" in message

    relay.seen.clear()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(user.changes, "learner_promote", name="cp2")
        until("a second look", lambda: relay.seen.count("list") > 1)
        etcd.start(cp2, initial_cluster)
        promoted = waiting.result()

    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    assert promoted["member"] == {
        "id": etcd.id_of(cp2),
        "name": "cp2",
        "peer_urls": [cp2.peer_url],
        "client_urls": [cp2.client_url],
        "is_learner": False,
    }
    assert user.keeps("learner_promote", id=etcd.id_of(cp2).upper())["member"] == promoted["member"]
    assert "No etcd member has name cp9" in user.fails("learner_promote", name="cp9")


def test_check_mode_shows_the_promotion_and_a_learner_is_never_the_endpoint(etcd: Etcd, user: User) -> None:
    (cp1,) = etcd.bootstrap(1)
    cp2 = etcd.new_server()
    relay = etcd.relay_to(cp2)
    etcd.start_learner(cp2)
    options = {"name": "cp2", "endpoints": [cp2.advertised_url, cp1.client_url]}

    assert "it is a learner" in user.fails("learner_promote", name="cp2", endpoints=[cp2.advertised_url])
    predicted = user.changes("learner_promote", check=True, **options)
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    diff = user.changes("learner_promote", **options)["diff"]

    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    assert set(relay.seen) == {"status"}
    assert predicted["diff"] == diff
    assert diff["after"] == diff["before"].replace("learner", "voter") != diff["before"]


def test_a_learner_that_caught_up_and_died_is_not_promoted(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.start_learner(etcd.new_server())
    cp2.kill()

    assert "does not answer" in user.fails("learner_promote", name="cp2", wait_timeout=1)

    # Nor can an etcd of another cluster vouch for it by answering at its address.
    stranger = etcd.new_server()
    stranger.client_url = stranger.advertised_url = cp2.client_url
    etcd.found([stranger])
    assert "another cluster" in user.fails("learner_promote", name="cp2", wait_timeout=0)

    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    assert etcd.takes_writes()


def test_a_learner_that_answers_but_is_cut_off_from_the_leader_is_not_promoted(etcd: Etcd, user: User) -> None:
    cp1, cp2 = etcd.new_server(), etcd.new_server()
    cables = [etcd.cable_to(cp1), etcd.cable_to(cp2)]
    etcd.found([cp1])
    etcd.start_learner(cp2)
    until("the learner level", lambda: etcd.status(cp2)["raftAppliedIndex"] == etcd.status(cp1)["raftIndex"])
    for cable in cables:
        cable.is_cut = True

    assert "has applied only" in user.fails("learner_promote", name="cp2", wait_timeout=0)

    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}
    assert etcd.takes_writes()


def test_the_promotion_goes_to_the_leader(etcd: Etcd, user: User) -> None:
    cp1, cp2, cp3 = (etcd.new_server() for _ in range(3))
    to_leader = etcd.relay_to(cp2)
    etcd.found([cp1, cp2])
    etcd.start_learner(cp3)
    etcd.make_leader(cp2)

    user.changes("learner_promote", name="cp3", endpoints=[cp1.client_url])

    assert "promote" in to_leader.seen
    assert etcd.roles() == {"cp1": "voter", "cp2": "voter", "cp3": "voter"}


def test_a_learner_is_not_promoted_while_quorum_would_depend_on_it(etcd: Etcd, user: User) -> None:
    cp1, _, cp3 = etcd.bootstrap(3)
    etcd.make_leader(cp1)
    etcd.start_learner(etcd.new_server())
    cp3.kill()

    for check in (True, False):
        message = user.fails("learner_promote", name="cp4", wait_timeout=0, check=check)
        assert f"cp3 ({etcd.id_of(cp3)} at {cp3.peer_url}) is unwell" in message
        assert "Start it or" in message
    assert etcd.roles()["cp4"] == "learner"

    etcd.restart(cp3)
    user.changes("learner_promote", name="cp4")
    assert etcd.roles()["cp4"] == "voter"
