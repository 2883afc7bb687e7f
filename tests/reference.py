"""Writes the tables of docs/reference.md from the roles' and the modules' own specs: `tests/run reference`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support.programs import CHECKOUT, collections_path

PAGE = CHECKOUT / "docs/reference.md"
MODULES = ("etcd_member", "learner_promote", "etcd_member_info", "k8s_node_cleanup")


def role_options():
    """By role."""
    files = sorted(CHECKOUT.glob("roles/*/meta/argument_specs.yml"), key=lambda it: it.parts[-3] != "join")
    return {it.parts[-3]: yaml.safe_load(it.read_text())["argument_specs"]["main.yml"]["options"] for it in files}


def page():
    variables = {name: spec for options in role_options().values() for name, spec in options.items()}
    text = PAGE.read_text()
    for name, part in (("variables", _options("Variable", variables)), ("modules", _modules())):
        before, _, rest = text.partition(start := f"<!-- generated: {name} -->\n")
        text = f"{before}{start}{part}\n{rest[rest.index('<!-- end -->') :]}"
    return text


def _modules():
    argv = [Path(sys.executable).with_name("ansible-doc"), "--json", *(f"cleanjoin.k8s.{name}" for name in MODULES)]
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collections_path())}
    docs = json.loads(subprocess.run(argv, env=environment, input="", capture_output=True, text=True).stdout)
    parts, shared = [], {}
    for name in MODULES:
        doc, returned = (docs[f"cleanjoin.k8s.{name}"][key] for key in ("doc", "return"))
        options = {key: spec for key, spec in doc["options"].items() if not key.startswith("_")}
        own = {key: spec for key, spec in options.items() if shared.get(key) != spec}
        shared |= own
        as_above = ", ".join(f"`{key}`" for key in options if key not in own)
        parts += [f"### {name}", f"{doc['short_description']}.", *([_options("Option", own)] if own else [])]
        parts += [f"Options as above: {as_above}."] if as_above else []
        parts += [f"It returns {', '.join(f'`{key}`' for key in returned)}."]
    return "\n\n".join(parts)


def _options(heading, specs):
    rows = [f"| {heading} | Default | Meaning |", "|---|---|---|"]
    for name, spec in specs.items():
        default = "required" if spec.get("required") else f"`{spec['default']}`" if "default" in spec else ""
        lines = [spec["description"]] if isinstance(spec["description"], str) else spec["description"]
        choices = (f"`{choice}`: {meaning}" for choice, meaning in spec.get("choices", {}).items())
        meaning = re.sub(r"\b(?:RV|[CEMOV])\(([^)]*)\)", r"`\1`", " ".join([*lines, *choices]))
        rows.append(f"| `{name}` | {default} | {meaning} |")
    return "\n".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page())
