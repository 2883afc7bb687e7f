"""Which undo is due for a departure, whatever fails."""

from dataclasses import replace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.step import Taken
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Leaver
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.decision import Case
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.results import Done
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert import _departing, _ending
from hypothesis import given
from hypothesis import strategies as st

from tests.support.attempts import an_attempt
from tests.support.finishing import EVERY_STEP, finish, succeeded, tried

LEAVER = Leaver(member_id="a2", node_uid="u2", cleans_host=True)
CASE = Case(replace(an_attempt(), departure="remove"), "cp2", leaver=LEAVER)
RECORDED = {"is_known": True, "recorded": True}
COMMITTED = {**RECORDED, "committed": True, "leaver": LEAVER, "member_id": "a2", "peer_url": "https://n2:2380"}
REPLIES = {
    "revoke": {"changed": False},
    "look_at_host": {"state": "absent"},
    "look_at_cluster": COMMITTED,
    "find_node": {"name": "n2", "uid": "u2"},
}
DESTRUCTIVE = {"take_over", "stop_api_server", "remove_member", "stop", "delete_node", "restore"}


def walk(failing=(), error="", earlier=(), **replies):
    forward = {"claim_leaver": Taken(0, Done()), "commit_departure": Taken(0, None if error else Done(), error)}
    now = finish(CASE, lambda name, _: (REPLIES | replies).get(name, {}), failing, forward | dict(earlier))
    return now, _departing.outcome_of(now, _departing.first_error(now.progress), _departing.Findings().and_now(now))


@given(st.sets(st.sampled_from(EVERY_STEP)))
def test_the_host_stops_only_after_its_member_has_gone_and_success_needs_the_fresh_looks(failing):
    now, outcome = walk(failing)
    if {"stop", "delete_node", "restore"}.intersection(tried(now)):
        assert "remove_member" in succeeded(now)
    assert (outcome.outcome == "committed") == ({"release", "restore"} <= set(succeeded(now)))


@given(st.sets(st.sampled_from(EVERY_STEP)))
def test_nothing_goes_without_the_commit(failing):
    now, outcome = walk(failing, "A budget holds it.", look_at_cluster=RECORDED)
    assert not DESTRUCTIVE.intersection(tried(now))
    assert (outcome.fails, outcome.cause) == (True, "A budget holds it.")


def test_nothing_goes_that_has_come_back_to_life():
    now, outcome = walk(look_at_cluster=COMMITTED | {"superseded": "why"})
    assert not DESTRUCTIVE.intersection(tried(now))
    assert ("close_record" in succeeded(now), outcome.outcome) == (True, "needs_operator")


def test_nor_a_host_that_turns_out_to_be_set_up_anew():
    now, outcome = walk(take_over={"changed": False, "superseded": "why"})
    assert DESTRUCTIVE.intersection(tried(now)) == {"take_over"}
    assert (bool(outcome.left), _ending.is_worth_another_try(now)) == (True, True)

    [found] = (it for step, it in now.progress.taken.items() if step.name == "take_over")
    now, outcome = walk(earlier={"take_over": replace(found, try_number=0)})
    assert not DESTRUCTIVE.intersection(tried(now))
    assert ("close_record" in succeeded(now), outcome.outcome) == (True, "needs_operator")


def test_what_a_removal_has_done_is_not_called_undone():
    outcome = walk()[1]
    assert (outcome.done[0], outcome.undone) == ("removed etcd member a2", [])
