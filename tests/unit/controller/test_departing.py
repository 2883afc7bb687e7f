"""Which undo is due for a departure, whatever fails."""

from dataclasses import asdict, replace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import Leaver
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert._departing import Departing, outcome_of
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert._undo import Case
from hypothesis import given
from hypothesis import strategies as st

from tests.support.attempts import an_attempt

LEAVER = asdict(Leaver(member_id="a2", node_uid="u2", cleans_host=True))
COMMITTED = {"recorded": True, "committed": True, "leaver": LEAVER, "member_id": "a2", "peer_url": "https://n2:2380"}
REPLIES = {
    "fence": {"state": "absent"},
    "find_helper": {"results": [{"item": "cp1", "usable": True}]},
    "abort": COMMITTED,
    **{
        name: {}
        for name in ("take_over", "spare", "close_record", "abandon", "withdraw", "remove_member", "stop", "revoke")
    },
    "find_node": {"name": "n2", "uid": "u2"},
    **{name: {} for name in ("delete_node", "release", "restore")},
}
DESTRUCTIVE = {"take_over", "withdraw", "remove_member", "stop", "delete_node", "restore"}


def walk(failing=(), cause="", **replies):
    undo = Departing(
        Case(replace(an_attempt(), departure="remove"), "cp2", leaver=LEAVER), {"claim": {"changed": True}}
    )
    for name, reply in {**REPLIES, **replies}.items():
        if undo.due()[name]:
            undo.results[name] = {"failed": True, "msg": "No."} if name in failing else {"changed": True, **reply}
    return undo, outcome_of(undo, cause, "")


@given(st.sets(st.sampled_from(sorted(REPLIES))))
def test_the_host_stops_only_after_its_member_has_gone_and_success_needs_the_fresh_looks(failing):
    undo, outcome = walk(failing)
    if {"stop", "delete_node", "restore"} & undo.results.keys():
        assert undo.done("remove_member")
    assert (outcome.outcome == "committed") == (undo.done("release") and undo.done("restore"))


@given(st.sets(st.sampled_from(sorted(REPLIES))))
def test_nothing_goes_without_the_commit(failing):
    undo, outcome = walk(failing, "A budget holds it.", abort={"recorded": True, "committed": False})
    assert not DESTRUCTIVE & undo.results.keys()
    assert outcome.fails


def test_nothing_goes_that_has_come_back_to_life_or_was_set_up_anew():
    for replies in ({"abort": COMMITTED | {"overtaken": "why"}}, {"take_over": {"changed": False, "overtaken": "why"}}):
        undo, outcome = walk(**replies)
        assert DESTRUCTIVE & undo.results.keys() <= {"take_over"}
        assert (undo.done("close_record"), outcome.outcome) == (True, "needs_operator")
