"""Read the user's kubeadm documents. They may hold tokens, so an error never quotes them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ...module_utils._distributions.kubeadm import config
from ...module_utils._distributions.kubeadm.config import Document
from ...module_utils._errors import Refusal
from ...module_utils._redaction import shown
from . import _size, _vault

_FOR_OTHER_COMMANDS = ("ResetConfiguration", config.UPGRADE)

_OF_AN_UPGRADE: dict[tuple[str, ...], tuple[type, ...]] = {
    (): (dict,),
    ("patches",): (dict,),
    ("patches", "directory"): (str,),
    ("skipPhases",): (list,),
    ("ignorePreflightErrors",): (list,),
}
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
    ("patches",): (dict,),
    ("patches", "directory"): (str,),
    **{(command, *path): shape for command in ("apply", "node") for path, shape in _OF_AN_UPGRADE.items()},
}
_WORDS: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}
# What comes along from a web page or an editor, and is easily overlooked.
_PASTED = {"\t": "a tab", "\xa0": "a no-break space", "```": "Markdown's backticks"}


class _Loader(_size.CountingLoader):
    """Reads as kubeadm does, where PyYAML would not, and opens Ansible's inline vaults."""

    def __init__(self, text: str, vaults: DataLoader) -> None:
        super().__init__(text)
        self._vaults = vaults

    def scan_flow_scalar(self, style: str) -> Any:
        start = self.get_mark()
        try:
            token = super().scan_flow_scalar(style)
            token.value.encode()
        except (ValueError, OverflowError):
            raise _Unreadable(problem="it has an escape that is no character", problem_mark=start) from None
        return token

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError, ArithmeticError):  # PyYAML lets these through.
            why = "it is not the date, the number or whatever else YAML takes it for"
            raise _Unreadable(problem=why, problem_mark=node.start_mark) from None

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode) and key.value != "<<"):
            if key.value in seen:
                raise _Unreadable(problem="a key stands twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        """To PyYAML, 2001:0:0:0:0:0:0:1 is a number in base 60."""
        return str(node.value) if ":" in node.value else self.construct_yaml_int(node)

    def construct_fraction(self, node: yaml.ScalarNode) -> float | str:
        return str(node.value) if ":" in node.value else self.construct_yaml_float(node)

    def construct_vault(self, node: yaml.ScalarNode) -> str:
        try:
            return _vault.opened(str(self.construct_scalar(node)), self._vaults)
        except AnsibleError:
            raise _Unreadable(problem="no vault secret opens it", problem_mark=node.start_mark) from None


class _Unreadable(yaml.MarkedYAMLError):
    """Its problem quotes nothing."""


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_fraction)
_Loader.add_constructor("!vault", _Loader.construct_vault)


def is_text(value: str) -> bool:
    """As from a survey's text area, and not a path."""
    return "\n" in value.strip() or "apiVersion" in value


def parse(text: str, source: str, loader: DataLoader, kinds: Sequence[str] = config.KINDS) -> list[Document]:
    reader: Any = partial(_Loader, vaults=loader)
    try:
        # Files that were put together have a byte order mark each.
        documents = list(yaml.load_all(re.sub("(?m)^\ufeff", "", text), reader))
    except _size.Excess as error:
        raise Refusal(f"{source} {error}.") from None
    except yaml.reader.ReaderError:
        raise Refusal(f"{source} is not plain text in UTF-8.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refusal(f"{source} is not valid YAML{_where_and_why(error, text)}.") from None
    try:
        documents = _size.limited(documents)
    except ValueError as error:
        raise Refusal(f"{source} {error}.") from None
    return checked(documents, source, kinds)


def checked(documents: Sequence[Any], source: str, kinds: Sequence[str] = config.KINDS) -> list[Document]:
    """Without those that are empty or for other kubeadm commands."""
    kept: dict[str, Document] = {}
    for number, document in enumerate(documents, 1):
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
        if kind in kinds:
            _require_shape(document, where)
            kept[kind] = document
        elif kind not in _FOR_OTHER_COMMANDS:
            raise Refusal(f"{where} is of the kind {shown(kind)}. kubeadm knows {', '.join(config.KINDS)}.")
    if not kept:  # As from a step that has failed to write it. kubeadm's defaults are not what was meant.
        found = "has no document for init or join" if any(documents) else "is empty"
        raise Refusal(f"{source} {found}. To use kubeadm's defaults, leave cleanjoin_kubeadm_config unset.")
    return list(kept.values())


def _where_and_why(error: Exception, text: str) -> str:
    mark = getattr(error, "problem_mark", None)
    if not mark:
        return ""
    nearby = "".join(text.splitlines()[max(0, mark.line - 1) : mark.line + 1])
    pasted = (f"it has {name} there or just above" for sign, name in _PASTED.items() if sign in nearby)
    why = error.problem if isinstance(error, _Unreadable) else next(pasted, "")
    return f" at line {mark.line + 1}, column {mark.column + 1}{why and f': {why}'}"


def _require_shape(document: Document, where: str) -> None:
    for path, types in _SHAPES.items():
        value = config.lookup(document, *path)
        if value is not None and not isinstance(value, types):
            raise Refusal(f"{where}: {'.'.join(path)} must be {' or '.join(_WORDS[kind] for kind in types)}.")
    for name, key in (("kubeletExtraArgs", "name"), ("taints", "key")):
        entries = config.lookup(document, "nodeRegistration", name)
        if isinstance(entries, list) and not all(isinstance(entry, dict) and key in entry for entry in entries):
            raise Refusal(f"{where}: each entry of nodeRegistration.{name} needs a {key}.")
