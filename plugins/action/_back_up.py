"""Take a backup on one control plane, and fetch its encrypted copy. A failure leaves it to the next one."""

from __future__ import annotations

import os
from dataclasses import asdict, replace
from pathlib import Path

from ..module_utils._backup.taking import Request, Taken
from ..module_utils._errors import Failure
from ..module_utils._rules.wire import parse
from ..plugin_utils._input._reading import passphrase_of, settings_of
from ..plugin_utils._outcome import COMMITTED, REFUSED, RESIDUE, RUN_AGAIN, UNCHANGED, Outcome, error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._copies import FetchAction


class ActionModule(FetchAction):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        result = super().run(tmp, task_vars)
        if result.get("failed"):
            # A host that was lost may have gone on with it.
            outcome = Outcome(REFUSED, error_of(result), summary="no backup has come of it")
            result = {"changed": False, "outcome": asdict(outcome)}
        ended: Result = plain({**result, "try_the_next": Outcome(**result["outcome"]).fails})
        return ended

    def perform(self, variables: Variables) -> Result:
        dest = plain(variables["__cleanjoin_run"]["backup_dest"])
        passphrase = passphrase_of("A copy on the controller", variables, self._loader, self._templar) if dest else ""
        request = Request(settings_of(variables, self._templar).step_timeout, passphrase)
        result = self.ask("foresee_backup" if self._task.check_mode else "back_up", asdict(request), variables)
        if result.get("failed"):
            return result
        taken = parse(Taken, plain(result))
        copy = os.path.join(dest, f"{os.path.basename(taken.path)}.age") if dest else ""
        if self._task.check_mode:
            return {"changed": False, "outcome": asdict(_foreseen(taken, copy))}
        outcome = _committed(taken)
        if taken.copy:
            try:
                self.fetch(taken.copy, Path(copy), taken.cluster_uid, request.timeout, variables)
            except Failure as failure:
                return {"changed": True, "outcome": asdict(_not_copied(taken, str(failure)))}
            outcome = outcome.with_more([f"copied it, encrypted, to {copy} on the controller"], [])
        backup = {name: getattr(taken, name) for name in ("path", "size", "revision", "left_out")}
        backup |= {"host": self._task.delegate_to, "copy": copy}
        return {"changed": True, "outcome": asdict(outcome), "backup": backup}


def _foreseen(taken: Taken, copy: str) -> Outcome:
    steps = [f"write about {taken.size / 2**20:.1f} MB to {taken.path}", copy and f"copy that, encrypted, to {copy}"]
    steps += [f"delete {path}" for path in taken.deleted]
    return Outcome(UNCHANGED, planned="; ".join(filter(None, steps)), warnings=_warnings(taken))


def _committed(taken: Taken) -> Outcome:
    snapshot = f"etcd at revision {taken.revision} and " if taken.revision else ""
    done = [f"wrote {snapshot}{len(taken.files)} files to {taken.path} ({taken.size / 2**20:.1f} MB)"]
    done += [f"deleted the older {path}" for path in taken.deleted]
    return Outcome(
        COMMITTED, summary="the backup is taken, and has been read back", done=done, warnings=_warnings(taken)
    )


def _not_copied(taken: Taken, cause: str) -> Outcome:
    return replace(
        _committed(taken),
        outcome=RESIDUE,
        summary="the backup is on the host alone",
        cause=cause,
        left=[taken.path],
        next_steps=[RUN_AGAIN],
    )


def _warnings(taken: Taken) -> list[str]:
    return [f"The backup leaves out {what}." for what in taken.left_out]
