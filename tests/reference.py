"""Writes the manual's generated parts, from the roles' and modules' specs and the matrix: `tests/run reference`."""

import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support import change_matrix, matrix
from tests.support.programs import CHECKOUT, collections_path

MODULES = ("etcd_member", "learner_promote", "etcd_member_info", "etcd_snapshot", "k8s_node_cleanup")


def role_options():
    """By role."""
    files = sorted(CHECKOUT.glob("roles/*/meta/argument_specs.yml"), key=lambda it: it.parts[-3] != "join")
    return {it.parts[-3]: yaml.safe_load(it.read_text())["argument_specs"]["main.yml"]["options"] for it in files}


@functools.cache
def module_docs():
    argv = [Path(sys.executable).with_name("ansible-doc"), "--json", *(f"cleanjoin.k8s.{name}" for name in MODULES)]
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collections_path())}
    docs = json.loads(subprocess.run(argv, env=environment, input="", capture_output=True, check=True).stdout)
    return {name: docs[f"cleanjoin.k8s.{name}"] for name in MODULES}


def pages():
    """Their texts as they should be, by path."""
    variables = {name: spec for options in role_options().values() for name, spec in options.items()}
    parts = {"variables": _options("Variable", variables), "modules": _modules(), "matrix": matrix.as_table()}
    parts["restores"] = matrix.restores_as_table()
    parts["changes"] = change_matrix.as_table()
    parts["teardowns"] = matrix.teardowns_as_table()
    marked = re.compile(r"(?s)(<!-- generated: (\w+) -->\n).*?(?=<!-- end -->)")
    files = [CHECKOUT / f"docs/{name}.md" for name in ("reference", "faults", "restore", "teardown")]
    pages = {file: marked.sub(lambda it: f"{it[1]}{parts.pop(it[2])}\n", file.read_text()) for file in files}
    assert not parts, "No page has a place for these."
    return pages


def _modules():
    parts, shared, noted = [], {}, set()
    for name, docs in module_docs().items():
        doc = docs["doc"]
        options = {key: spec for key, spec in doc["options"].items() if not key.startswith("_")}
        own = {key: spec for key, spec in options.items() if shared.get(key) != spec}
        notes = "\n".join(f"- {_markdown(note)}" for note in doc["notes"] if note not in noted)
        shared |= own
        noted.update(doc["notes"])
        as_above = ", ".join(f"`{key}`" for key in options if key not in own)
        parts += [f"### {name}", f"{doc['short_description']}.", own and _options("Option", own)]
        parts += [as_above and f"Options as above: {as_above}."]
        parts += [f"It returns {', '.join(f'`{key}`' for key in docs['return'])}.", notes]
    return "\n\n".join(filter(None, parts))


def _options(heading, specs):
    rows = [f"| {heading} | Default | Meaning |", "|---|---|---|"]
    for name, spec in specs.items():
        default = "required" if spec.get("required") else f"`{spec['default']}`" if "default" in spec else ""
        lines = [spec["description"]] if isinstance(spec["description"], str) else spec["description"]
        choices = (f"`{choice}`: {meaning}" for choice, meaning in spec.get("choices", {}).items())
        rows.append(f"| `{name}` | {default} | {_markdown(' '.join([*lines, *choices]))} |")
    return "\n".join(rows)


def _markdown(text):
    return re.sub(r"\b(?:RV|[CEMOV])\(([^)]*)\)", r"`\1`", text)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
