"""Read a host's variables, and look at the host. A problem is reported to the plan, and fails nothing."""

from __future__ import annotations

import ipaddress
import os
import time
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from ansible.errors import AnsibleError
from ansible.playbook.helpers import load_list_of_blocks

from ...module_utils._distributions.kubeadm import config
from ...module_utils._distributions.kubeadm.config import Documents
from ...module_utils._errors import Refusal
from ...module_utils._host import endpoint
from ...module_utils._redaction import gist, shown
from ...module_utils._rules.attempt import (
    BOOTSTRAP,
    CHANGES,
    CONTROL_PLANE,
    DEPARTURES,
    EXTERNAL,
    MAINTAIN,
    RENEW,
    REPLACE,
    RESTORE,
    TEARDOWN,
    UPDATES,
    UPGRADE,
    WORKER,
    Candidate,
)
from ...module_utils._survey.look import Look
from .. import _secrets, _surveyed
from .._changing import _renewals
from .._input import _settings, _templates
from .._input._reading import documents_of, settings_of, tasks_in, users_file
from .._input._settings import Settings
from .._joining import _drift, _labels, _origins
from .._outcome import error_of
from . import _withheld
from ._action import Result, Variables
from ._steps import ModuleAction

_LOOKING_CLOSELY = (*DEPARTURES, *CHANGES, "audit", "restore_quorum", RESTORE, TEARDOWN)


class SurveyAction(ModuleAction):
    look = Look()  # what the host is to be compared with

    def run(self, tmp: None = None, task_vars: Variables | None = None) -> Result:
        self._settings_read: dict[str, Any] = {}
        self._problem = ""
        result = super().run(tmp, task_vars)
        if not result.get("failed"):
            return {**result, "settings": self._settings_read, "problem": self._problem}
        is_lost = bool(result.get("host_lost")) and not self._problem
        return {
            "changed": False,
            "facts": {},
            "settings": self._settings_read,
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
        kind, operation = self._kind(), self._task.args["operation"]
        look = replace(self.look, closely=self._looks_closely, for_joiners=self._may_join)
        look = replace(look, for_audit=operation == "audit", for_a_change=operation in CHANGES)
        look = replace(look, for_an_update=operation in UPDATES)
        try:
            if kind or (self._looks_closely and "control_plane" in self._task.args):
                _settings.require_known(variables)
                settings = settings_of(variables, self._templar)
                self._settings_read = {
                    it: getattr(settings, it) for it in ("node_name", "address", "old_name", "step_timeout", "wipe")
                }
                if operation in (RESTORE, *CHANGES):
                    self._settings_read |= self._about_the_commit(settings, variables)
                if operation == MAINTAIN:
                    tasks = self._tasks_file("cleanjoin_maintenance_tasks", settings.maintenance_tasks, variables)
                    self._settings_read["maintenance_tasks"] = tasks
                if operation == UPGRADE:
                    self._read_install_tasks(settings, variables)
                if operation == RENEW:
                    given = Documents(documents_of(settings, variables, self._loader)).get(config.CLUSTER)
                    self._settings_read["about_certificates"] = _renewals.settings_in(given)
                if kind:
                    look = replace(look, joiner=self._read_settings(kind, settings, variables))
        except Refusal as refusal:
            self._problem = str(refusal)  # The host is still looked at: others need to know of its cluster.
        sent = time.time()
        result = self.ask("survey", asdict(look), variables)
        if (result.get("facts", {}).get("unfinished") or {}).get("update", {}).get("by_tasks"):
            with suppress(Refusal):  # The host has copies of its programs.
                self._read_install_tasks(settings_of(variables, self._templar), variables)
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
        return (
            BOOTSTRAP if arguments["operation"] in ("bootstrap", "cluster") and not self.look.target else CONTROL_PLANE
        )

    def _read_settings(self, kind: str, settings: Settings, variables: Variables) -> Candidate:
        """Returns those that the host itself is to check."""
        given = documents_of(settings, variables, self._loader)
        documents = Documents(given)
        identity = _origins.identity(settings, documents, config.JOIN, with_address=kind != WORKER)
        cluster = documents.get(config.CLUSTER)
        snap_datastore = settings.snap_config.get(BOOTSTRAP, {}).get("datastore-type")
        self._settings_read |= {
            **identity,
            **_labels.settings_of(settings, variables),
            "source": _origins.source_of(settings),
            "as_founder": _origins.identity(settings, documents, config.INIT, with_address=True),
            "endpoint": shown(cluster.get("controlPlaneEndpoint") or ""),
            "external_etcd": bool(config.lookup(cluster, "etcd", "external")) or snap_datastore == EXTERNAL,
            "join_tasks": self._tasks_file("cleanjoin_join_tasks", settings.join_tasks, variables),
            **self._about_the_commit(settings, variables),
        }
        if cluster_wide := [it for it in given if it["kind"] in _drift.KINDS]:
            self._settings_read["documents"] = _withheld.put_aside(cluster_wide)
        # kubeadm validates the documents with credentials that will never be issued.
        unused = _secrets.derive(_secrets.new_seed(), "", _secrets.token_id())
        secrets = replace(unused, documents=given, snap_config=settings.snap_config)
        return Candidate(
            kind,
            self._settings_read["node_name"],
            self._settings_read["address"],
            secrets,
            self._settings_read["source"],
        )

    def _read_install_tasks(self, settings: Settings, variables: Variables) -> None:
        tasks = self._tasks_file("cleanjoin_install_tasks", settings.install_tasks, variables)
        self._settings_read["install_tasks"] = tasks

    def _about_the_commit(self, settings: Settings, variables: Variables) -> dict[str, Any]:
        return {
            "verify_tasks": self._tasks_file("cleanjoin_verify_tasks", settings.verify_tasks, variables),
            "keep": settings.on_failure == "keep",
            "tasks_timeout": settings.tasks_timeout,
        }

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
