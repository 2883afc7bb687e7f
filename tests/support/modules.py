"""Runs a module of the collection as Ansible does: in a process of its own, with JSON in and out."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ansible.module_utils

from tests.support.programs import CACHE, cached, collections_path, digest

# Only so that a module that hangs fails its test, and not the whole run.
HANG_LIMIT = 300

# Compiling takes longer than most runs. The bytecode is kept out of the checkout.
_BYTECODE_CACHE = {"PYTHONPYCACHEPREFIX": str(CACHE / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}


def run_module(
    name: str,
    args: Mapping[str, Any],
    *,
    check: bool = False,
    diff: bool = False,
    python: Path | str | None = None,
    env: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The module's result, in which `changed` and `failed` are always present.

    With `python`, that interpreter can import its standard library, Ansible's module_utils and the collection,
    and nothing else. `env` is added to this process's environment. Paths in `args` become strings.
    """
    command = [sys.executable] if python is None else [str(python), "-S"]
    path = [collections_path()] if python is None else [collections_path(), _module_utils_alone()]
    arguments = {**args, "_ansible_module_name": name, "_ansible_check_mode": check, "_ansible_diff": diff}
    process = subprocess.run(
        [*command, "-m", f"ansible_collections.cleanjoin.k8s.plugins.modules.{name}"],
        input=json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, default=os.fspath),
        env={**os.environ, **_BYTECODE_CACHE, **(env or {}), "PYTHONPATH": os.pathsep.join(map(str, path))},
        cwd=collections_path(),
        capture_output=True,
        text=True,
        timeout=HANG_LIMIT,
    )
    try:
        result = {"changed": False, "failed": False, **json.loads(process.stdout)}
    except ValueError:
        raise AssertionError(f"{name} gave no result:\n{process.stdout}\n{process.stderr}") from None
    assert process.returncode == int(result["failed"]), f"{name} exited with {process.returncode}:\n{process.stderr}"
    return result


def _module_utils_alone() -> Path:
    """A folder with as much of Ansible as is sent to a host."""
    module_utils = Path(ansible.module_utils.__path__[0])

    def link(folder: Path) -> None:
        (folder / "ansible").mkdir()
        (folder / "ansible" / "__init__.py").touch()
        (folder / "ansible" / "module_utils").symlink_to(module_utils)

    return cached(f"module-utils-{digest(module_utils)}", link)
