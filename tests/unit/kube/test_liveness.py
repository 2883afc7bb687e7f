from datetime import UTC, datetime

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.liveness import Pulse
from hypothesis import given
from hypothesis import strategies as st

from tests.support.apiserver_objects import ago, lease, node

NOW = datetime(2030, 1, 1, tzinfo=UTC)

fresh = st.integers(-39, 39)
stale = st.integers(40, 10**7) | st.integers(-(10**7), -40)
posted = st.sampled_from(["True", "False"])
any_status = posted | st.just("Unknown")


def pulse(ready, heartbeat_age, lease_age, lease_seconds=40):
    held = None if lease_age is None else lease("n", ago(lease_age, NOW), lease_seconds)
    return Pulse.of(node("n", ready, ago(heartbeat_age, NOW)), held)


@given(any_status, fresh | stale, fresh)
def test_a_fresh_lease_is_life_whatever_the_status_says(ready, heartbeat_age, lease_age):
    assert "renewed its Lease" in pulse(ready, heartbeat_age, lease_age).sign_of_life(NOW)


@given(posted, fresh, st.none() | stale)
def test_a_fresh_heartbeat_is_life_without_a_lease(ready, heartbeat_age, lease_age):
    assert "reported its status" in pulse(ready, heartbeat_age, lease_age).sign_of_life(NOW)


@given(any_status, stale, st.none() | stale)
def test_old_times_that_stand_still_are_no_life_even_if_ready(ready, heartbeat_age, lease_age):
    seen = pulse(ready, heartbeat_age, lease_age)
    assert seen.sign_of_life(NOW, earlier=seen) is None


@given(posted, st.integers(60, 10**7) | st.integers(-(10**7), -60))
def test_a_lease_that_moves_is_life_however_wrong_the_clock(ready, skew):
    earlier, later = pulse(ready, skew, skew), pulse(ready, skew, skew - 10)
    assert "clock" in later.sign_of_life(NOW, earlier)


@given(posted, stale, st.integers(1, 3600))
def test_the_watch_outlasts_a_kubelets_renewal_interval(ready, age, lease_seconds):
    assert pulse(ready, age, age, lease_seconds).seconds_to_watch > lease_seconds / 4 * 1.04


def test_a_node_that_the_controller_gave_up_on_needs_no_watch():
    assert pulse("Unknown", 600, 600).seconds_to_watch == 0


def test_a_heartbeat_that_the_controller_wrote_is_no_life():
    assert pulse("Unknown", 0, None).sign_of_life(NOW) is None


def test_another_agents_condition_is_no_life():
    found = node("n", "True", ago(600, NOW))
    found["status"]["conditions"].insert(0, {"type": "NetworkUnavailable", "lastHeartbeatTime": ago(0, NOW)})
    assert Pulse.of(found, None).sign_of_life(NOW) is None


def test_a_longer_lease_keeps_a_node_live_for_longer():
    assert pulse("True", 600, 100, lease_seconds=120).sign_of_life(NOW)


def test_a_node_that_never_reported_is_not_live():
    assert Pulse.of({"status": {"conditions": None}}, {"spec": {}}).sign_of_life(NOW) is None


def test_an_unreadable_time_is_not_taken_for_death():
    with pytest.raises(Failure, match="Cannot tell"):
        Pulse.of(node("n", "True", "yesterday"), None)
