"""The versions that run, against Kubernetes' rules on skew and against kubeadm-config. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._preflight import versions
from ...module_utils._rules import releases
from ...module_utils._rules.attempt import UPGRADE
from .._outcome import playbook_command
from ._finding import Finding
from ._lineup import Line, Lineup

_MOST_NAMED = 10


def of_cluster(lineup: Lineup) -> Iterator[Finding]:
    servers = _api_servers(lineup)
    minors = [releases.of(version)[1] for version in servers.values()]
    newest = max(servers.values(), key=releases.of, default="VERSION")
    finish = playbook_command(UPGRADE, cleanjoin_kubernetes_version=newest.partition("+")[0])
    if len(set(map(releases.of, servers.values()))) > 1:
        how = "are more than the one minor release apart that is allowed" if max(minors) - min(minors) > 1 else "differ"
        message = f"It is half upgraded. The API servers {how}: {_listed(servers)}."
        yield Finding("version_skew", "cluster", message, finish)
    elif lagging := _lagging(lineup, newest):
        message = f"It is half upgraded. The API servers run {newest}, and these kubelets do not: {lagging}."
        yield Finding("half_upgraded", "cluster", message, finish)
    members = {it["name"]: it["version"] for it in lineup.members if it.get("version")}
    if len({releases.of(version)[:2] for version in members.values()}) > 1:
        yield Finding("version_skew", "cluster", f"etcd's members differ: {_listed(members)}.", finish)
    stored = str(lineup.cluster["configuration"].get("kubernetesVersion", "")) if lineup.cluster else ""
    if servers and versions.is_exact(stored) and releases.of(stored) not in map(releases.of, servers.values()):
        is_behind = releases.of(stored) < releases.of(newest)
        yield Finding(
            "stored_version",
            "cluster",
            f"kubeadm-config has the kubernetesVersion {stored}, which a new control plane would run."
            f" The API servers have another: {_listed(servers)}.",
            finish if is_behind else "kubectl -n kube-system edit configmap kubeadm-config",
        )


def of_line(line: Line, lineup: Lineup) -> Iterator[Finding]:
    servers = sorted(_api_servers(lineup).values(), key=releases.of)
    if not servers:
        return
    oldest, newest = servers[0], servers[-1]
    kubelet = line.node["version"] if line.node else ""
    if versions.is_exact(kubelet):
        for problem in [*versions.against_kubelet(kubelet, oldest), *versions.against_kubelet(kubelet, newest)][:1]:
            yield Finding("version_skew", line.subject, problem, "drain its Node first: kubectl drain NODE")
    for name in ("kube-controller-manager", "kube-scheduler"):
        own = line.host.facts.get("components", {}).get(name, {}).get("version", "") if line.host else ""
        if versions.is_exact(own) and not releases.of(newest)[1] - 1 <= releases.of(own)[1] <= releases.of(oldest)[1]:
            message = (
                f"Its {name} is {own}. It may be no newer than an API server, and at most one minor release older:"
                f" {_listed(_api_servers(lineup))}."
            )
            yield Finding("version_skew", line.subject, message, f"on {line.subject}: kubeadm upgrade node")


def _lagging(lineup: Lineup, newest: str) -> str:
    """The kubelets that are older, and still within the skew policy."""
    found = {it["name"]: it["version"] for it in lineup.nodes if versions.is_exact(it["version"])}
    older = {name: it for name, it in found.items() if releases.of(it) < releases.of(newest)}
    allowed = [name for name, it in older.items() if not any(versions.against_kubelet(it, newest))]
    more = f", and {len(allowed) - _MOST_NAMED} more" * (len(allowed) > _MOST_NAMED)
    return _listed({name: older[name] for name in allowed[:_MOST_NAMED]}) + more


def _api_servers(lineup: Lineup) -> dict[str, str]:
    found = {it.name: it.facts.get("components", {}).get("kube-apiserver") for it in lineup.control_planes}
    return {name: it["version"] for name, it in found.items() if it and versions.is_exact(it["version"])}


def _listed(by_name: Mapping[str, str]) -> str:
    return ", ".join(f"{version} on {name}" for name, version in by_name.items())
