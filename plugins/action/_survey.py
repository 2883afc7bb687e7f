"""Read a host's variables, and look at the host. A problem is reported to the plan, and fails nothing."""

from __future__ import annotations

import ipaddress
import os
import time
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.helpers import load_list_of_blocks

from ..module_utils._attempt.model import BOOTSTRAP, CONTROL_PLANE, DEPARTURES, EXTERNAL, REPLACE, WORKER
from ..module_utils._errors import Refusal
from ..module_utils._kubeadm import config, endpoint
from ..module_utils._kubeadm.config import Documents
from ..module_utils._redaction import gist, shown
from ..plugin_utils import _secrets, _surveyed
from ..plugin_utils._input import _settings, _templates
from ..plugin_utils._input._reading import documents_of, settings_of, tasks_in, users_file
from ..plugin_utils._input._settings import Settings
from ..plugin_utils._joining import _drift, _origins
from ..plugin_utils._outcome import error_of
from ..plugin_utils._running import _withheld
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import Call, StepAction

_LOOKING_CLOSELY = (*DEPARTURES, "audit", "restore_quorum")


class ActionModule(StepAction):
    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        self._wishes: dict[str, Any] = {}
        self._problem = ""
        result = super().run(tmp, task_vars)
        if not result.get("failed"):
            return {**result, "wishes": self._wishes, "problem": self._problem}
        is_lost = bool(result.get("host_lost")) and not self._problem
        return {
            "changed": False,
            "facts": {},
            "wishes": self._wishes,
            "problem": f"{self._problem} {error_of(result)}".strip(),
            "unreadable": bool(result.get("unreadable")),
            "is_lost": is_lost,
            "reached_at": self._reached_at() if is_lost and self._looks_closely else [],
        }

    @property
    def _looks_closely(self) -> bool:
        return self._task.args["operation"] in _LOOKING_CLOSELY

    @property
    def _is_joining(self) -> bool:
        return self._task.args["operation"] in _surveyed.JOINING

    @property
    def _may_join(self) -> bool:
        return self._is_joining or self._task.args["operation"] == REPLACE

    def _reached_at(self) -> list[str]:
        """A loopback address is a tunnel's, and says nothing of the host."""
        name = str(self._play_context.remote_addr)
        addresses = endpoint.addresses_of(f"[{name}]" if ":" in name else name)
        return [address for address in addresses if not ipaddress.ip_address(address).is_loopback]

    def perform(self, variables: Variables) -> Result:
        kind, brief = self._kind(), self._task.args.get("brief", {})
        given: dict[str, Any] = {"closely": self._looks_closely, "for_joiners": self._may_join}
        given["for_audit"] = self._task.args["operation"] == "audit"
        secrets = ""
        try:
            if kind or (self._looks_closely and "control_plane" in self._task.args):
                _settings.require_known(variables)
                settings = settings_of(variables, self._templar)
                self._wishes = {
                    name: getattr(settings, name) for name in ("node_name", "address", "old_name", "step_timeout")
                }
                if kind:
                    wish, secrets = self._note_wishes(kind, settings, variables)
                    given.update(wish=wish, **brief.get("examination", {}))
        except Refusal as refusal:
            self._problem = str(refusal)  # The host is still looked at: others need to know of its cluster.
        sent = time.time()
        [result] = self.take("look", "survey", [Call(given=given, secrets=secrets)], variables)
        if cluster := result.get("facts", {}).get("cluster"):
            cluster["configuration"] = _withheld.withhold(cluster["configuration"])
        if components := result.get("facts", {}).get("stored_components"):
            result["facts"]["stored_components"] = _withheld.put_aside(components)
        if "clock" in result:
            began, ended = result["clock"]
            result["clock"] = [ended - time.time(), began - sent]
        return result

    def _kind(self) -> str:
        """The attempt that the host would make, if it is blank."""
        arguments = self._task.args
        if "control_plane" not in arguments or not self._may_join:
            return ""
        if not arguments["control_plane"]:
            return WORKER
        has_cluster = bool(arguments.get("brief", {}).get("target"))
        return BOOTSTRAP if arguments["operation"] in ("bootstrap", "cluster") and not has_cluster else CONTROL_PLANE

    def _note_wishes(self, kind: str, settings: Settings, variables: Variables) -> tuple[dict[str, str], str]:
        """Returns those that the host itself is to check."""
        given = documents_of(settings, variables, self._loader)
        documents = Documents(given)
        identity = _origins.identity(settings, documents, config.JOIN, with_address=kind != WORKER)
        cluster = documents.get(config.CLUSTER)
        snap_datastore = settings.snap_config.get(BOOTSTRAP, {}).get("datastore-type")
        self._wishes |= {
            **identity,
            "source": _origins.source_of(settings),
            "as_founder": _origins.identity(settings, documents, config.INIT, with_address=True),
            "endpoint": shown(cluster.get("controlPlaneEndpoint") or ""),
            "external_etcd": bool(config.lookup(cluster, "etcd", "external")) or snap_datastore == EXTERNAL,
            "join_tasks": self._tasks_file("cleanjoin_join_tasks", settings.join_tasks, variables),
            "verify_tasks": self._tasks_file("cleanjoin_verify_tasks", settings.verify_tasks, variables),
            "keep": settings.on_failure == "keep",
            "tasks_timeout": settings.tasks_timeout,
        }
        if cluster_wide := [it for it in given if it["kind"] in _drift.KINDS]:
            self._wishes["documents"] = _withheld.put_aside(cluster_wide)
        wish = {name: self._wishes[name] for name in ("node_name", "address", "source")}
        # kubeadm validates the documents with credentials that will never be issued.
        return {**wish, "kind": kind}, _secrets.draw(_secrets.token_id(), given, settings.snap_config).to_text()

    def _tasks_file(self, name: str, given: str, variables: Variables) -> str:
        """Parsed now, because a mistake in an included file ends the run with no `rescue`."""
        if not given:
            return ""
        path = users_file(name, given, variables)
        _templates.require_inert(f"the path of {name} ({path})", path, self._templar)
        try:
            tasks = tasks_in(name, path, self._loader)
            if not isinstance(tasks, (list, type(None))):
                raise AnsibleError("It must hold a list of tasks.")
            manager = self._task.get_variable_manager()
            self._loader.set_basedir(os.path.dirname(path))
            load_list_of_blocks(tasks, self._task.get_play(), variable_manager=manager, loader=self._loader)
        except AnsibleError as error:
            raise Refusal(f"{name} ({path}) is not a valid tasks file: {gist(error.message)}") from None
        return path
