from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _table
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._outcome import Outcome


def test_the_summary_ends_with_each_failed_hosts_whole_cause_task_and_next_step():
    cause = f"etcd crashes:\n{'x' * 200}"
    outcomes = {
        "cp2": Outcome("residue", cause, "Start", undone=["a", "b"], left=["c"], logs="/logs", next_steps=["Boot it."]),
        **{f"w{number}": Outcome("refused", "No disk.") for number in range(1, 5)},
        "cp1": Outcome("committed", next_steps=["Install a network plugin."]),
        **{f"w{number}": Outcome("unchanged") for number in range(11, 31)},
    }
    assert _table.summary(outcomes).splitlines() == [
        "HOST                       OUTCOME",
        "cp2                        residue",
        "w1, w2, w3, w4             refused",
        "cp1                        committed",
        "w11, w12, w13 and 17 more  unchanged",
        "",
        "cp1: committed: it is in the cluster",
        "  next: Install a network plugin.",
        "",
        "cp2: residue: something is left",
        "  task: Start",
        "  cause: etcd crashes:",
        f"    {'x' * 200}",
        "  undone: a; b",
        "  left: c",
        "  logs: /logs",
        "  next: Boot it.",
        "",
        "w1, w2, w3, w4: refused: nothing was touched",
        "  cause: No disk.",
        "  next: Mend the cause, and run this again.",
    ]


def test_an_earlier_attempt_that_the_run_has_reverted_is_in_its_report():
    outcome = Outcome("committed", attempt="new").after(Outcome("reverted", attempt="old", undone=["the member"]))
    [earlier] = outcome.earlier_attempts
    assert (earlier["attempt"], earlier["undone"], outcome.undone) == ("old", ["the member"], [])
    assert "earlier: attempt old ended as reverted" in _table.summary({"cp2": outcome})
