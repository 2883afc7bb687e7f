"""Show what the undo path takes for the first error of a task."""

from dataclasses import asdict

from tests.support.attempts import an_attempt

_TURN = {"id": "1", "cases": {"cp1": {"attempt": asdict(an_attempt()), "name": "cp1", "keep": True}}}
_PLAN = {"turns": [_TURN], "order": {"cp1": [0]}, "before": {}, "outcomes": {"cp1": {"warnings": []}}}


def rescued(task, **keywords):
    """A block for the host cp1, which prints KEPT and the cause."""
    given = {"__cleanjoin_turn": _TURN, "__cleanjoin_plan": _PLAN, "__cleanjoin_try": 1}
    note = {"cleanjoin.k8s._note_outcome": {}, "vars": given, "register": "noted"}
    show = {"debug": {"msg": "KEPT {{ noted.outcomes['1'].cause }}"}}
    return {"block": [{"block": [task], **keywords}], "rescue": [note, show]}
