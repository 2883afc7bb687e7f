"""The user's kubeadm documents, with what an attempt adds to them. No I/O."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._host import layout

Document = dict[str, Any]

INIT, JOIN, CLUSTER = "InitConfiguration", "JoinConfiguration", "ClusterConfiguration"
UPGRADE = "UpgradeConfiguration"
KINDS = (INIT, JOIN, CLUSTER, "KubeletConfiguration", "KubeProxyConfiguration")
API_VERSION = "kubeadm.k8s.io/v1beta4"


@dataclass(frozen=True)
class Registration:
    """How the host presents itself."""

    name: str
    advertise_address: str  # empty leaves it to kubeadm
    node_ip: str  # empty leaves it to the kubelet
    label: str  # key=value
    taint: str  # key:effect
    moot_checks: Sequence[str] = ()  # of kubeadm's preflight
    has_own_taints: bool = False  # They take the place of the document's, and are set through the API.


def lookup(document: Mapping[str, Any], *path: str) -> Any:
    """The value at `path`, or None."""
    value: Any = document
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def put(document: Document, path: Sequence[str], value: Any) -> None:
    for key in path[:-1]:
        document = _section(document, key)
    document[path[-1]] = value


def certificates_folder(cluster: Document) -> str:
    return str(cluster.get("certificatesDir") or layout.PKI)


def to_text(documents: Sequence[Document]) -> str:
    """JSON is YAML, and hosts have no YAML library."""
    return "\n---\n".join(json.dumps(document, indent=1) for document in documents) + "\n"


class Documents:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._by_kind = {document["kind"]: document for document in documents}
        versions = (self._by_kind[kind]["apiVersion"] for kind in (INIT, JOIN, CLUSTER) if kind in self._by_kind)
        self._api_version = next(versions, API_VERSION)

    def get(self, kind: str) -> Document:
        """A copy of the user's document, or an empty one."""
        return copy.deepcopy(self._by_kind.get(kind, {"apiVersion": self._api_version, "kind": kind}))

    def name(self, kind: str) -> str:
        return lookup(self.get(kind), "nodeRegistration", "name") or ""

    def address(self, kind: str) -> str:
        return self._of_api_endpoint(kind, "advertiseAddress") or ""

    def api_port(self, kind: str) -> int:
        port = self._of_api_endpoint(kind, "bindPort")
        return port if isinstance(port, int) and port in range(1, 65536) else layout.API_PORT

    def runtime_socket(self, kind: str) -> str:
        return lookup(self.get(kind), "nodeRegistration", "criSocket") or ""

    def kubelet_flag(self, kind: str, name: str) -> str:
        return dict(arguments(lookup(self.get(kind), "nodeRegistration", "kubeletExtraArgs"))).get(name, "")

    def layout(self, kind: str, cluster: Document, *, control_plane: bool) -> layout.Layout:
        etcd_data = lookup(cluster, "etcd", "local", "dataDir") or layout.ETCD_DATA
        external = lookup(cluster, "etcd", "external") or {}
        # kubeadm copies these from the control plane that it joins through.
        client_files = (external.get(key) for key in ("caFile", "certFile", "keyFile") if control_plane)
        return layout.Layout(
            certificates=certificates_folder(cluster),
            kubelet_root=self.kubelet_flag(kind, "root-dir") or str(layout.KUBELET),
            etcd_data=etcd_data if control_plane and not external else "",
            others=[str(file) for file in client_files if file],
        )

    def for_init(self, host: Registration, token: str, token_description: str) -> list[Document]:
        init = self.get(INIT)
        _register(init, host, taints_by_flag=False)
        if host.advertise_address:
            _section(init, "localAPIEndpoint")["advertiseAddress"] = host.advertise_address
        if not init.get("bootstrapTokens"):
            # kubeadm would make one that lasts a day. Ours is known, so it can be revoked.
            init["bootstrapTokens"] = [{"token": token, "description": token_description, "ttl": "1h"}]
        others = (document for kind, document in self._by_kind.items() if kind not in (INIT, JOIN, CLUSTER))
        return [init, self.get(CLUSTER), *others]

    def for_join(self, host: Registration, discovery_path: str, certificate_key: str) -> Document:
        """With a `certificate_key` the host joins as a control plane."""
        join = self.get(JOIN)
        _register(join, host, taints_by_flag=not certificate_key)
        join["discovery"] = {"file": {"kubeConfigPath": discovery_path}}
        if certificate_key:
            control_plane = _section(join, "controlPlane")
            control_plane["certificateKey"] = certificate_key
            if host.advertise_address:
                _section(control_plane, "localAPIEndpoint")["advertiseAddress"] = host.advertise_address
        else:
            join.pop("controlPlane", None)
        return join

    def _of_api_endpoint(self, kind: str, key: str) -> Any:
        return lookup(self.get(kind), *(("controlPlane",) if kind == JOIN else ()), "localAPIEndpoint", key)


def discovery(server: str, authority_data: str, token: str) -> Document:
    """A kubeconfig to join with. Unlike token discovery, it needs no signature in cluster-info to wait for."""
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            {"name": "kubernetes", "cluster": {"server": server, "certificate-authority-data": authority_data}}
        ],
        "users": [{"name": "tls-bootstrap", "user": {"token": token}}],
        "contexts": [{"name": "join", "context": {"cluster": "kubernetes", "user": "tls-bootstrap"}}],
        "current-context": "join",
    }


def for_manifests(join: Document, cluster: Document) -> list[Document]:
    """What makes a phase of `kubeadm init` write a joiner's manifests."""
    init = {
        "apiVersion": cluster["apiVersion"],
        "kind": INIT,
        "localAPIEndpoint": join["controlPlane"]["localAPIEndpoint"],
        "nodeRegistration": {key: join["nodeRegistration"].get(key) for key in ("name", "criSocket")},
        "patches": join.get("patches"),
    }
    if join.get("timeouts") and not cluster["apiVersion"].endswith("/v1beta3"):
        init["timeouts"] = join["timeouts"]  # One of them goes into the startup probes.
    return [init, copy.deepcopy(cluster)]


def for_etcd(join: Document, cluster: Document, initial_cluster: str) -> list[Document]:
    """The same, for a member of an etcd cluster that exists."""
    init, cluster = for_manifests(join, cluster)
    set_etcd(cluster, {"initial-cluster": initial_cluster, "initial-cluster-state": "existing"})
    return [init, cluster]


def set_etcd(cluster: Document, flags: Mapping[str, str], tag: str | None = None) -> None:
    """An empty tag leaves it to kubeadm."""
    local = _section(_section(cluster, "etcd"), "local")
    _set_arguments(local, "extraArgs", flags, cluster["apiVersion"])
    if tag is not None:
        local["imageTag"] = tag


def for_cluster(cluster: Document, address: str, certificate_key: str = "") -> list[Document]:
    """For kubeadm's commands that concern no host. They are told enough to look for no runtime and no route."""
    init = {
        "apiVersion": cluster["apiVersion"],
        "kind": INIT,
        "certificateKey": certificate_key,
        "localAPIEndpoint": {"advertiseAddress": address},
        "nodeRegistration": {"name": "unused", "criSocket": "unix:///unused"},
    }
    return [init, cluster]


def _register(document: Document, host: Registration, *, taints_by_flag: bool) -> None:
    """Have the kubelet register with the attempt's label and taint, beside the user's."""
    node = _section(document, "nodeRegistration")
    node["name"] = host.name
    if host.has_own_taints:
        node.pop("taints", None)
    ignored = node.get("ignorePreflightErrors") or []
    if host.moot_checks and "all" not in map(str.lower, ignored):  # Beside `all`, kubeadm wants no other.
        node["ignorePreflightErrors"] = [*ignored, *host.moot_checks]
    theirs = dict(arguments(node.get("kubeletExtraArgs")))
    # kubeadm passes a worker's taints in the flag that we are about to set.
    usual_taints = ",".join(map(_taint_flag, node.get("taints") or [])) if taints_by_flag else ""
    labels = [value for name, value in arguments(node.get("kubeletExtraArgs")) if name == "node-labels"]
    ours = {
        "node-labels": ",".join(filter(None, (*labels, host.label))),
        "register-with-taints": ",".join(filter(None, (theirs.get("register-with-taints", usual_taints), host.taint))),
    }
    if host.node_ip and "node-ip" not in theirs:
        ours["node-ip"] = host.node_ip
    _set_arguments(node, "kubeletExtraArgs", ours, document["apiVersion"])


def _taint_flag(taint: Document) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint.get('key')}{value}:{taint.get('effect')}"


def _section(document: Document, key: str) -> Document:
    section: Document = document.get(key) or {}
    document[key] = section
    return section


def arguments(extra_args: Any) -> list[tuple[str, str]]:
    """v1beta3 has a map here, and v1beta4 a list."""
    if isinstance(extra_args, Mapping):
        return list(extra_args.items())
    return [(argument["name"], argument.get("value", "")) for argument in extra_args or []]


def _set_arguments(section: Document, key: str, ours: Mapping[str, str], api_version: str) -> None:
    merged = [*((name, value) for name, value in arguments(section.get(key)) if name not in ours), *ours.items()]
    as_list = [{"name": name, "value": value} for name, value in merged]
    section[key] = dict(merged) if api_version.endswith("/v1beta3") else as_list
