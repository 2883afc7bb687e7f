"""What an attempt's host puts into the cluster by itself: its Node, its Pods and its API server's Lease."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from .._errors import Pending
from .._etcd.urls import LOOPBACK
from .._kube.api import Api, Object
from .._kube.resources import NODES, is_static, pods_on
from .._rules.attempt import LABEL, TAINT_KEY, WORKER, Attempt
from .._rules.labels import CONTROL_PLANE, Change, Wanted, merged

LABELS_AND_TAINTS = "the Node to take its labels and taints"  # what is waited for
_IDENTITY_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


def summary(node: Object) -> dict[str, Any]:
    metadata, status = node["metadata"], node["status"]
    machine = status.get("nodeInfo", {})
    return {
        "name": metadata["name"],
        "uid": metadata["uid"],
        "machine_id": machine.get("machineID", ""),
        "system_uuid": machine.get("systemUUID", "").lower(),
        "boot_id": machine.get("bootID", ""),
        "addresses": [address["address"] for address in status.get("addresses", [])],
        "is_control_plane": CONTROL_PLANE in metadata.get("labels", {}),
        "ready": next((it["status"] for it in status.get("conditions", []) if it["type"] == "Ready"), "Unknown"),
    }


def signs_of(member: Mapping[str, Any]) -> set[str]:
    """The names and addresses by which an etcd member can be matched."""
    hosts = (urlsplit(url).hostname for url in (*member["peer_urls"], *member.get("client_urls", ())))
    return {sign for sign in (member["name"].lower(), *hosts) if sign and sign not in LOOPBACK}


def is_at_the_host(attempt: Attempt, member: Mapping[str, Any]) -> bool:
    return not signs_of(member).isdisjoint((attempt.node_name, *attempt.addresses))


def accounts_for(node: Mapping[str, Any], member: Mapping[str, Any]) -> bool:
    """`node` is a summary."""
    return not signs_of(member).isdisjoint((node["name"], *node["addresses"]))


def named(api: Api, attempt: Attempt) -> Object | None:
    """The Node with the attempt's name, whoever it belongs to."""
    return api.get(f"{NODES}/{attempt.node_name}")


def own(api: Api, attempt: Attempt, *, even_unmarked: bool) -> Object | None:
    """The attempt's Node, whatever its name. `even_unmarked` is for when its machine's can be nobody else's."""
    marked = next((node for node in api.each(NODES, labels=attempt.label) if _has_label(node, attempt)), None)
    if marked or not even_unmarked:
        return marked
    return next((node for node in api.each(NODES) if _is_of_its_machine(node, attempt)), None)


def stays(api: Api, attempt: Attempt) -> bool:
    """A join's host may have moved since it took the name. A departure has given the name up, perhaps to a clone."""
    node = named(api, attempt)
    if not node:
        return False
    return _is_of_its_machine(node, attempt) if attempt.departure else attempt.machine.is_like(summary(node))


def successor(api: Api, attempt: Attempt, address: str, name: str = "", *, even_unmarked: bool = False) -> str:
    """The name of a Node that is not the attempt's, but has this address or this name."""
    for node in api.each(NODES):
        addresses = [it["address"] for it in node["status"].get("addresses", [])]
        is_own = _has_label(node, attempt) or (
            (attempt.is_handed_over or even_unmarked) and _is_of_its_machine(node, attempt)
        )
        if not is_own and (node["metadata"]["name"] == name or address in addresses):
            return str(node["metadata"]["name"])
    return ""


def require_registered(api: Api, attempt: Attempt) -> None:
    node = named(api, attempt)
    if not node:
        raise Pending("there is no such Node")
    if not (_has_label(node, attempt) or _is_of_its_machine(node, attempt)):
        raise Pending("a Node has that name, but it is another machine's")


def mark(api: Api, attempt: Attempt) -> None:
    """For a kubelet that has registered without the label or the taint, as when its unit has flags of its own."""
    node = named(api, attempt)
    is_own = node and (_has_label(node, attempt) or _is_of_its_machine(node, attempt))
    if node and is_own and not (_has_label(node, attempt) and _has_taint(node)):
        node["metadata"].setdefault("labels", {})[LABEL] = attempt.id
        if not _has_taint(node):
            node["spec"].setdefault("taints", []).append({"key": TAINT_KEY, "effect": "NoSchedule"})
        api.replace(f"{NODES}/{attempt.node_name}", node)


def set_labels_and_taints(api: Api, attempt: Attempt, *, in_use: bool) -> None:
    """Before the commit, so that a policy which forbids them fails an attempt that can still be reverted."""
    node = named(api, attempt)
    if not (node and (_has_label(node, attempt) or _is_of_its_machine(node, attempt))):
        if in_use:
            return  # The operator has asked to keep the host as it is.
        raise Pending(f"the host has no Node {attempt.node_name}")
    node, changes = _as_wanted(node, attempt, may_evict=not in_use)
    if changes:
        api.replace(f"{NODES}/{attempt.node_name}", node)
        if _as_wanted(named(api, attempt) or node, attempt, may_evict=not in_use)[1]:
            raise Pending("something else, such as a webhook or a controller, sets them back")


def is_complete(node: Object, attempt: Attempt) -> bool:
    """Whether it is as kubeadm's last phase leaves it."""
    found = summary(node)
    return found["name"] == attempt.node_name and (attempt.kind == WORKER or found["is_control_plane"])


def has_lost_its_taint(node: Object, attempt: Attempt, *, came_unmarked: bool) -> bool:
    return not _has_taint(node) and (_has_label(node, attempt) or not came_unmarked)


def unmark(api: Api, attempt: Attempt, owed_taints: Sequence[Object], *, may_evict: bool) -> None:
    """In one write, leave the Node as bare kubeadm would, but with the labels and taints of the host's variables."""
    node = own(api, attempt, even_unmarked=False)
    if not node:
        return
    del node["metadata"]["labels"][LABEL]
    taints = [taint for taint in node["spec"].get("taints", []) if taint["key"] != TAINT_KEY]
    present = {(taint["key"], taint["effect"]) for taint in taints}
    node["spec"]["taints"] = taints + [taint for taint in owed_taints if (taint["key"], taint["effect"]) not in present]
    node, _ = _as_wanted(node, attempt, may_evict=may_evict)  # It has them already, unless it has registered anew.
    api.replace(f"{NODES}/{node['metadata']['name']}", {"apiVersion": "v1", "kind": "Node", **node})


def pod_ranges(node: Object | None) -> list[str]:
    return list(node["spec"].get("podCIDRs", ())) if node else []


def host_volumes(api: Api, node_name: str) -> dict[str, bool]:
    """The hostPath volumes of the Pods on the Node, and whether each is mounted writable.

    Static Pods are left out: the host knows the attempt's own, and the others were there before.
    """
    volumes: dict[str, bool] = {}
    for pod in pods_on(api, node_name):
        if is_static(pod):
            continue
        spec = pod["spec"]
        containers = spec["containers"] + spec.get("initContainers", [])
        mounts = [mount for container in containers for mount in container.get("volumeMounts", [])]
        writable = {mount["name"] for mount in mounts if not mount.get("readOnly")}
        for volume in spec.get("volumes", []):
            if "hostPath" in volume:
                path = volume["hostPath"]["path"]
                volumes[path] = volumes.get(path, False) or volume["name"] in writable
    return volumes


def identity_leases(api: Api, attempt: Attempt) -> dict[str, str]:
    """The names and UIDs of the Leases that API servers on a host of this name hold."""
    leases = api.list(_IDENTITY_LEASES, labels="apiserver.kubernetes.io/identity=kube-apiserver")
    return {
        lease["metadata"]["name"]: lease["metadata"]["uid"]
        for lease in leases
        if lease["metadata"]["labels"].get("kubernetes.io/hostname") == attempt.hostname
    }


def delete_identity_leases(api: Api, attempt: Attempt, spare: Sequence[str]) -> None:
    for name, uid in identity_leases(api, attempt).items():
        if name not in spare:
            api.delete(f"{_IDENTITY_LEASES}/{name}", uid=uid)


def _as_wanted(node: Object, attempt: Attempt, *, may_evict: bool) -> tuple[Object, list[Change]]:
    wanted = Wanted(**attempt.labels_and_taints)
    return merged(node, wanted if may_evict else wanted.without_evictions_from(node))


def _is_of_its_machine(node: Object, attempt: Attempt) -> bool:
    found, machine = summary(node), attempt.machine
    if (
        attempt.join_tasks
        and attempt.boot_id
        and (found["name"], found["boot_id"]) == (attempt.node_name, attempt.boot_id)
    ):
        return machine.is_like(found)  # The user's tasks may have given the host an address that it did not have.
    return machine.has_registered(found, [attempt.node_name])


def _has_taint(node: Object) -> bool:
    return any(taint["key"] == TAINT_KEY for taint in node["spec"].get("taints", []))


def _has_label(node: Object, attempt: Attempt) -> bool:
    return bool(node["metadata"].get("labels", {}).get(LABEL) == attempt.id)
