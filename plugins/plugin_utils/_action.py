"""Base classes of the action plugins."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._errors import Failure, Refusal
from ..module_utils._kubeadm.config import Document
from . import _documents, _link, _settings, _size
from ._settings import Settings

Variables = dict[str, Any]
Result = dict[str, Any]


class Action(ActionBase):
    """Ansible skips `rescue` for an unreachable host. Here a lost host is a failure like any other."""

    _supports_check_mode = True

    def perform(self, variables: Variables) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        super().run(tmp, task_vars)
        try:
            with _link.watched(self._connection) if self._requires_connection else contextlib.nullcontext():
                return self.perform(task_vars or {})
        except AnsibleConnectionFailure as error:
            return self.lost(error, task_vars or {})
        except Failure as failure:
            return {"failed": True, "msg": str(failure)}

    def lost(self, error: AnsibleConnectionFailure, variables: Variables) -> Result:
        host = self._task.delegate_to or variables.get("inventory_hostname")
        return {"failed": True, "host_lost": True, "msg": f"{host} cannot be reached: {error.message.strip()}"}

    def cleanup(self, force: bool = False) -> None:
        # Removing the remote temporary folder of a lost host would make it unreachable after all.
        with contextlib.suppress(AnsibleConnectionFailure):
            super().cleanup(force)

    def settings(self, variables: Variables, names: Iterable[str] = _settings.NAMES) -> Settings:
        values = {}
        for name in names:
            try:
                values[name] = self._templar.template(variables.get(name))
            except AnsibleError as error:
                raise Refusal(f"{name} cannot be evaluated: {error.message}") from None
        return _settings.parse(values)

    def documents(self, settings: Settings, variables: Variables) -> list[Document]:
        name = "cleanjoin_kubeadm_config"
        if not isinstance(settings.kubeadm_config, str):
            return _documents.checked(settings.kubeadm_config, name)
        if not settings.kubeadm_config:
            return []
        if _documents.is_text(settings.kubeadm_config):
            return _documents.parse(settings.kubeadm_config, name)
        path = users_file(name, settings.kubeadm_config.strip(), variables)
        try:
            text = self._loader.get_text_file_contents(path)
        except (AnsibleError, UnicodeError) as error:
            raise Refusal(f"{name} ({path}) cannot be read: {error}") from None
        return _documents.parse(str(text), f"{name} ({path})")


class ControllerAction(Action):
    _requires_connection = False


def users_file(name: str, path: str, variables: Variables, *, any_size: bool = False) -> str:
    """Find a file beside the user's playbook, in the working directory or beside the inventory."""
    playbook_dir = Path(variables["playbook_dir"])
    is_ours = (playbook_dir.parent / "roles/_attempt").is_dir()  # As an AWX project, it is not the installed copy.
    folders = [None if is_ours else playbook_dir, os.getcwd(), variables.get("inventory_dir")]
    candidates = dict.fromkeys(os.path.join(folder, os.path.expanduser(path)) for folder in folders if folder)
    for candidate in candidates:
        if os.path.isfile(candidate):
            if not any_size and os.path.getsize(candidate) > _size.MOST_BYTES:
                raise Refusal(f"{name} ({candidate}) {_size.TOO_LARGE}.")
            return os.path.abspath(candidate)
    raise Refusal(f"{name} names a file that is not on the controller: {', '.join(candidates)}.")
