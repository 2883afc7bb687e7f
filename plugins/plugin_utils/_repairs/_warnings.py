"""What is amiss in a cluster that still works, or soon will be. No I/O.

To add a warning, note its fact in module_utils/_survey/checkup.py, and add a rule to `_OF_A_HOST`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from ...module_utils._host import layout
from ...module_utils._survey import validity
from .. import _registration
from .._surveyed import Host
from . import _disagreements, _outage, _skew
from ._finding import Finding, with_renewal
from ._lineup import Line, Lineup

_FULL = 0.8  # of etcd's quota


def of_cluster(lineup: Lineup) -> list[Finding]:
    return [*_without_leader(lineup), *_skew.of_cluster(lineup), *_disagreements.of_cluster(lineup)]


def of_line(line: Line, lineup: Lineup) -> list[Finding]:
    found = [*_readiness(line), *_skew.of_line(line, lineup)]
    if line.member:
        mistakes = _registration.mistakes(line.member, lineup.control_planes)
        found += [Finding(it.kind, line.subject, it.message, it.command) for it in mistakes]
    if line.host and _has_joined(line, lineup):
        found += [finding for rule in _OF_A_HOST for finding in rule(line.host, lineup)]
    return found


def in_megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _has_joined(line: Line, lineup: Lineup) -> bool:
    """What a failed join has left is a fault, and is not to be renewed or completed."""
    facts = line.host.facts if line.host else {}
    if not facts.get("has_files") or facts["unfinished"] or (line.member and not line.is_voter):
        return False
    return line.runs_node or not lineup.cluster


def _readiness(line: Line) -> Iterator[Finding]:
    """A silent kubelet is a fault."""
    node = line.node
    if node and node["is_live"] and node["ready"] != "True":
        message = f"Its Node is NotReady: {node['reason'] or 'its kubelet has not said why'}"
        command = "install a network plugin, or see why its Pod does not run: kubectl get pods -A -o wide"
        if not _outage.lacks_network(node):
            command = "kubectl describe nodes, and on the host: journalctl -u kubelet"
        yield Finding("node_not_ready", line.subject, message, command)


def _components(host: Host, lineup: Lineup) -> Iterator[Finding]:
    """Whether etcd and the API server answer is among the faults."""
    if not (host.is_control_plane and host.facts.get("components")):
        return
    needs_etcd = not lineup.has_external_etcd and (lineup.etcd or host.facts["etcd_data"])
    for name in layout.COMPONENTS if needs_etcd else layout.API_COMPONENTS:
        component = host.facts["components"].get(name)
        if not component and host.traits.runs_static_pods:
            command = f"on {host.name}: put it back"
            if name != "etcd":  # kubeadm would write the manifest of a new cluster.
                command += f", or: kubeadm init phase control-plane {name.removeprefix('kube-')} --config ITS_FILE"
            yield Finding(
                "component_down", host.name, f"It runs no {name}: {layout.manifest(name)} is missing.", command
            )
        elif component and component["problem"]:
            log = host.traits.show_log.format(component=name)
            message = f"Its {name} is unwell: {component['problem']}."
            yield Finding("component_down", host.name, message, f"on {host.name}: {log}")
    if host.facts.get("cluster_problem") and lineup.cluster and lineup.has_external_etcd:
        message = f"Its API server cannot be used. {host.facts['cluster_problem']}"
        yield Finding("component_down", host.name, message, f"on {host.name}: see the log of kube-apiserver")


def _manifests(host: Host, lineup: Lineup) -> Iterator[Finding]:
    for message, remedy in host.facts.get("manifest_faults", ()):
        yield Finding("manifest", host.name, message, f"on {host.name}: {remedy}")


def _certificates(host: Host, lineup: Lineup) -> Iterator[Finding]:
    by_remedy = defaultdict(list)
    for certificate in host.facts.get("certificates", ()):
        if certificate["problem"]:
            by_remedy[certificate["remedy"]].append(certificate)
    for remedy, alike in by_remedy.items():
        yield Finding(
            "certificate", host.name, validity.problems(alike), with_renewal(f"on {host.name}: {remedy}", alike)
        )


def _database(host: Host, lineup: Lineup) -> Iterator[Finding]:
    database = host.facts.get("database")
    if database and 0 < database["quota"] * _FULL <= database["size"]:
        size, in_use, quota = (in_megabytes(database[key]) for key in ("size", "in_use", "quota"))
        message = f"etcd's database has {size}, with {in_use} in use. At its quota of {quota} it takes no more writes."
        command = f"on {host.name}: {_registration.etcdctl(host)} defrag"
        if database["in_use"] >= database["quota"] * _FULL:
            command = "delete what is not needed, or raise etcd's --quota-backend-bytes on every control plane"
        yield Finding("etcd_size", host.name, message, command)


_OF_A_HOST: tuple[Callable[[Host, Lineup], Iterator[Finding]], ...] = (
    _components,
    _manifests,
    _certificates,
    _database,
    _disagreements.of_host,
)


def _without_leader(lineup: Lineup) -> Iterator[Finding]:
    for name in _outage.leaderless(lineup):
        if _outage.answers_somewhere(name, lineup):
            message = f"{name} runs, but none holds its Lease. It may just have started, or have outdated credentials."
            yield Finding("no_leader", "cluster", message, f"on each control plane: see the log of {name}")
