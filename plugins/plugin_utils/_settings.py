"""The public variables: their names, their defaults and what they may hold."""

from __future__ import annotations

import difflib
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Callable

from ..module_utils._errors import Refusal

PREFIX = "cleanjoin_"

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_LONGEST_TIMEOUT = 24 * 60 * 60


@dataclass(frozen=True)
class Settings:
    """Each field is the variable `cleanjoin_<field>`."""

    control_plane_group: str = "kube_control_plane"
    worker_group: str = "kube_node"
    hosts: list[str] | None = None
    kubeadm_config: str | list[Any] = ""
    verify_tasks: str = ""
    on_failure: str = "revert"
    step_timeout: int = 120
    tasks_timeout: int = 600
    node_name: str = ""
    address: str = ""
    kubeconfig_dest: str = ""
    report: str = ""
    old_name: str = ""
    confirm_survivor: str = ""
    management_kubeconfig: str = ""
    management_cluster: str = ""


NAMES = tuple(PREFIX + field.name for field in fields(Settings))
RUN_WIDE = tuple(
    PREFIX + name
    for name in (
        *("control_plane_group", "worker_group", "hosts", "kubeconfig_dest", "report"),
        *("confirm_survivor", "management_kubeconfig", "management_cluster"),
    )
)


def parse(variables: Mapping[str, Any]) -> Settings:
    """Names every wrong variable at once. An empty value, as from a survey, means the default."""
    values: dict[str, Any] = {}
    problems = []
    for name, value in variables.items():
        field = name.removeprefix(PREFIX)
        try:
            if value is not None and (value != "" or field == "hosts"):
                values[field] = _PARSERS[field](value) if field in _PARSERS else _text(value)
        except ValueError as error:
            problems.append(f"{name} {error}.")
    if problems:
        raise Refusal(" ".join(problems))
    return Settings(**values)


def require_known(names: Iterable[str]) -> None:
    problems = []
    for name in sorted(name for name in names if name.startswith(PREFIX) and name not in NAMES):
        similar = difflib.get_close_matches(name, NAMES, n=1, cutoff=0.75)
        problems.append(
            f"{name} is not a variable of cleanjoin.k8s." + "".join(f" Did you mean {it}?" for it in similar)
        )
    if problems:
        raise Refusal(" ".join(problems))


def node_name(value: Any) -> str:
    name = _text(value).lower()
    if len(name) > 253 or not re.fullmatch(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*", name):
        raise ValueError(f"must be a DNS name, not {value!r}")
    return name


def address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(_text(value).strip("[]")))
    except ValueError:
        raise ValueError(f"must be an IP address, not {value!r}") from None


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {_kind_of(value)}")
    return str(value).strip()


def _seconds(value: Any) -> int:
    text = str(value).strip()
    if not (text.isdecimal() and 0 < int(text) <= _LONGEST_TIMEOUT):
        raise ValueError(f"must be a whole number of seconds from 1 to {_LONGEST_TIMEOUT}, not {value!r}")
    return int(text)


def _on_failure(value: Any) -> str:
    if value not in ("revert", "keep"):
        raise ValueError(f"must be revert or keep, not {value!r}")
    return str(value)


def _namespaced_name(value: Any) -> str:
    if not re.fullmatch(rf"{_DNS_LABEL}/{_DNS_LABEL}(\.{_DNS_LABEL})*", _text(value)):
        raise ValueError(f"must be NAMESPACE/NAME, not {value!r}")
    return _text(value)


def _patterns(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    patterns = [pattern for item in items for pattern in re.split(r"[,\s]+", _text(item)) if pattern]
    if not patterns:
        raise ValueError("is empty, so it names no host, and nothing was done")
    return patterns


def _path_or_list(value: Any) -> str | list[Any]:
    if not isinstance(value, (str, list)):
        raise ValueError(f"must be the path of a file or a list of documents, not {_kind_of(value)}")
    return value


def _kind_of(value: Any) -> str:
    """A mapping or a list may hold secrets, so it is not quoted."""
    return "a mapping" if isinstance(value, Mapping) else "a list" if isinstance(value, list) else repr(value)


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "hosts": _patterns,
    "kubeadm_config": _path_or_list,
    "on_failure": _on_failure,
    "step_timeout": _seconds,
    "tasks_timeout": _seconds,
    "node_name": node_name,
    "address": address,
    "old_name": node_name,
    "management_cluster": _namespaced_name,
}
