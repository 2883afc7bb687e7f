"""Read the user's kubeadm documents. They may hold tokens, so an error never quotes them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import yaml

from ..module_utils._errors import Refusal
from ..module_utils._kubeadm import config
from ..module_utils._kubeadm.config import Document

_NOT_FOR_US = ("ResetConfiguration", "UpgradeConfiguration")

# What we read or add to before kubeadm gets to judge the rest.
_SHAPES: dict[tuple[str, ...], tuple[type, ...]] = {
    ("nodeRegistration",): (dict,),
    ("nodeRegistration", "name"): (str,),
    ("nodeRegistration", "criSocket"): (str,),
    ("nodeRegistration", "taints"): (list,),
    ("nodeRegistration", "kubeletExtraArgs"): (dict, list),
    ("localAPIEndpoint",): (dict,),
    ("controlPlane",): (dict,),
    ("controlPlane", "localAPIEndpoint"): (dict,),
    ("controlPlaneEndpoint",): (str,),
    ("certificatesDir",): (str,),
    ("etcd", "local", "dataDir"): (str,),
}
_WORDS: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


def parse(text: str, source: str) -> list[Document]:
    try:
        return checked(list(yaml.safe_load_all(text)), source)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise Refusal(f"{source} is not valid YAML{where}.") from None


def checked(documents: Sequence[Any], source: str) -> list[Document]:
    """The documents as plain JSON data, without those that are empty or for other kubeadm commands."""
    kept: dict[str, Document] = {}
    for number, document in enumerate(json.loads(json.dumps(list(documents), default=_as_text)), 1):
        if document is None:
            continue
        where = f"Document {number} of {source}"
        if not (
            isinstance(document, dict) and all(isinstance(document.get(key), str) for key in ("apiVersion", "kind"))
        ):
            raise Refusal(f"{where} has no apiVersion and kind.")
        kind = document["kind"]
        if kind in kept:
            raise Refusal(f"{where} is a second {kind}.")
        if kind in config.KINDS:
            _require_shape(document, where)
            kept[kind] = document
        elif kind not in _NOT_FOR_US:
            raise Refusal(f"{where} is of the kind {kind}. kubeadm knows {', '.join(config.KINDS)}.")
    return list(kept.values())


def _require_shape(document: Document, where: str) -> None:
    for path, types in _SHAPES.items():
        value = config.lookup(document, *path)
        if value is not None and not isinstance(value, types):
            raise Refusal(f"{where}: {'.'.join(path)} must be {' or '.join(_WORDS[kind] for kind in types)}.")
    for name, key in (("kubeletExtraArgs", "name"), ("taints", "key")):
        entries = config.lookup(document, "nodeRegistration", name)
        if isinstance(entries, list) and not all(isinstance(entry, dict) and key in entry for entry in entries):
            raise Refusal(f"{where}: each entry of nodeRegistration.{name} needs a {key}.")


def _as_text(value: Any) -> str:
    """YAML's timestamps, and strings from a vault."""
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
