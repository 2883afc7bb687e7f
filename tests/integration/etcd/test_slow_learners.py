"""Slow is not dead, and stalled is not slow."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.support.etcd import Etcd, Server
from tests.support.etcd_relay import Cable
from tests.support.etcd_user import User
from tests.support.waiting import until

MEGABYTE = 1_000_000
# Too large to go with the first entries, which the leader repeats an unforeseeable number of times.
LARGE = 1_100_000
# A silent learner takes 3 s of each look. After a snapshot, it may be silent for etcd's request timeout of 7 s more.
TIMEOUTS = {"replay": 5, "snapshot": 10}

exhaustive = pytest.mark.exhaustive


@dataclass
class Sync:
    leader: Server
    learner: Server
    cables: list[Cable]

    def await_carried(self, megabytes: int) -> None:
        until("the transfer under way", lambda: sum(cable.carried for cable in self.cables) > megabytes * MEGABYTE)


def start_sync(etcd: Etcd, way: str, values: int, size: int = LARGE, stalls_after: float = Cable.stalls_after) -> Sync:
    """A learner that has begun to receive a database, at a megabyte a second."""
    cp1, cp2 = etcd.new_server(*(["--snapshot-count=5"] if way == "snapshot" else [])), etcd.new_server()
    cables = [etcd.cable_to(cp1), etcd.cable_to(cp2)]
    etcd.found([cp1])
    for number in range(values):
        assert etcd.try_ctl("put", f"ballast/{number}", stdin="x" * size).returncode == 0
    if way == "snapshot":
        # After a restart, its log begins at the last snapshot.
        cp1.kill()
        etcd.restart(cp1)
        etcd.await_serving(cp1)
    for cable in cables:
        cable.bytes_per_second, cable.stalls_after = MEGABYTE, stalls_after
    etcd.start(cp2, etcd.add_learner(cp2))
    return Sync(cp1, cp2, cables)


def assert_given_up_on(etcd: Etcd, user: User, learner: Server, timeout: int = 5) -> None:
    message = user.fails("learner_promote", peer_urls=[learner.peer_url], wait_timeout=timeout)
    # Had it been taken to advance, this would be the overall limit of ten timeouts.
    waited = re.match(r"Gave up after (\d+) s", message)
    assert waited, message
    assert int(waited[1]) < 6 * timeout, message
    assert etcd.roles() == {"cp1": "voter", "cp2": "learner"}


@pytest.mark.parametrize("way", ["replay", pytest.param("snapshot", marks=exhaustive)])
def test_a_slow_first_copy_outlasts_the_timeout(etcd: Etcd, user: User, pairing: tuple[str, str], way: str) -> None:
    if (pairing[0], way) == ("3.7", "replay"):
        pytest.xfail("etcd 3.7.1 sends each batch of raft messages backwards, so on this link its learner crawls.")
    sync = start_sync(etcd, way, values=3 * TIMEOUTS[way])

    user.changes("learner_promote", name="cp2", wait_timeout=TIMEOUTS[way])

    assert etcd.roles() == {"cp1": "voter", "cp2": "voter"}
    assert ("sending database snapshot" in sync.leader.log.read_text()) == (way == "snapshot")


@pytest.mark.parametrize("way", [pytest.param("replay", marks=exhaustive), "snapshot"])
def test_a_transfer_that_stalls_while_heartbeats_pass_is_given_up_on(etcd: Etcd, user: User, way: str) -> None:
    sync = start_sync(etcd, way, values=8, size=MEGABYTE, stalls_after=MEGABYTE / 2)

    assert_given_up_on(etcd, user, sync.learner)


@exhaustive
@pytest.mark.parametrize("way", TIMEOUTS)
@pytest.mark.parametrize("fault", ["cut", "frozen", "dead"])
def test_a_transfer_that_breaks_off_is_given_up_on(etcd: Etcd, user: User, way: str, fault: str) -> None:
    sync = start_sync(etcd, way, values=16)
    sync.await_carried(2)
    if fault == "cut":
        for cable in sync.cables:
            cable.is_cut = True
    elif fault == "frozen":
        sync.learner.freeze()
    else:
        sync.learner.kill()

    assert_given_up_on(etcd, user, sync.learner)


@exhaustive
@pytest.mark.parametrize("starts", [False, True], ids=["never-started", "client-port-blocked"])
def test_new_writes_are_no_progress_for_a_silent_learner(etcd: Etcd, user: User, starts: bool) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.new_server()
    cp2.advertised_url = etcd.reserve_url()
    if starts:
        etcd.start_learner(cp2)
    else:
        etcd.add_learner(cp2)
    done = threading.Event()

    def write() -> None:
        while not done.wait(0.2):
            assert etcd.try_ctl("put", "busy", stdin="x" * (MEGABYTE // 5)).returncode == 0

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            assert_given_up_on(etcd, user, cp2)
        finally:
            done.set()
        writing.result()
