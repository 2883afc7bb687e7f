"""Get at what the user has given: variables through Ansible's templating, and files through its loader."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.template import Templar

from ...module_utils._errors import Refusal
from ...module_utils._kubeadm.config import Document
from ...module_utils._redaction import gist, require_path
from . import _documents, _settings, _size
from ._settings import Settings


def settings_of(variables: Mapping[str, Any], templar: Templar, names: Iterable[str] = _settings.NAMES) -> Settings:
    values = {}
    for name in names:
        with evaluating(name):
            values[name] = templar.template(variables.get(name))
    return _settings.parse(values)


@contextmanager
def evaluating(name: str) -> Iterator[None]:
    try:
        yield
    except AnsibleError as error:
        raise Refusal(f"{name} cannot be evaluated: {gist(error.message)}") from None


def documents_of(settings: Settings, variables: Mapping[str, Any], loader: DataLoader) -> list[Document]:
    name, given = "cleanjoin_kubeadm_config", settings.kubeadm_config
    if not isinstance(given, str):
        return _documents.checked(given, name)
    if not given:
        return []
    if _documents.is_text(given):
        return _documents.parse(given, name)
    path = users_file(name, given.strip(), variables)
    try:
        text = loader.get_text_file_contents(path)
    except (AnsibleError, UnicodeError) as error:
        raise Refusal(f"{name} ({path}) cannot be read: {gist(str(error))}") from None
    return _documents.parse(str(text), f"{name} ({path})")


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
