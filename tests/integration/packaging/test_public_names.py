"""A playbook or a program that was written against a release keeps working. Each file here has the names of one."""

import json
from dataclasses import fields
from pathlib import Path

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _outcome

from tests import reference
from tests.support.programs import CHECKOUT


def names_in(prefix, specs):
    for name, spec in specs.items():
        yield f"{prefix} {name}"
        yield from (f"{prefix} {name}={it}" for it in spec.get("choices", ()))
        yield from (f"{prefix} {it}" for it in spec.get("aliases", ()))
        yield from names_in(f"{prefix} {name}", spec.get("contains", {}))


def public_names():
    for folder in ("playbooks", "roles"):
        yield from (f"{folder} {it.stem}" for it in (CHECKOUT / folder).glob("[!_]*"))
    for options in reference.role_options().values():
        yield from names_in("variable", options)
    for module, docs in reference.module_docs().items():
        yield from names_in(f"{module} takes", docs["doc"]["options"])
        yield from names_in(f"{module} returns", docs["return"])
    for group, modules in yaml.safe_load((CHECKOUT / "meta/runtime.yml").read_text())["action_groups"].items():
        yield from (f"group {group} {it}" for it in modules)
    yield from (f"report {it.name}" for it in fields(_outcome.Outcome))
    yield from (f"outcome {it}" for name, it in vars(_outcome).items() if name.isupper() and isinstance(it, str))


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("public-*.json")), ids=lambda it: it.stem)
def test_no_public_name_has_gone(release):
    assert set(json.loads(release.read_text())) - set(public_names()) == set()
