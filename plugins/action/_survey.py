"""Read a host's variables, and look at the host. A problem is reported to the plan, and fails nothing."""

from __future__ import annotations

import os
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.helpers import load_list_of_blocks

from ..module_utils._attempt.model import BOOTSTRAP, CONTROL_PLANE, WORKER
from ..module_utils._errors import Refusal
from ..module_utils._kubeadm import config
from ..module_utils._kubeadm.config import Documents
from ..plugin_utils import _secrets, _settings
from ..plugin_utils._action import Action, Result, Variables, users_file
from ..plugin_utils._outcome import error_of
from ..plugin_utils._settings import Settings

# The attempt that a blank host would make, by operation and by whether it is a control plane.
_KINDS = {
    ("bootstrap", True): BOOTSTRAP,
    ("join", True): CONTROL_PLANE,
    ("bootstrap", False): WORKER,
    ("join", False): WORKER,
}


class ActionModule(Action):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        result = super().run(tmp, task_vars)
        if not result.get("failed"):
            return result
        return {
            "changed": False,
            "facts": {},
            "problem": error_of(result),
            "unreadable": bool(result.get("unreadable")),
        }

    def perform(self, variables: Variables) -> Result:
        kind = _KINDS.get((self._task.args.get("operation"), self._task.args.get("control_plane")))
        wishes: dict[str, Any] = {}
        options: dict[str, Any] = {}
        problem = ""
        try:
            if kind:
                wishes, options = self._read_variables(kind, variables)
        except Refusal as refusal:
            problem = str(refusal)  # The host is still looked at: others need to know of its cluster.
        result: Result = self._execute_module(module_args=options, task_vars=variables)
        return {**result, "wishes": wishes, "problem": problem}

    def _read_variables(self, kind: str, variables: Variables) -> tuple[dict[str, Any], dict[str, Any]]:
        _settings.require_known(variables)
        settings = self.settings(variables)
        given = self.documents(settings, variables)
        documents = Documents(given)
        identity = _identity(settings, documents, config.JOIN, with_address=kind != WORKER)
        cluster = documents.get(config.CLUSTER)
        wishes = {
            **identity,
            "as_founder": _identity(settings, documents, config.INIT, with_address=True),
            "endpoint": cluster.get("controlPlaneEndpoint") or "",
            "external_etcd": bool(config.lookup(cluster, "etcd", "external")),
            "verify_tasks": settings.verify_tasks and self._tasks_file(settings.verify_tasks, variables),
            "keep": settings.on_failure == "keep",
            "step_timeout": settings.step_timeout,
            "tasks_timeout": settings.tasks_timeout if settings.verify_tasks else 0,
        }
        # kubeadm validates the documents with credentials that will never be issued.
        return wishes, {**identity, "kind": kind, "secrets": _secrets.draw(_secrets.token_id(), given).to_text()}

    def _tasks_file(self, given: str, variables: Variables) -> str:
        """Parsed now, because a mistake in an included file ends the run with no `rescue`."""
        path = users_file("cleanjoin_verify_tasks", given, variables)
        try:
            tasks = self._loader.load_from_file(path, cache="none", trusted_as_template=True)
            if not isinstance(tasks, (list, type(None))):
                raise AnsibleError("It must hold a list of tasks.")
            manager = self._task.get_variable_manager()
            self._loader.set_basedir(os.path.dirname(path))
            load_list_of_blocks(tasks, self._task.get_play(), variable_manager=manager, loader=self._loader)
        except AnsibleError as error:
            raise Refusal(f"cleanjoin_verify_tasks ({path}) is not a valid tasks file: {error.message}") from None
        return path


def _identity(settings: Settings, documents: Documents, kind: str, *, with_address: bool) -> dict[str, str]:
    """The host's variables win over the document."""
    name, address = documents.name(kind), documents.address(kind) if with_address else ""
    try:
        return {
            "node_name": settings.node_name or (name and _settings.node_name(name)),
            "address": settings.address or (address and _settings.address(address)),
        }
    except ValueError as error:
        raise Refusal(f"The host's name or address in the {kind} {error}.") from None
