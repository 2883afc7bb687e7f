"""How a host's part in a run ended, and how that is put into words."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..module_utils._redaction import redact
from ._input._patterns import is_plain

COMMITTED, UNCHANGED, SKIPPED = "committed", "unchanged", "skipped"
REFUSED, REVERTED, KEPT, RESIDUE, NEEDS_OPERATOR = "refused", "reverted", "kept", "residue", "needs_operator"
RUN_AGAIN = "Mend the cause, and run this again."

# Since ansible-core 2.19, and before.
_STOPPED_BY_ANSIBLE = re.compile(r"(?:Task failed: Timed out after |The \S+ action .* expected time frame \()(\d+)")
_MEANINGS = {
    COMMITTED: "it is in the cluster",
    REFUSED: "nothing was touched",
    REVERTED: "the cluster and the host are as they were",
    KEPT: "nothing was undone, as cleanjoin_on_failure asks",
    RESIDUE: "something is left",
    NEEDS_OPERATOR: "it cannot safely be finished without you",
}


@dataclass(frozen=True)
class Outcome:
    """One host's entry in the report."""

    outcome: str
    cause: str = ""
    failed_task: str = ""
    planned: str = ""  # in check mode, what a real run would do
    attempt: str = ""
    node_name: str = ""
    done: list[str] = field(default_factory=list)  # as by a removal
    undone: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)
    never_undone: list[str] = field(default_factory=list)
    next_steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # of its preflight
    logs: str = ""
    summary: str = ""  # what the outcome means, where the playbook is not about joining
    earlier_attempts: list[dict[str, Any]] = field(default_factory=list)  # that this play has finished, as entries

    @property
    def fails(self) -> bool:
        """`reverted` without a cause is a recovery or a cleanup doing what it was asked."""
        if self.outcome == REVERTED:
            return bool(self.cause)
        return self.outcome not in (COMMITTED, UNCHANGED, SKIPPED)

    @property
    def has_acted(self) -> bool:
        return self.outcome not in (UNCHANGED, SKIPPED, REFUSED)

    def with_more(self, done: Sequence[str], undone: Sequence[str]) -> Outcome:
        return replace(
            self, done=[*dict.fromkeys([*self.done, *done])], undone=[*dict.fromkeys([*self.undone, *undone])]
        )

    def for_audit(self, left: list[str]) -> Outcome:
        """No command is sure to be right, so the operator is sent to look."""
        return replace(self, outcome=NEEDS_OPERATOR, left=left, next_steps=[f"Look with {playbook_command('audit')}"])

    def after(self, before: Outcome | None) -> Outcome:
        """`before` is what the play had come to for the host. It is not `refused` if that has changed anything."""
        if not before or before is self:
            return self
        own = [asdict(replace(before, earlier_attempts=[]))] if before.has_acted else []
        result = replace(self, earlier_attempts=[*before.earlier_attempts, *own])
        if self.outcome == COMMITTED and before.summary:  # Its old identity has left.
            return result.with_more(before.done, before.undone)
        if self.outcome != REFUSED or not result.earlier_attempts:
            return result
        last = Outcome(**result.earlier_attempts[-1])
        if last.outcome == COMMITTED and not last.summary:
            last = last.for_audit(last.left)
        elif not last.fails:
            summary = f"{last.summary or 'an earlier attempt is undone'}, and what was to follow was refused"
            last = replace(last, outcome=REVERTED, summary=summary)
        refusal = {"cause": self.cause, "failed_task": self.failed_task, "warnings": self.warnings}
        return replace(last, earlier_attempts=result.earlier_attempts[:-1], **refusal)  # type: ignore[arg-type]

    def headline(self) -> str:
        if self.planned:
            return f"would {self.planned}"
        detail = self.summary or _MEANINGS.get(self.outcome)
        return f"{self.outcome}: {detail}" if detail else self.outcome

    def explanation(self) -> list[str]:
        earlier = [f"attempt {it['attempt']} ended as {it['outcome']}" for it in self.earlier_attempts if it["attempt"]]
        steps = self.next_steps or ([RUN_AGAIN] if self.fails else [])
        lines = (
            ("earlier", "; ".join(earlier)),
            ("task", self.failed_task),
            ("cause", self.cause.replace("\n", "\n    ")),
            ("done", "; ".join(self.done)),
            ("undone", "; ".join(self.undone)),
            ("left", "; ".join(self.left)),
            ("never undone", "; ".join(self.never_undone)),
            ("logs", self.logs),
            *(("next", step) for step in steps),
        )
        return [f"{title}: {text}" for title, text in lines if text]


def playbook_command(playbook: str, **variables: str) -> str:
    def assignment(name: str, value: str) -> str:
        """Ansible would split anything else into several variables, and evaluate it."""
        return f"{name}={value}" if is_plain(value) else f"{{{name}: !unsafe {json.dumps(value, ensure_ascii=False)}}}"

    options = "".join(f" -e {shlex.quote(assignment(*variable))}" for variable in variables.items())
    return f"ansible-playbook cleanjoin.k8s.{playbook}{options}"


def recover_command(host: str, **variables: str) -> str:
    if is_plain(host):
        return f"{playbook_command('recover', **variables)} --limit {host}"
    return playbook_command("recover", cleanjoin_hosts=host, **variables)


def error_of(result: Mapping[str, Any], *, hidden: bool = False) -> str:
    """The telling part of a failed task's result, which may be a user's."""
    if hidden or result.get("_ansible_no_log"):
        return "The task failed. Its result is hidden by no_log."
    failed_item = next((it for it in result.get("results") or [] if isinstance(it, Mapping) and it.get("failed")), None)
    if failed_item:
        return error_of(failed_item)
    # Before 2.19, Ansible's own message for a module that has crashed says only to look there.
    output = "\n".join(str(result.get(key) or "") for key in ("module_stdout", "module_stderr"))
    if crashed := re.search(r"(?ms)^Traceback \(most recent.*^ +File .*?^(\S[^\r\n]*)", output):
        return redact(f"The module has crashed: {crashed[1]}")
    parts = (result.get(key) for key in ("msg", "stderr", "module_stderr"))
    text = "\n".join(str(part).strip() for part in parts if part)
    # All that Ansible gives an action plugin for a module that has crashed.
    crash = getattr(getattr(result.get("exception"), "event", None), "msg", "")
    return redact(text or crash) or "A task failed; see Ansible's output."


def first_error(variables: Mapping[str, Any]) -> Outcome:
    """Ansible sets neither variable when an include fails, or when another host ran the failed task.

    Before ansible-core 2.19, a template that named them would evaluate whatever the message quotes.
    """
    task, result = variables.get("ansible_failed_task", {}), variables.get("ansible_failed_result", {})
    name = result.get("failed_task", task.get("name"))
    cause = error_of(result, hidden=bool(task.get("no_log")))
    if stopped := _STOPPED_BY_ANSIBLE.match(cause):
        cause = f"A task was stopped after {stopped[1]} s: its own timeout, or the rest of cleanjoin_tasks_timeout."
    return Outcome(REFUSED, cause, failed_task=str(name or ""))
