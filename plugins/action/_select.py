"""Check the variables that hold for the whole run, and choose its hosts."""

from __future__ import annotations

import os
import uuid

from ..module_utils._errors import Refusal
from ..module_utils._redaction import may_be_secret, require_path, shown
from ..module_utils._rules.attempt import BACKUP, CLEANUP, RECONCILE, REMOVE, REPLACE, RESTORE, TEARDOWN, UPGRADE
from ..plugin_utils._input import _patterns, _settings, _templates
from ..plugin_utils._input._reading import passphrase_of, run_wide, users_file
from ..plugin_utils._input._settings import Settings
from ..plugin_utils._running._action import ControllerAction, Result, Variables

_BY_NAME = (CLEANUP, REMOVE, REPLACE)
_OLDEST_ANSIBLE = (2, 16)


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        running = variables["ansible_version"]
        if (running["major"], running["minor"]) < _OLDEST_ANSIBLE:  # Ansible itself only warns.
            raise Refusal(
                f"cleanjoin.k8s needs ansible-core 2.16 or later, and this is {running['full']}."
                " Install it, on Python 3.10 or later: pip install 'ansible-core>=2.16'"
            )
        is_preflight = self._task.args["operation"] == "preflight"
        self._operation = "cluster" if is_preflight else self._task.args["operation"]
        settings = _settings.parse(run_wide(_settings.RUN_WIDE, variables, self._loader, self._templar))
        groups = variables["groups"]
        control_planes = list(groups.get(settings.control_plane_group, []))
        if not control_planes:
            raise Refusal(
                f"The inventory has no host in the group {shown(settings.control_plane_group)}."
                " Put the control planes there, or name their group in cleanjoin_control_plane_group."
            )
        if settings.worker_group not in (*groups, Settings.worker_group):
            raise Refusal(
                f"cleanjoin_worker_group names {shown(settings.worker_group)}, which is no group of the inventory."
            )
        if may_be_secret(settings.management_kubeconfig):  # Only reconcile needs it, but every run would show it.
            users_file("cleanjoin_management_kubeconfig", settings.management_kubeconfig, variables, any_size=True)

        if self._operation == UPGRADE and not settings.kubernetes_version:
            raise Refusal("upgrade needs cleanjoin_kubernetes_version, such as 1.34.3.")

        members = list(dict.fromkeys([*control_planes, *groups.get(settings.worker_group, [])]))
        for name in members:
            _templates.require_inert(f"the inventory's name {shown(name)}", name, self._templar)
        wanted = self._wanted(settings, control_planes, groups).intersection(members)
        if not wanted.intersection(variables["ansible_play_hosts_all"]):
            workers = "" if self._operation in (RECONCILE, BACKUP) else f" or {settings.worker_group}"
            raise Refusal(
                f"There is no host to act on: none in {settings.control_plane_group}{workers}"
                " matches the play, its limit and cleanjoin_hosts."
            )
        wanted.intersection_update(variables["ansible_play_batch"])
        # What has a named host's name or address may be another worker's.
        in_play = variables["ansible_play_batch"] if self._operation in (*_BY_NAME, TEARDOWN) else []
        may_strand = self._operation in (REMOVE, REPLACE) and not wanted.isdisjoint(control_planes)
        may_strand |= self._operation == TEARDOWN
        hosts = [host for host in members if host in wanted]
        # Each control plane of the run looks at itself, and the run's first host at the others.
        looks = {host: [host] for host in control_planes if host in wanted}
        if others := [host for host in control_planes if host not in wanted]:
            looks.setdefault(hosts[0] if hosts else variables["inventory_hostname"], []).extend(others)
        lasting = {"id": uuid.uuid4().hex, "batch": variables["ansible_play_batch"], "is_preflight": is_preflight}
        if self._task.args.get("again"):
            lasting = {name: variables["__cleanjoin_run"][name] for name in lasting}
        return {
            "changed": False,
            **lasting,
            "operation": self._operation,
            "looks": looks,
            "left_out": sorted(set(members).difference(in_play, control_planes)) if may_strand else [],
            "bystanders": sorted(set(members).intersection(in_play).difference(wanted, control_planes)),
            "hosts": hosts,
            "is_whole": wanted == set(members),
            "control_planes": control_planes,
            # An attempt's journal and its record say which it is.
            "distribution": "" if self._operation in ("recover", "revert") else settings.distribution,
            "in_use": settings.in_use,
            "report": _destination("cleanjoin_report", settings.report),
            "kubeconfig_dest": _destination("cleanjoin_kubeconfig_dest", settings.kubeconfig_dest),
            "management_kubeconfig": settings.management_kubeconfig,
            "management_cluster": settings.management_cluster,
            "backup_dest": self._backup_dest(settings, variables) if self._operation == BACKUP else "",
            "backup": self._to_restore(settings) if self._operation == RESTORE else "",
            "kubernetes_version": settings.kubernetes_version if self._operation == UPGRADE else "",
            "batch_size": settings.batch_size,
            "confirm_teardown": settings.confirm_teardown if self._operation == TEARDOWN else "",
        }

    def _to_restore(self, settings: Settings) -> str:
        name = os.path.basename(settings.backup)
        if not name:
            raise Refusal("restore needs cleanjoin_backup: an archive of backup, or a snapshot of etcd.")
        if settings.confirm_restore not in (name, settings.backup) and not self._task.check_mode:
            raise Refusal(
                "restore takes the whole cluster back in time, and all that was written since the backup is lost."
                f" To confirm that, set cleanjoin_confirm_restore to its file name, {shown(name)}."
            )
        return settings.backup

    def _backup_dest(self, settings: Settings, variables: Variables) -> str:
        _settings.require_known(variables)  # It has no survey. A mistyped cleanjoin_backup_dest would go unnoticed.
        if settings.backup_dest:
            passphrase_of(
                "A backup leaves its host only encrypted, so cleanjoin_backup_dest",
                variables,
                self._loader,
                self._templar,
            )
        return settings.backup_dest and _backup_folder(settings.backup_dest)

    def _wanted(self, settings: Settings, control_planes: list[str], groups: dict[str, list[str]]) -> set[str]:
        operation = self._operation
        patterns = _patterns.parts(settings.hosts or [], groups)
        if operation in _BY_NAME and all(part.startswith(("!", "&")) for part in patterns):
            raise Refusal(f"{operation} acts only on the hosts that cleanjoin_hosts names, and that names none.")
        if settings.management_cluster and not (settings.management_kubeconfig or os.environ.get("K8S_AUTH_HOST")):
            raise Refusal("cleanjoin_management_cluster needs cleanjoin_management_kubeconfig, or K8S_AUTH_HOST.")
        named = set(groups["all"]) if settings.hosts is None else _patterns.matching(patterns, groups)
        if operation == "restore_quorum":
            if settings.confirm_survivor not in control_planes:
                raise Refusal(
                    "restore_quorum drops every other etcd member, and writes that the survivor has not received are"
                    " lost. To confirm that, set cleanjoin_confirm_survivor to the survivor, which must be one of"
                    f" {', '.join(control_planes)}."
                )
            return named.intersection([settings.confirm_survivor])
        if operation == RECONCILE and settings.hosts is not None:
            raise Refusal("reconcile judges every etcd member, so it cannot honour cleanjoin_hosts. Leave that out.")
        return named.intersection(control_planes) if operation in (RECONCILE, BACKUP) else named


def _backup_folder(given: str) -> str:
    path = os.path.abspath(os.path.expanduser(given))
    if not (os.path.isdir(path) and os.access(path, os.W_OK | os.X_OK)):
        require_path("cleanjoin_backup_dest", given)
        found = "is not" if os.path.lexists(path) else "does not exist. Create it first"
        raise Refusal(f"cleanjoin_backup_dest must be a writable folder on the controller, and {path} {found}.")
    return path


def _destination(name: str, given: str) -> str:
    if not given:
        return ""
    path = os.path.abspath(os.path.expanduser(given))
    # A folder that exists may have any name.
    if may_be_secret(os.path.basename(path) if os.path.isdir(os.path.dirname(path)) else given):
        require_path(name, path)
    if os.path.isdir(path) or not os.access(os.path.join(os.path.dirname(path), ""), os.W_OK | os.X_OK):
        raise Refusal(f"{name} must be a file in a writable folder on the controller, and {path} is not.")
    return path
