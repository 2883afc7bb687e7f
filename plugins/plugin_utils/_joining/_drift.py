"""How the user's kubeadm documents differ from those that the cluster has stored. No I/O."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...module_utils._distributions.kubeadm.config import CLUSTER, Document
from ...module_utils._host import layout
from ...module_utils._preflight import versions
from ...module_utils._preflight.components import CONFIG_MAPS
from ...module_utils._redaction import masked, shown

KINDS = (CLUSTER, *CONFIG_MAPS)

Path = tuple[str, ...]
Values = dict[Path, Any]

_MOST_NAMED = 20
_DEFAULTS = {
    "caCertificateValidityPeriod": "87600h",
    "certificateValidityPeriod": "8760h",
    "certificatesDir": str(layout.PKI),
    "clusterName": "kubernetes",
    "encryptionAlgorithm": "RSA-2048",
    "etcd.local.dataDir": layout.ETCD_DATA,
    "imageRepository": "registry.k8s.io",
    "networking.dnsDomain": "cluster.local",
    "networking.serviceSubnet": "10.96.0.0/12",
}
# Only v1beta3 has the third. kubeadm keeps the fourth on each host, and turns the last on whatever it is told.
_NOT_STORED = (
    *("apiVersion", "kind", "apiServer.timeoutForControlPlane"),
    *("containerRuntimeEndpoint", "rotateCertificates"),
)
# kubeadm drops any other `false` when it stores a document.
_TRUE_UNLESS_SET = re.compile(
    r"featureGates\..*|fail(SwapOn|CgroupV1)|serializeImagePulls|cgroupsPerQOS|cpuCFSQuota|makeIPTablesUtilChains"
    r"|enable(Server|DebuggingHandlers|ControllerAttachDetach|(SystemLog|Profiling|DebugFlags)Handler)"
    r"|registerNode|localStorageCapacityIsolation"
)
_BY_NAME = ("extraArgs", "extraEnvs", "extraVolumes")
_NEVER_SHOWN = {"extraEnvs", "staticPodURLHeader"}
_DURATION = r"(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)"
_NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9, "m": 60e9, "h": 3600e9}


def warnings(given: Sequence[Document], stored: Mapping[str, Any], source: str) -> Iterator[str]:
    """`stored` is by kind. A kind that either side lacks is not compared."""
    for document in given:
        kind = document["kind"]
        if isinstance(stored.get(kind), Mapping) and (found := differences(document, stored[kind])):
            more = f"; and {len(found) - _MOST_NAMED} more" if len(found) > _MOST_NAMED else ""
            config_map = "kubeadm-config" if kind == CLUSTER else CONFIG_MAPS[kind][0]
            yield (
                f"The {kind} in {source} differs from the cluster's, and is not applied:"
                f" {'; '.join(found[:_MOST_NAMED])}{more}. The cluster goes by its ConfigMap {config_map}."
            )


def differences(given: Document, stored: Document) -> list[str]:
    ours, theirs = dict(_flat(given)), dict(_flat(stored))
    if given["kind"] == CLUSTER:
        _complete(ours, theirs)
    # To the other kinds kubeadm adds many defaults, which change with each release.
    paths = {*ours, *theirs} if given["kind"] == CLUSTER else ours
    return [
        f"{shown('.'.join(path))} is {_in_words(path, ours)} there and {_in_words(path, theirs)} in the cluster"
        for path in sorted(paths)
        if ".".join(path) not in _NOT_STORED and _meaning(path, ours) != _meaning(path, theirs)
    ]


def _flat(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Without what is empty, and with v1beta4's lists as v1beta3's maps."""
    if isinstance(value, list) and path[-1] in _BY_NAME and all(isinstance(it, Mapping) for it in value):
        value = _by_name(value)
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flat(inner, (*path, str(key)))
    elif value not in (None, "", []) or "extraArgs" in path[:-1]:
        yield path, value


def _by_name(entries: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """A flag may be given several times."""
    found: dict[str, list[Any]] = {}
    for entry in entries:
        rest = {key: value for key, value in entry.items() if key != "name"}
        found.setdefault(str(entry.get("name")), []).append(rest.get("value", "") if rest.keys() <= {"value"} else rest)
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _complete(ours: Values, theirs: Values) -> None:
    """As kubeadm would."""
    for values in (ours, theirs):
        is_external = any(path[:2] == ("etcd", "external") for path in values)
        for name, default in _DEFAULTS.items():
            if not (is_external and name.startswith("etcd.")):
                values.setdefault(tuple(name.split(".")), default)
    version, endpoint = ("kubernetesVersion",), ("controlPlaneEndpoint",)
    if not versions.is_exact(str(ours.get(version))):
        ours[version] = theirs.get(version)
    # It gets the founder's port.
    if str(ours.get(endpoint)).strip("[]") == re.sub(r":\d+$", "", str(theirs.get(endpoint))).strip("[]"):
        ours[endpoint] = theirs.get(endpoint)


def _meaning(path: Path, values: Values) -> Any:
    value = values.get(path)
    if value is None or "extraArgs" in path or "extraEnvs" in path:
        return value if value is None else _normal(value)
    if path[-1] == "kubernetesVersion":
        return str(value).removeprefix("v")
    if path[-1].lower().endswith("sans") and isinstance(value, list):
        return sorted({str(it).lower() for it in value})
    if value is False and _TRUE_UNLESS_SET.fullmatch(".".join(path)):
        return value
    return None if value == "0" else _normal(value) or None


def _normal(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_normal, value)]
    if isinstance(value, Mapping):
        return {key: normal for key, inner in value.items() if (normal := _normal(inner))}
    if isinstance(value, str) and re.fullmatch(f"(?:{_DURATION})+", value):
        return sum(float(number) * _NANOSECONDS[unit] for number, unit in re.findall(_DURATION, value))
    return value


def _in_words(path: Path, values: Values) -> str:
    value = values.get(path)
    if value is None:
        return "not set"
    # A mapping's keys could be secrets too.
    has_mappings = isinstance(value, list) and any(isinstance(it, (Mapping, list)) for it in value)
    parts = [it if isinstance(it, str) else json.dumps(it, default=str) for it in _as_list(value)]
    if has_mappings or _NEVER_SHOWN.intersection(path) or masked(parts, key=path[-1]) != parts:
        return "set (hidden, as it may be a secret)"
    return f"[{', '.join(parts)}]" if isinstance(value, list) else parts[0] or "empty"


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
