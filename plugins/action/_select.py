"""Check the variables that hold for the whole run, and choose its hosts."""

from __future__ import annotations

import os

from ..module_utils._attempt.model import CLEANUP, RECONCILE, REMOVE, REPLACE
from ..module_utils._errors import Refusal
from ..module_utils._redaction import may_be_secret, require_path, shown
from ..plugin_utils._input import _patterns, _settings
from ..plugin_utils._input._reading import evaluating, settings_of, users_file
from ..plugin_utils._input._settings import Settings
from ..plugin_utils._running._action import ControllerAction, Result, Variables

_BY_NAME = (CLEANUP, REMOVE, REPLACE)
_OLDEST_ANSIBLE = (2, 19)  # Earlier ones evaluate text in places where we take it to be safe.


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        running = variables["ansible_version"]
        if (running["major"], running["minor"]) < _OLDEST_ANSIBLE:  # Ansible itself only warns.
            raise Refusal(f"cleanjoin.k8s needs ansible-core 2.19 or later, and this is {running['full']}.")
        settings = settings_of(_run_wide(variables), self._templar, _settings.RUN_WIDE)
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

        members = list(dict.fromkeys([*control_planes, *groups.get(settings.worker_group, [])]))
        wanted = self._wanted(settings, control_planes, groups).intersection(members)
        if not wanted.intersection(variables["ansible_play_hosts_all"]):
            raise Refusal(
                f"There is no host to act on: none in {settings.control_plane_group} or {settings.worker_group}"
                " matches the play, its limit and cleanjoin_hosts."
            )
        wanted.intersection_update(variables["ansible_play_batch"])
        # What has a named host's name or address may be another worker's.
        in_play = variables["ansible_play_batch"] if self._task.args["operation"] in _BY_NAME else []
        may_strand = self._task.args["operation"] in (REMOVE, REPLACE) and not wanted.isdisjoint(control_planes)
        return {
            "changed": False,
            "left_out": sorted(set(members).difference(in_play, control_planes)) if may_strand else [],
            "bystanders": sorted(set(members).intersection(in_play).difference(wanted, control_planes)),
            "hosts": [host for host in members if host in wanted],
            "is_whole": wanted == set(members),
            "control_planes": control_planes,
            # An attempt's journal and its record say which it is.
            "distribution": "" if self._task.args["operation"] in ("recover", "revert") else settings.distribution,
            "in_use": settings.in_use,
            "report": _destination("cleanjoin_report", settings.report),
            "kubeconfig_dest": _destination("cleanjoin_kubeconfig_dest", settings.kubeconfig_dest),
            "management_kubeconfig": settings.management_kubeconfig,
            "management_cluster": settings.management_cluster,
        }

    def _wanted(self, settings: Settings, control_planes: list[str], groups: dict[str, list[str]]) -> set[str]:
        operation = self._task.args["operation"]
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
        return named.intersection(control_planes) if operation == RECONCILE else named


def _run_wide(variables: Variables) -> Variables:
    """This task runs for the play's first host, and the inventory may set these variables only for others."""
    inventory = [variables["hostvars"][host] for host in variables["ansible_play_hosts_all"]]
    chosen = {}
    for name in _settings.RUN_WIDE:
        with evaluating(name):
            values = [host[name] for host in inventory if name in host]
        if any(value != values[0] for value in values):
            raise Refusal(f"{name} holds for the whole run, and the inventory gives it different values.")
        if values or name in variables:
            chosen[name] = variables[name] if name in variables else values[0]
    return chosen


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
