"""Read cleanjoin_node_labels and cleanjoin_node_taints, by Kubernetes' rules. An error follows the variable's name."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, Callable

from ...module_utils._kube.resources import is_dns_name
from ...module_utils._redaction import shown
from ...module_utils._rules.labels import EFFECTS, Taint, identity, keeper_of_label, keeper_of_taint

_NAME = re.compile(r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?", re.ASCII)
_A_NAME = "at most 63 letters, digits, '-', '_' and '.', with a letter or a digit at each end"
_TAINT_FORMS = "key=value:Effect, key:Effect or a mapping with key, value and effect"


def labels(given: Any) -> dict[str, str]:
    given, found = _unpacked(given), dict[str, str]()
    if not isinstance(given, (Mapping, list)):
        raise ValueError("must be a mapping, or a list of key=value")
    for item in given if isinstance(given, list) else [given]:
        if not isinstance(item, (Mapping, str)):
            raise ValueError(f"has {shown(item, repr)}, which must be key=value")
        for key, value in item.items() if isinstance(item, Mapping) else [item.strip().partition("=")[::2]]:
            if found.setdefault(_key(key, keeper_of_label), _value(key, value)) != _value(key, value):
                raise ValueError(f"gives {key} two values")
    return found


def taints(given: Any) -> list[Taint]:
    given, found = _unpacked(given), dict[str, Taint]()
    if not isinstance(given, list):
        raise ValueError(f"must be a list, each of whose items is {_TAINT_FORMS}")
    for taint in map(_taint, given):
        if found.setdefault(identity(taint), taint) != taint:
            raise ValueError(f"gives {identity(taint)} two values")
    return [*found.values()]


def _unpacked(given: Any) -> Any:
    """A survey, and `-e name=value`, give only text."""
    if not isinstance(given, str):
        return given
    if not given.lstrip().startswith(("[", "{")):
        items = [it for it in re.split(r"[,\n]", given) if it.strip()]
        if not items:
            raise ValueError("has only commas. For none at all, set it to []")
        return items
    try:
        return json.loads(given)
    except (ValueError, RecursionError):
        raise ValueError("is text that begins as JSON does, but is not JSON") from None


def _taint(item: Any) -> Taint:
    if isinstance(item, str) and ":" in item:
        rest, _, effect = item.strip().rpartition(":")
        key, _, value = rest.partition("=")
        item = {"key": key, "value": value, "effect": effect}
    if not (isinstance(item, Mapping) and {"key", "effect"} <= item.keys() <= {"key", "value", "effect"}):
        what = "a mapping with other keys" if isinstance(item, Mapping) else shown(item, repr)
        raise ValueError(f"has {what}, but a taint is {_TAINT_FORMS}")
    key = _key(item["key"], keeper_of_taint)
    if item["effect"] not in EFFECTS:
        raise ValueError(f"gives {key} the effect {shown(item['effect'], repr)}, and not {' or '.join(EFFECTS)}")
    value = _value(key, item.get("value"))
    return {"key": key, **({"value": value} if value else {}), "effect": item["effect"]}


def _key(key: Any, keeper_of: Callable[[str], str]) -> str:
    prefix, slash, name = key.rpartition("/") if isinstance(key, str) else ("", "", "")
    if not _NAME.fullmatch(name) or (slash and not is_dns_name(prefix)):
        raise ValueError(
            f"has the key {shown(key, repr)}, but a key is text of {_A_NAME}, perhaps after a DNS name and '/'"
        )
    if keeper := keeper_of(key):
        raise ValueError(f"has the key {key}, which only {keeper} may set. Take it out")
    return str(key)


def _value(key: str, value: Any) -> str:
    if isinstance(value, (Mapping, list)):
        raise ValueError(f"gives {key} a list or a mapping, and not one value")
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if text and not _NAME.fullmatch(text):
        raise ValueError(f"gives {key} the value {shown(value, repr)}, but a value is empty or has {_A_NAME}")
    return text
