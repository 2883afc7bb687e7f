"""The public variables: their names, their defaults and what they may hold."""

from __future__ import annotations

import difflib
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Callable

from ...module_utils._distributions import choice as distributions
from ...module_utils._errors import Refusal
from ...module_utils._kube.resources import is_dns_name
from ...module_utils._redaction import redact, shown
from ...module_utils._rules.attempt import (
    BOOTSTRAP,
    CONTROL_PLANE,
    IN_USE_CHOICES,
    REFUSE,
    WORKER,
)
from . import _documents, _labels, _size

PREFIX = "cleanjoin_"
RESULT = "cleanjoin_result"
_OURS = (RESULT, "cleanjoin_install_packages", "cleanjoin_install_version")  # We set them.
# It is evaluated only where it is needed, so that the other playbooks run without its vault.
PASSPHRASE = "cleanjoin_backup_passphrase"

_LONGEST_TIMEOUT = 24 * 60 * 60
# What we read before the snap gets to judge the rest.
_SNAP_SHAPES: dict[str, tuple[type, str]] = {
    **{f"extra-node-{it}-args": (dict, "a mapping") for it in ("kubelet", "etcd", "containerd", "kube-proxy")},
    **dict.fromkeys(("containerd-base-dir", "datastore-type"), (str, "text")),
    **dict.fromkeys(("secure-port", "etcd-port", "etcd-peer-port", "k8s-dqlite-port"), (int, "a number")),
}


@dataclass(frozen=True)
class Settings:
    """Each field is the variable `cleanjoin_<field>`."""

    control_plane_group: str = "kube_control_plane"
    worker_group: str = "kube_node"
    hosts: list[str] | None = None
    kubeadm_config: str | list[Any] = ""
    distribution: str = distributions.DEFAULT
    snap_config: dict[str, Any] = field(default_factory=dict)
    join_tasks: str = ""
    verify_tasks: str = ""
    maintenance_tasks: str = ""
    install_tasks: str = ""
    kubernetes_version: str = ""
    batch_size: int = 1
    discard_edits: bool = False
    on_failure: str = "revert"
    in_use: str = REFUSE
    step_timeout: int = 120
    tasks_timeout: int = 600
    node_name: str = ""
    address: str = ""
    node_labels: dict[str, str] | None = None
    node_taints: list[dict[str, str]] | None = None
    kubeconfig_dest: str = ""
    report: str = ""
    old_name: str = ""
    confirm_survivor: str = ""
    management_kubeconfig: str = ""
    management_cluster: str = ""
    backup_dest: str = ""
    backup: str = ""
    confirm_restore: str = ""
    confirm_teardown: str = ""
    wipe: bool = False


NAMES = tuple(PREFIX + it.name for it in fields(Settings))
RUN_WIDE = tuple(
    PREFIX + name
    for name in (
        *("control_plane_group", "worker_group", "hosts", "distribution", "kubeconfig_dest", "report"),
        *("in_use", "confirm_survivor", "management_kubeconfig", "management_cluster"),
        *("backup_dest", "backup", "confirm_restore", "confirm_teardown", "kubernetes_version", "batch_size"),
    )
)


def parse(variables: Mapping[str, Any]) -> Settings:
    """Names every wrong variable at once. An empty value, as from a survey, means the default."""
    values: dict[str, Any] = {}
    problems = []
    for name, value in variables.items():
        short = name.removeprefix(PREFIX)
        try:
            given = _size.limited(value)
            is_blank = isinstance(given, str) and not given.strip()
            if given is not None and (not is_blank or short == "hosts"):
                parser: Callable[[Any], Any] = _PARSERS.get(short) or _text
                values[short] = parser(given)
        except ValueError as error:
            problems.append(f"{name} {error}.")
    if problems:
        raise Refusal(" ".join(problems))
    return Settings(**values)


def require_known(names: Iterable[str]) -> None:
    problems = []
    for name in sorted(name for name in names if name.startswith(PREFIX) and name not in (*NAMES, PASSPHRASE, *_OURS)):
        similar = difflib.get_close_matches(name, (*NAMES, PASSPHRASE), n=1, cutoff=0.75)
        problems.append(
            f"{name} is not a variable of cleanjoin.k8s." + "".join(f" Did you mean {it}?" for it in similar)
        )
    if problems:
        raise Refusal(" ".join(problems))


def passphrase(value: Any) -> str:
    """As it is typed at age's prompt: without what an editor or `echo` has put around it."""
    if value is not None and not isinstance(value, str):
        raise Refusal(f"{PASSPHRASE} must be text. Put it in quotes.")
    text = str(value or "").removeprefix("\ufeff").rstrip("\r\n")
    if re.search(r"[\x00-\x08\n-\x1f\ud800-\udfff]", text):
        raise Refusal(f"{PASSPHRASE} must be one line of UTF-8 text, or it could not be typed to open the archive.")
    return text


def node_name(value: Any) -> str:
    name = _text(value).lower()
    if not is_dns_name(name):
        raise ValueError(f"must be a DNS name, not {shown(value, repr)}")
    return name


def address(value: Any) -> str:
    if isinstance(value, int):
        raise ValueError("must be an IP address, and YAML has read it as a number. Put it in quotes")
    try:
        found = ipaddress.ip_address(_text(value).strip("[]"))
    except ValueError:
        raise ValueError(
            f"must be an IP address with no port, prefix or leading zero, not {shown(value, repr)}"
        ) from None
    return str(getattr(found, "ipv4_mapped", None) or found)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {_kind_of(value)}")
    return str(value).strip()


def _seconds(value: Any) -> int:
    text = str(value).strip().removesuffix(".0")
    if not (text.isdecimal() and 0 < int(text) <= _LONGEST_TIMEOUT):
        raise ValueError(f"must be a whole number of seconds from 1 to {_LONGEST_TIMEOUT}, not {_kind_of(value)}")
    return int(text)


def _count(value: Any) -> int:
    text = str(value).strip().removesuffix(".0")
    if not (text.isdecimal() and int(text)):
        raise ValueError(f"must be a whole number from 1 up, not {_kind_of(value)}")
    return int(text)


def _version(value: Any) -> str:
    if not (found := re.fullmatch(r"[vV]?(1\.[1-9][0-9]*\.(?:0|[1-9][0-9]*))", str(value).strip())):
        raise ValueError(f"must be a release with its patch, such as 1.34.3, not {_kind_of(value)}")
    return found[1]


def _yes_or_no(value: Any) -> bool:
    """`-e` and a survey give text."""
    text = str(value).strip().lower() if isinstance(value, (bool, str)) else ""
    if text not in ("true", "yes", "false", "no"):
        raise ValueError(f"must be true or false, not {_kind_of(value)}")
    return text in ("true", "yes")


def _one_of(*choices: str) -> Callable[[Any], str]:
    def choose(value: Any) -> str:
        choice = _text(value).lower()
        if choice not in choices:
            raise ValueError(f"must be {' or '.join(choices)}, not {shown(value, repr)}")
        return choice

    return choose


def _snap_config(value: Any) -> dict[str, Any]:
    kinds = (BOOTSTRAP, CONTROL_PLANE, WORKER)
    if not (isinstance(value, Mapping) and all(key in kinds and isinstance(it, Mapping) for key, it in value.items())):
        raise ValueError(f"must be a mapping with any of the keys {', '.join(kinds)}, each of which holds a mapping")
    for given in value.values():
        for key, it in given.items():
            if key in _SNAP_SHAPES and it is not None and not isinstance(it, _SNAP_SHAPES[key][0]):
                raise ValueError(f"has {key}, which must be {_SNAP_SHAPES[key][1]}")
    return dict(value)


def _namespaced_name(value: Any) -> str:
    namespace, _, name = _text(value).partition("/")
    if "." in namespace or not (is_dns_name(namespace) and is_dns_name(name)):
        raise ValueError(f"must be NAMESPACE/NAME, not {shown(value, repr)}")
    return _text(value)


def _patterns(value: Any) -> list[str]:
    patterns = [*map(_text, value if isinstance(value, list) else [value])]
    if not re.search(r"[^,\s]", "".join(patterns)):
        raise ValueError("is empty, so it names no host, and nothing was done. For every host, set it to all")
    return patterns


def _path(value: Any) -> str:
    """What was given in its place may be a secret."""
    if _documents.is_text(_text(value)):
        raise ValueError("must be the path of a file, and not its content")
    return _text(value)


def _never_quoted_in_part(parser: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A piece of a secret no longer looks like one."""

    def parse_whole(value: Any) -> Any:
        try:
            return parser(value)
        except ValueError:
            if redact(str(value)) == str(value):
                raise
        raise ValueError("is not valid, and has what may be a secret")

    return parse_whole


def _path_or_list(value: Any) -> str | list[Any]:
    if isinstance(value, Mapping) and "kind" in value:  # Before 2.19, Ansible makes this of a document in JSON.
        return [value]
    if not isinstance(value, (str, list)):
        raise ValueError(f"must be the path of a file, its text or a list of documents, not {_kind_of(value)}")
    return value


def _kind_of(value: Any) -> str:
    """A mapping or a list may hold secrets, so it is not quoted."""
    return "a mapping" if isinstance(value, Mapping) else "a list" if isinstance(value, list) else shown(value, repr)


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "hosts": _patterns,
    "kubeadm_config": _path_or_list,
    **dict.fromkeys(("join_tasks", "verify_tasks", "management_kubeconfig", "kubeconfig_dest", "report"), _path),
    **dict.fromkeys(("backup_dest", "backup", "maintenance_tasks", "install_tasks"), _path),
    "distribution": _one_of(*distributions.SUPPORTED),
    "snap_config": _snap_config,
    "on_failure": _one_of("revert", "keep"),
    "in_use": _one_of(*IN_USE_CHOICES),
    **dict.fromkeys(("wipe", "discard_edits"), _yes_or_no),
    "kubernetes_version": _version,
    "batch_size": _count,
    "step_timeout": _seconds,
    "tasks_timeout": _seconds,
    "node_name": node_name,
    "address": address,
    "node_labels": _never_quoted_in_part(_labels.labels),
    "node_taints": _never_quoted_in_part(_labels.taints),
    "old_name": node_name,
    "management_cluster": _namespaced_name,
}
