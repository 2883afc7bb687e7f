"""Get at what the user has given: variables through Ansible's templating, and files through its loader."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ansible import template
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ...module_utils._distributions.kubeadm.config import KINDS, UPGRADE, Document
from ...module_utils._errors import Refusal
from ...module_utils._redaction import gist, require_path
from . import _documents, _settings, _size, _templates, _vault
from ._settings import Settings


def settings_of(variables: Mapping[str, Any], templar: Templar) -> Settings:
    return _settings.parse({name: _templates.value_of(name, variables, templar) for name in _settings.NAMES})


def run_wide(
    names: Sequence[str], variables: Mapping[str, Any], loader: DataLoader, templar: Templar
) -> dict[str, Any]:
    """For a task that runs for the play's first host, while the inventory may set these variables only for others."""
    hostvars = variables["hostvars"]
    inventory = [{**hostvars.raw_get(host), "hostvars": hostvars} for host in variables["ansible_play_hosts_all"]]
    inventory = [host for host in inventory if not host.keys().isdisjoint(names)]
    templars = [Templar(loader=loader, variables=host) for host in inventory]
    chosen = {}
    for name in names:
        values = [_templates.value_of(name, host, its) for host, its in zip(inventory, templars) if name in host]
        if any(value != values[0] for value in values):
            raise Refusal(f"{name} holds for the whole run, and the inventory gives it different values.")
        if name in variables:
            chosen[name] = _templates.value_of(name, variables, templar)
        elif values:
            chosen[name] = values[0]
    return chosen


def passphrase_of(what: str, variables: Mapping[str, Any], loader: DataLoader, templar: Templar) -> str:
    """`what` needs it."""
    given = run_wide([_settings.PASSPHRASE], variables, loader, templar).get(_settings.PASSPHRASE)
    if not (passphrase := _settings.passphrase(given)).strip():
        raise Refusal(f"{what} needs {_settings.PASSPHRASE}.")
    return passphrase


def documents_of(
    settings: Settings, variables: Mapping[str, Any], loader: DataLoader, *, for_an_upgrade: bool = False
) -> list[Document]:
    name, given = "cleanjoin_kubeadm_config", settings.kubeadm_config
    kinds = (*KINDS, UPGRADE) if for_an_upgrade else KINDS
    if not given:
        return []
    if not isinstance(given, str):
        return _documents.checked(given, name, kinds)
    if _documents.is_text(given):
        return _documents.parse(given, name, loader, kinds)
    path = users_file(name, given.strip(), variables)
    return _documents.parse(_text_of(name, path, loader), f"{name} ({path})", loader, kinds)


def tasks_in(name: str, path: str, loader: DataLoader) -> Any:
    """As Ansible will read them, once they have been counted."""
    text = _text_of(name, path, loader)
    try:
        _size.CountingLoader(text).get_single_node()
    except _size.Excess as error:
        raise Refusal(f"{name} ({path}) {error}.") from None
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
        pass  # Ansible says better what is wrong.
    trusted = getattr(template, "trust_as_template", str)  # Before 2.19, all text is.
    return loader.load(trusted(text), file_name=path, show_content=False)


def _text_of(name: str, path: str, loader: DataLoader) -> str:
    try:
        return _vault.text_of(path, loader)
    except (AnsibleError, OSError, UnicodeError) as error:
        raise Refusal(f"{name} ({path}) cannot be read: {gist(str(error))}") from None


def users_file(name: str, path: str, variables: Mapping[str, Any], *, any_size: bool = False) -> str:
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
    require_path(name, path)
    raise Refusal(f"{name} names a file that is not on the controller: {', '.join(candidates)}.")
