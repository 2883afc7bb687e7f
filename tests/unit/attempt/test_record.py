"""The commit point, over a dictionary in place of etcd."""

import contextlib
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.record import CLAIM, Ledger
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending, Refusal
from hypothesis import given
from hypothesis import strategies as st

from tests.support.attempts import an_attempt


class Store:
    def __init__(self):
        self.keys = {}
        self.fate = "arrives"
        self.in_flight = []
        self.is_full = False

    def get(self, key):
        return self.keys.get(key)

    def transact(self, expect, put=(), delete=(), ttl=0):
        if self.is_full and put:
            raise Failure("NOSPACE")
        if self.fate == "arrives late":
            self.in_flight.append((expect, put, delete))
            raise Pending("timed out")
        applied = self.apply(expect, put, delete)
        if self.fate == "reply is lost":
            raise Pending("connection reset")
        return applied

    def apply(self, expect, put, delete):
        if any(self.keys.get(key) != value for key, value in expect.items()):
            return False
        self.keys.update(put)
        for key in delete:
            self.keys.pop(key, None)
        return True


def open_record(ledger):
    ledger.announce()
    ledger.open()


@pytest.fixture
def store():
    return Store()


FATES = st.sampled_from(["arrives", "reply is lost", "arrives late"])


@given(st.lists(st.tuples(st.sampled_from(["commit", "abort", "amend", "deliver"]), FATES), max_size=12))
def test_everyone_who_learns_the_decision_learns_the_same(events):
    store = Store()
    ledger = Ledger(store, an_attempt())
    open_record(ledger)
    learned = set()
    for event, store.fate in [*events, ("abort", "arrives"), *[("deliver", "arrives")] * 12, ("abort", "arrives")]:
        with contextlib.suppress(Failure):
            if event == "commit":
                learned.add(ledger.commit([]).committed)
            elif event == "abort":
                learned.add(ledger.abort().committed)
            elif event == "amend":
                ledger.amend(peer_url="https://10.0.0.2:2380")
            elif store.in_flight:
                store.apply(*store.in_flight.pop())
    assert len(learned) == 1


def test_no_intent_can_be_written_after_the_abort(store):
    ledger = Ledger(store, an_attempt())
    open_record(ledger)
    ledger.abort()
    with pytest.raises(Failure, match="has been aborted"):
        ledger.amend(peer_url="https://10.0.0.2:2380")


def test_a_second_control_plane_waits_and_is_told_for_whom(store):
    first, second = Ledger(store, an_attempt()), Ledger(store, an_attempt(id="other", node_name="n3"))
    open_record(first)
    first.claim()
    open_record(second)

    assert second.claim() == ("cp2 (attempt 20300101T000000Z-aaaaaaaa)", "claim")
    first.abort()
    assert second.claim() == ("cp2 (attempt 20300101T000000Z-aaaaaaaa)", "")
    first.close()
    assert second.claim() is second.claim() is None
    assert store.keys[CLAIM] == "cp2 (attempt other)"


def test_a_step_that_still_waits_when_its_attempt_is_aborted_never_gets_the_claim(store):
    ledger = Ledger(store, an_attempt())
    open_record(ledger)
    ledger.abort()
    ledger.close()
    with pytest.raises(Failure, match="has been aborted"):
        ledger.claim()
    assert store.keys == {}


def test_a_committed_record_that_was_never_closed_does_not_block_its_own_machine(store):
    first, second = Ledger(store, an_attempt()), Ledger(store, an_attempt(id="other"))
    open_record(first)
    first.commit([])
    for stranger in ({"machine_id": "another"}, {"hostname": "a-clone"}):
        with pytest.raises(Refusal):
            open_record(Ledger(store, replace(an_attempt(id="third"), **stranger)))
    open_record(second)
    assert not second.read().committed


def test_a_rival_for_the_same_name_is_refused_and_its_undo_touches_nothing(store):
    open_record(Ledger(store, an_attempt()))
    before = dict(store.keys)
    rival = Ledger(store, an_attempt(id="other"))

    with pytest.raises(Refusal, match="is not finished, and holds the record /cleanjoin/attempts/n2"):
        open_record(rival)
    assert rival.abort() is None
    rival.close()
    assert store.keys == before


def test_an_attempt_can_be_aborted_and_closed_when_etcd_is_full(store):
    ledger = Ledger(store, an_attempt())
    open_record(ledger)
    open_record(ledger)
    ledger.claim()
    store.is_full = True
    assert not ledger.abort().committed
    ledger.close()
    assert store.keys == {}


def test_another_run_cannot_abort_an_attempt_until_its_lease_has_run_out(store):
    ledger, other = Ledger(store, an_attempt()), Ledger(store, an_attempt())
    open_record(ledger)
    with pytest.raises(Pending, match="may be alive"):
        other.abort(unless_live=True)
    ledger.keep_alive("promote")
    assert other.pulse() == "promote"

    del store.keys[f"/cleanjoin/live/{an_attempt().id}"]
    assert other.pulse() == ""
    other.abort(unless_live=True)
    with pytest.raises(Failure, match="has been aborted"):
        ledger.keep_alive("promote")


class TestDeparture:
    @pytest.fixture
    def ledgers(self, store):
        leaving = replace(an_attempt(id="20300102T000000Z-bbbbbbbb"), departure="remove")
        return Ledger(store, an_attempt()), Ledger(store, leaving)

    @pytest.mark.parametrize("first", [0, 1])
    def test_it_and_a_join_of_the_same_name_keep_each_other_out(self, ledgers, first):
        open_record(ledgers[first])
        with pytest.raises(Refusal, match="is not finished"):
            open_record(ledgers[1 - first])

    def test_the_record_of_a_committed_join_outlasts_its_abort(self, ledgers):
        join, departure = ledgers
        open_record(join)
        join.commit()

        open_record(departure)
        departure.abort()
        departure.close()

        assert join.read().committed
