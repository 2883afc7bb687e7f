"""Put kubeadm, the kubelet and kubectl on the host at another version, and the earlier ones back."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..._attempt.journal import Journal, Places
from ..._errors import Failure
from ..._host import packages, programs, services
from ..._rules.update import INSTALL_KUBEADM, INSTALL_KUBELET, Update
from .before_updating import version_of


def files_of(update: Update) -> list[str]:
    """A link, and what it leads to."""
    found = [shutil.which(name) or name for name in update.programs]
    named = (os.path.join(os.path.realpath(os.path.dirname(it)), os.path.basename(it)) for it in found)
    return [*dict.fromkeys([*named, *map(os.path.realpath, found)])]


def keep(places: Places, update: Update) -> list[str]:
    """Returns the packages that are on hold."""
    if update.by_tasks or not update.programs:
        return []
    manager = packages.manager_of(next(iter(update.programs)))
    for name in update.programs:
        manager.keep(name, _folder(places))
    return manager.held([*update.programs])


def install(journal: Journal, update: Update, names: Sequence[str]) -> None:
    _manager(journal, names[0]).install(names, update.version)
    hold(journal, [it for it in names if it in update.held])


def hold(journal: Journal, names: Sequence[str]) -> None:
    """apt drops the hold of what it installs."""
    if names:
        _manager(journal, names[0]).hold(names)


def require_installed(update: Update, names: Sequence[str]) -> None:
    by = "cleanjoin_install_tasks" if update.by_tasks else "its package"
    for lack in not_installed(update, names):
        raise Failure(f"After {by}, {lack}.")


def not_installed(update: Update, names: Sequence[str]) -> list[str]:
    lacks = []
    for name in names:
        try:
            if (version := version_of(name)) != update.version:
                lacks.append(f"{shutil.which(name)} is {version} and not {update.version}")
        except Failure as failure:
            lacks.append(f"{name} does not run: {str(failure).rstrip('.')}")
    return lacks


def put_back(journal: Journal, update: Update) -> list[str]:
    """The packages, before the programs' own copies. Returns what the package manager still has wrong."""
    steps = (it for it in (INSTALL_KUBELET, INSTALL_KUBEADM) if it in journal.intents)
    names, wrong = [name for step in steps for name in update.installed_by(step)], []
    for name in () if update.by_tasks else names:
        try:
            _manager(journal, name).put_back(name, _folder(journal.places))
            hold(journal, [name] if name in update.held else [])
        except Failure as failure:
            wrong.append(f"the package {name}, of which only the program is put back: {failure}")
    if names:
        services.systemctl("daemon-reload")
    return wrong


def _manager(journal: Journal, name: str) -> packages.Apt | packages.Dnf:
    """A revert does not kill it, which would leave its database half-written."""
    log = journal.places.logs / "packages.log"
    return packages.manager_of(name, partial(programs.run, timeout=journal.attempt.undo_timeout, log=log))


def _folder(places: Places) -> Path:
    return places.copies / "packages"
