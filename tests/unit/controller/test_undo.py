"""The undo rules, driven in the order of the revert role through every mix of failing undos."""

from dataclasses import replace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import options
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.decision import Case
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._outcome import Outcome, error_of
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert._ending import outcome_of
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.attempts import an_attempt
from tests.support.finishing import EVERY_STEP, TASKS, finish, succeeded, tasks_in

STEPS = {
    "bootstrap": ["found", "seal"],
    "control_plane": ["write_certificates", "start_etcd", "start_control_plane", "seal"],
    "worker": ["join_worker", "seal"],
}
DESTRUCTIVE = {"stop_api_server", "remove_member", "stop", "delete_node", "leave", "restore"}


def revert(
    kind,
    reached,
    *,
    failing=(),
    committed=False,
    node="ours",
    keep=False,
    doubt="",
    superseded="",
    state="open",
    revisit=False,
    recorded=False,
    is_snap=False,
    late=(),
):
    """Returns the undos that succeeded, in order, and the outcome."""
    intents, done = STEPS[kind][:reached], []
    owns_member = kind == "control_plane"
    attempt = replace(an_attempt(kind), distribution="k8s-snap" if is_snap else "kubeadm")
    intents += ["hand_over"] if is_snap and reached else []

    def answer(name, request):
        left = {"remove_member"} if owns_member else set()
        left |= {"revoke"} | ({"delete_node"} if node == "ours" else set())
        leaves = name == "release" and request.leaves_the_roster
        done.extend(["leave"] * (leaves and "leave" not in failing) + [name])
        return {
            "look_at_host": {
                "state": "committing" if committed and kind == "bootstrap" else state,
                "intents": intents,
                "doubt": doubt,
                "late": late,
                "superseded": superseded,
            },
            "look_at_cluster": {
                **dict.fromkeys(("is_known", "recorded"), True),
                "committed": committed,
                "peer_url": "url" * owns_member,
                "member_id": "a2",
            },
            "find_node": {"name": "" if node == "a stranger's" else "n2", "uid": "uid" if node == "ours" else ""},
            "release": {"residue": sorted(left - set(done)), "has_left_the_roster": "leave" in done},
        }.get(name, {})

    now = finish(Case(attempt, "cp2", keep=keep, revisit=revisit, recorded=recorded), answer, failing)
    assert [name for name in done if name != "leave"] == succeeded(now)
    return done, outcome_of(now, Outcome("", "the first error", "a task"))


@st.composite
def situations(draw):
    kind = draw(st.sampled_from(sorted(STEPS)))
    reached = draw(st.integers(0, len(STEPS[kind])))
    return {
        "kind": kind,
        "reached": reached,
        "committed": reached == len(STEPS[kind]) and draw(st.booleans()),
        "node": draw(st.sampled_from(["ours", "absent", "a stranger's"])),
        "is_snap": draw(st.booleans()),
        "failing": draw(st.sets(st.sampled_from([*EVERY_STEP, "leave"]), max_size=3)),
    }


@settings(max_examples=2000)
@given(situations())
def test_the_invariants_hold_whichever_undos_fail(situation):
    done, outcome = revert(**situation)
    kind = situation["kind"]

    assert outcome.cause == "the first error"
    if situation["committed"]:
        assert not DESTRUCTIVE.intersection(done)
        assert outcome.outcome != "reverted"
        assert "release" not in done
        assert "close_record" not in done or "close" in done
    if kind == "control_plane" and situation["reached"] >= 2 and "stop" in done:
        assert done.index("remove_member") < done.index("stop")
    if "leave" in done:  # The snap removes by name, and may need the host's daemon for its own quorum.
        assert (situation["is_snap"], kind) == (True, "control_plane")
        assert "remove_member" in done or situation["reached"] < 2
    elif situation["is_snap"] and kind == "control_plane" and situation["reached"]:
        assert "restore" not in done
    if situation["node"] == "a stranger's":
        assert "delete_node" not in done
    if "restore" in done:
        assert "stop" in done
    if outcome.outcome == "reverted":
        needed = {"stop", "restore"} | (set() if kind == "bootstrap" else {"revoke", "release"})
        assert needed | ({"remove_member"} if kind == "control_plane" else set()) <= set(done)
    elif outcome.outcome == "committed":
        assert situation["committed"]
        assert "close" in done
    else:
        assert outcome.left
        assert outcome.next_steps
    if not situation["failing"]:
        assert outcome.outcome == ("committed" if situation["committed"] else "reverted")


@given(situations())
def test_a_host_on_which_kubeadm_was_run_since_is_never_undone(situation):
    situation["failing"] -= {"look_at_host"}
    done, outcome = revert(**situation | {"committed": False}, superseded="someone has built on it")
    assert not DESTRUCTIVE.intersection(done)
    assert outcome.outcome in ("needs_operator", "residue")
    assert "abandon" not in done or situation["kind"] == "bootstrap" or "close_record" in done


@given(situations(), st.sampled_from(["reverted", "abandoned"]))
def test_an_attempt_that_another_run_has_finished_is_not_undone_again(situation, state):
    situation["failing"] -= {"look_at_host"}
    assert revert(**situation | {"committed": False}, state=state, revisit=True)[0] == ["look_at_host"]


def test_what_the_users_tasks_make_after_another_runs_revert_is_not_called_reverted():
    outcome = revert("worker", 1, state="reverted", node="a stranger's", late=["kubelet.conf"])[1]
    assert outcome.outcome == "needs_operator"
    assert "kubelet.conf" in outcome.left[0]


def test_without_a_look_at_its_host_an_earlier_runs_attempt_is_undone_only_on_the_word_of_its_record():
    done, outcome = revert("control_plane", 3, failing={"look_at_host"}, revisit=True, recorded=True)
    assert ("remove_member" in done, outcome.outcome) == (True, "residue")
    done, outcome = revert("control_plane", 3, failing={"look_at_host"}, revisit=True)
    assert (done, outcome.outcome) == ([], "needs_operator")


def test_a_lost_host_does_not_stop_the_clusters_half():
    done, outcome = revert("control_plane", 3, failing={"look_at_host"})
    assert {"remove_member", "revoke", "delete_node", "release"} <= set(done)
    assert outcome.outcome == "residue"
    assert any("CA keys" in item for item in outcome.left)


def test_a_lost_cluster_does_not_stop_a_workers_half_unless_it_may_have_committed():
    assert "restore" in revert("worker", 1, failing={"look_at_cluster"})[0]
    done, outcome = revert("worker", 2, failing={"look_at_cluster"})
    assert (done, outcome.outcome) == (["look_at_host"], "needs_operator")


def test_a_member_that_cannot_be_removed_keeps_its_data_but_not_its_credentials():
    done, outcome = revert("control_plane", 3, failing={"remove_member"})
    assert "revoke" in done
    assert not {"stop", "restore", "delete_node"}.intersection(done)
    assert outcome.outcome == "needs_operator"


def test_keep_and_a_cluster_that_others_may_have_joined_undo_nothing():
    assert revert("worker", 1, keep=True)[0] == ["look_at_host"]
    assert revert("bootstrap", 1, doubt="etcd is silent")[0] == ["look_at_host"]


def test_the_error_is_the_failed_items_and_shows_no_token():
    result = {
        "msg": "One or more items failed",
        "results": [{}, {"failed": True, "stderr": "bad abcdef.0123456789abcdef"}],
    }
    assert error_of(result) == "bad ********"
    assert "bad" not in error_of(result, hidden=True)


def test_the_undo_path_leaves_no_connection_option_to_the_environment():
    [given] = filter(None, (task.get("cleanjoin.k8s.k8s_node_cleanup") for task in tasks_in(TASKS["roll_back"])))
    assert {name for name, spec in options.ARGUMENT_SPEC.items() if "fallback" in spec} <= given.keys()
