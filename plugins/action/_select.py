"""Check the variables that hold for the whole run, and choose its hosts."""

from __future__ import annotations

import os

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager

from ..module_utils._errors import Refusal
from ..plugin_utils import _settings
from ..plugin_utils._action import ControllerAction, Result, Variables


class ActionModule(ControllerAction):
    def perform(self, variables: Variables) -> Result:
        settings = self.settings(_run_wide(variables), _settings.RUN_WIDE)
        groups = variables["groups"]
        control_planes = list(groups.get(settings.control_plane_group, []))
        if not control_planes:
            raise Refusal(
                f"The inventory has no host in the group {settings.control_plane_group}."
                " Put the control planes there, or name their group in cleanjoin_control_plane_group."
            )
        if settings.worker_group not in (*groups, _settings.Settings.worker_group):
            raise Refusal(f"cleanjoin_worker_group names {settings.worker_group}, which is no group of the inventory.")

        members = list(dict.fromkeys([*control_planes, *groups.get(settings.worker_group, [])]))
        wanted = (
            set(members) if settings.hosts is None else self._matching(settings.hosts, groups).intersection(members)
        )
        if not wanted.intersection(variables["ansible_play_hosts_all"]):
            raise Refusal(
                f"There is no host to act on: none in {settings.control_plane_group} or {settings.worker_group}"
                " matches the play, its limit and cleanjoin_hosts."
            )
        wanted.intersection_update(variables["ansible_play_batch"])
        return {
            "changed": False,
            "hosts": [host for host in members if host in wanted],
            "is_whole": wanted == set(members),
            "control_planes": control_planes,
            "report": _destination("cleanjoin_report", settings.report),
            "kubeconfig_dest": _destination("cleanjoin_kubeconfig_dest", settings.kubeconfig_dest),
        }

    def _matching(self, patterns: list[str], groups: dict[str, list[str]]) -> set[str]:
        inventory = InventoryManager(self._loader, parse=False)
        for group, hosts in groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group=group)
        try:
            # One by one, since Ansible only warns of a part that matches nothing.
            for pattern in patterns:
                if not inventory.get_hosts(pattern.lstrip("!&")):
                    raise Refusal(f"cleanjoin_hosts has {pattern}, which matches no host of the inventory.")
            return {host.name for host in inventory.get_hosts(patterns)}
        except AnsibleError as error:
            raise Refusal(f"cleanjoin_hosts is wrong: {error.message}") from None


def _run_wide(variables: Variables) -> Variables:
    """This task runs for the play's first host, and the inventory may set these variables only for others."""
    inventory = [variables["hostvars"][host] for host in variables["ansible_play_hosts_all"]]
    chosen = {}
    for name in _settings.RUN_WIDE:
        values = [host[name] for host in inventory if name in host]
        if any(value != values[0] for value in values):
            raise Refusal(f"{name} holds for the whole run, and the inventory gives it different values.")
        if values or name in variables:
            chosen[name] = variables[name] if name in variables else values[0]
    return chosen


def _destination(name: str, path: str) -> str:
    if not path:
        return ""
    path = os.path.abspath(os.path.expanduser(path))
    if os.path.isdir(path) or not os.access(os.path.join(os.path.dirname(path), ""), os.W_OK | os.X_OK):
        raise Refusal(f"{name} must be a file in a writable folder on the controller, and {path} is not.")
    return path
