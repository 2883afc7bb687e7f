"""A look at a host, and through a control plane at its cluster. It changes nothing."""

from __future__ import annotations

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from .._errors import Failure, Refusal
from .._etcd import connection as etcd
from .._etcd.store import Store
from .._host import identity, kubelet, network, runtime
from .._kube import local as kube
from .._kube.api import Api
from .._kube.node_cleanup import NODES
from .._kubeadm import config, endpoint, layout, phases, written
from .._kubeadm.config import Documents, Registration
from . import journal as journals
from . import node, record
from .model import BOOTSTRAP, LABEL, TAINT, WORKER, Result, Secrets


@dataclass(frozen=True)
class Wish:
    """What a blank host would become."""

    kind: str
    node_name: str
    address: str
    secrets: Secrets


def survey(wish: Wish | None) -> Result:
    if os.geteuid() != 0:
        raise Refusal("The tasks do not run as root. Set `become: true`.")
    unfinished = journals.unfinished()
    documents = Documents(wish.secrets.documents if wish else [])
    folders = documents.layout(
        config.JOIN, documents.get(config.CLUSTER), control_plane=not wish or wish.kind != WORKER
    )
    facts: dict[str, Any] = {
        "hostname": socket.gethostname(),
        "machine_id": identity.machine_id(),
        "addresses": network.addresses(),
        "traces": folders.traces(),
        "authorities": written.authorities(written.text_of(layout.KUBELET_CONF)),
        "registered_name": written.flag(written.text_of(layout.KUBELET_FLAGS), "hostname-override"),
        "runs_api_server": layout.manifest("kube-apiserver").exists(),
        "unfinished": unfinished and _describe(unfinished),
        "problems": [],
    }
    if facts["runs_api_server"] and not unfinished:
        try:
            facts["cluster"] = _cluster()
        except Failure as failure:
            facts["cluster_problem"] = str(failure)
        if layout.manifest("etcd").exists():
            facts["records"] = _records()
    elif wish and not facts["traces"] and not unfinished:
        facts["problems"] = _problems(wish, documents)
        if wish.kind == BOOTSTRAP:
            facts.update(endpoint.describe(documents.get(config.CLUSTER).get("controlPlaneEndpoint") or ""))
    return {"changed": False, "facts": facts}


def cluster_uid(api: Api) -> str:
    return str(_require(api, "/api/v1/namespaces/kube-system")["metadata"]["uid"])


def _cluster() -> dict[str, Any]:
    api = kube.connect_local()
    kubeconfig = _require(api, "/api/v1/namespaces/kube-public/configmaps/cluster-info")["data"]["kubeconfig"]
    settings = _require(api, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config")["data"]
    stacked = layout.manifest("etcd").exists()
    return {
        "uid": cluster_uid(api),
        "server": written.setting(kubeconfig, "server"),
        "authority_data": written.setting(kubeconfig, "certificate-authority-data"),
        "configuration": settings[config.CLUSTER],
        "members": [asdict(member) for member in etcd.connect_local().members()] if stacked else [],
        "nodes": [node.summary(each) for each in api.list(NODES)],
        "own_server": kube.local_server(),
    }


def _describe(journal: journals.Journal) -> dict[str, Any]:
    return {"attempt": asdict(journal.attempt), "can_advance": journal.can_advance, "has_acted": bool(journal.intents)}


def _records() -> dict[str, Any] | None:
    """Also without quorum, which is when an operator most needs to hear of an attempt."""
    for needs_quorum in (True, False):
        with suppress(Failure):
            items = Store(etcd.connect_local()).items(record.PREFIX, needs_quorum=needs_quorum)
            return {**record.describe_all(items), "fresh": needs_quorum}
    return None


def _require(api: Api, path: str) -> dict[str, Any]:
    found = api.get(path)
    if found is None:
        raise Failure(f"The cluster has no {path}, as one that kubeadm built would.")
    return found


def _problems(wish: Wish, documents: Documents) -> list[str]:
    """All that speaks against an attempt on this blank host."""
    kind = config.INIT if wish.kind == BOOTSTRAP else config.JOIN
    needed = ("kubeadm", "kubelet", "systemctl", *(() if wish.kind == WORKER else ("kubectl",)))
    missing = [program for program in needed if not shutil.which(program)]
    problems = [f"{program} is not installed." for program in missing]
    if "systemctl" not in missing:
        with _noting(problems):
            kubelet.service()
    with _noting(problems):
        pods = runtime.Runtime(runtime.find_socket(documents.runtime_socket(kind))).pods()
        running = [pod.name for pod in pods if pod.running]
        if running:
            raise Refusal(f"Pods run here, and a new kubelet would remove them for good: {', '.join(running)}.")
    return problems + problems_of_documents(wish)


def problems_of_documents(wish: Wish) -> list[str]:
    documents, problems = Documents(wish.secrets.documents), []
    kind = config.INIT if wish.kind == BOOTSTRAP else config.JOIN
    patches = config.lookup(documents.get(kind), "patches", "directory")
    if patches and not os.path.isdir(str(patches)):
        problems.append(f"The patches directory {patches} of the {kind} is not on this host.")
    if shutil.which("kubeadm"):
        with _noting(problems):
            _validate(wish, documents)
    return problems


def _validate(wish: Wish, documents: Documents) -> None:
    version = phases.version()
    phases.require_supported(version)
    host = Registration(wish.node_name or socket.gethostname().lower(), wish.address, "", f"{LABEL}=x", TAINT)
    join = documents.for_join(host, os.devnull, "" if wish.kind == WORKER else wish.secrets.certificate_key)
    founding = documents.for_init(host, wish.secrets.token, "") if wish.kind == BOOTSTRAP else []
    for document in founding:
        if document["kind"] == config.CLUSTER:
            document.setdefault("kubernetesVersion", version)  # or kubeadm would ask the internet
    phases.validate([*founding, join])


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        problems.append(str(failure))
