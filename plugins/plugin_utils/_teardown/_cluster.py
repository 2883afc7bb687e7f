"""Which cluster a teardown is of, what names it, and which hosts are in it. Its API may be down. No I/O."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from ...module_utils._host.layout import API_PORT
from ...module_utils._rules.attempt import ETCD, EXTERNAL
from ...module_utils._survey.reliance import ETCD_SERVERS
from .._repairs._lineup import Line, line_up
from .._surveyed import Host


class Cluster:
    """That of `witness`, with the hosts that can be shown to be in it."""

    def __init__(self, witness: Host, hosts: Sequence[Host]) -> None:
        self._witness = witness
        kin = [it for it in hosts if not it.facts or _may_share_a_cluster(witness, it)]
        self._control_planes = [it for it in kin if it.is_control_plane and it.facts and _are_beside(witness, it)]
        # Only these are asked for the Nodes and the members. Another would list its own cluster's.
        self.lineup = line_up([replace(it, is_control_plane=it in self._control_planes) for it in kin])
        self._lines = {line.host.name: line for line in self.lineup.lines if line.host}
        lost = (it.reached_at for it in kin if it.is_control_plane and not it.facts)
        self._addresses = {it for its in (*(it.facts["addresses"] for it in self._control_planes), *lost) for it in its}
        self._etcd_ids = {found for it in self._control_planes if it.facts["runs_etcd"] and (found := _etcd_id(it))}
        self.hosts = [it for it in kin if it.facts and self._has(it)]

    @property
    def uid(self) -> str:
        return str(self.lineup.cluster["uid"]) if self.lineup.cluster else ""

    @property
    def names(self) -> list[str]:
        """Its endpoint. One on loopback is the same for many clusters, so the CA's fingerprint goes with it."""
        servers = [self.lineup.cluster["server"] if self.lineup.cluster else "", self._witness.facts["server"]]
        authority = self._witness.facts["authorities"][0][:8]
        endpoints = (urlsplit(server) for server in servers if server)
        names = (f"{it.netloc}/{authority}" if _is_loopback(it.hostname or "") else it.netloc for it in endpoints)
        return [*dict.fromkeys(map(str.lower, names))] or [authority]

    @property
    def datastore(self) -> str:
        """With no API server to ask, etcd is the cluster's own only if a control plane's kubelet runs it."""
        if self.lineup.cluster:
            return self.lineup.datastore
        return ETCD if any(it.facts["runs_etcd"] for it in self._control_planes) else EXTERNAL

    @property
    def etcd_servers(self) -> list[str]:
        return sorted({name for host in self._control_planes for name in _etcd_servers(host)})

    @property
    def other_lines(self) -> list[Line]:
        """The Nodes and members of the hosts that are not cleaned, or not known."""
        own = {it.name for it in self.hosts}
        return [it for it in self.lineup.lines if not (it.host and it.host.name in own)]

    def line_of(self, host: Host) -> Line:
        return self._lines.get(host.name, Line())

    def has_data_on(self, host: Host) -> bool:
        return self.datastore == ETCD and bool(host.facts["runs_etcd"] or _etcd_id(host) in self._etcd_ids)

    def may_run_external_etcd(self, host: Host) -> bool:
        """A static Pod can be a member of an external etcd, which has other data too."""
        if not host.facts["runs_etcd"]:
            return False
        if self.datastore != ETCD or not (host.facts["runs_api_server"] or _etcd_id(host) in self._etcd_ids):
            return True
        own = host.facts["addresses"]
        calls_only_its_own = all(
            any(it in own or _is_loopback(it) for it in its) for its in _etcd_servers(host).values()
        )
        return not (self.lineup.cluster or calls_only_its_own)

    def _has(self, host: Host) -> bool:
        line = self.line_of(host)
        if host is self._witness or line.runs_node or line.runs_member or host in self._control_planes:
            return True
        if not host.facts["authorities"]:
            return self.datastore == ETCD and _etcd_id(host) in self._etcd_ids
        server = urlsplit(host.facts["server"])
        endpoints = {*self.names, *(urlsplit(it.facts["server"]).netloc.lower() for it in self._control_planes)}
        if _is_loopback(
            server.hostname or ""
        ):  # A proxy may lead anywhere, and the cluster would have listed its Node.
            return not self.lineup.cluster
        ports = {API_PORT, *(urlsplit(it.facts["server"]).port for it in self._control_planes)}
        return server.netloc.lower() in endpoints or (server.hostname in self._addresses and server.port in ports)


def find(hosts: Sequence[Host]) -> Cluster | None:
    """The one with the most control planes in the run. An earlier teardown may have left only workers."""
    joined = [it for it in hosts if it.facts.get("authorities") and it.facts["has_files"]]
    control_planes, workers = [it for it in joined if it.is_control_plane], [it for it in joined if it.selected][:1]
    witnesses = [it for it in control_planes if it.selected]
    witnesses = witnesses or [it for it in control_planes if any(map(it.may_share_cluster_with, workers))] or workers

    def weight(host: Host) -> tuple[int, bool]:
        return sum(_are_beside(host, other) for other in witnesses), "cluster" in host.facts

    witness = max(witnesses, key=weight, default=None)
    return Cluster(witness, hosts) if witness else None


def as_name(confirmation: str) -> str:
    """It may have been copied from a kubeconfig."""
    return confirmation.lower().removeprefix("https://").rstrip("/")


def _may_share_a_cluster(one: Host, other: Host) -> bool:
    if not one.may_share_cluster_with(other):
        return False
    have_other_data = all(it.facts["runs_etcd"] and _etcd_id(it) for it in (one, other)) and (
        _etcd_id(one) != _etcd_id(other)
    )
    # One that has lost its data may have started over under a new cluster ID, and then still has the endpoint.
    server = one.facts["server"]
    return not have_other_data or (
        server == other.facts["server"] and not _is_loopback(urlsplit(server).hostname or "")
    )


def _are_beside(one: Host, other: Host) -> bool:
    """Whether two control planes are shown to be of one cluster. Clusters may share a CA, so that is not enough."""
    if not (other.facts["authorities"] and _may_share_a_cluster(one, other)):
        return False
    have_one_api = "cluster" in one.facts and "cluster" in other.facts
    have_one_etcd = one.facts["runs_etcd"] and _etcd_id(one) and _etcd_id(one) == _etcd_id(other)
    return bool(have_one_api or have_one_etcd or one.facts["server"] == other.facts["server"])


def _etcd_id(host: Host) -> str:
    return str((host.facts["etcd_data"] or {}).get("cluster_id", ""))


def _etcd_servers(host: Host) -> dict[str, list[str]]:
    """Those that its API server calls, each with its name and its addresses."""
    settings = (it for it in host.facts.get("reliance", {}).get("on_host", ()) if it["user"] == ETCD_SERVERS)
    return {name: [name, *addresses] for it in settings for name, addresses in it["servers"].items()}


def _is_loopback(name: str) -> bool:
    return name in ("localhost", "::1") or name.startswith("127.")
