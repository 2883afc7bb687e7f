from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _table
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._outcome import Outcome

UNDONE = ["removed the etcd member", "revoked the credentials", "deleted the Node and what it left"]


def test_the_table_has_one_line_for_hosts_that_have_ended_alike():
    outcomes = {
        **{f"w{number}": Outcome("committed") for number in range(1, 21)},
        "cp2": Outcome(
            "residue", "etcd crashes:\nbad flag", "Start", undone=UNDONE, left=["x" * 50, "y"], logs="/logs"
        ),
        "cp3": Outcome("refused", "No disk.\nNo port."),
    }
    rows = [[cell.strip() for cell in line.split("  ") if cell] for line in _table.of_outcomes(outcomes).splitlines()]
    assert rows == [
        ["HOST", "OUTCOME", "CAUSE", "UNDONE", "LEFT", "LOGS"],
        ["w1, w2, w3 and 17 more", "committed", "-", "-", "-", "-"],
        [
            "cp2",
            "residue",
            "etcd crashes: bad flag",
            "member, credentials, Node",
            "x" * 37 + "... (and 1 more)",
            "/logs",
        ],
        ["cp3", "refused", "No disk. (and 1 more)", "-", "-", "-"],
    ]
