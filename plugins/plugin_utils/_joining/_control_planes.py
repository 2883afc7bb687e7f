"""What is wrong on the cluster's control planes, as far as it concerns a host that would join. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils._survey import validity
from .. import _registration
from .._registration import Mistake
from .._surveyed import Cluster, Host, cluster_of, invalid_certificates
from . import _releases


def problems(cluster: Cluster, host: Host, hosts: Sequence[Host]) -> Iterator[str]:
    if host.facts.get("endpoint_problems"):
        yield from invalid_certificates(hosts, validity.TO_SERVE)
    if host.is_control_plane:
        yield from (str(it) for it in _mistakes(cluster, hosts) if it.keeps_others_out)
        yield from _releases.problems(host, hosts)
        members = (_registration.host_of(member, hosts) for member in cluster["members"])
        yield from invalid_certificates([it for it in members if it], validity.TO_BE_A_MEMBER)


def cautions(host: Host, hosts: Sequence[Host]) -> list[str]:
    cluster = cluster_of(hosts)
    if not host.is_blank:
        return host.manifest_faults
    if not (cluster and host.is_control_plane):
        return []
    return [*(str(it) for it in _mistakes(cluster, hosts) if not it.keeps_others_out), *_releases.cautions(host, hosts)]


def _mistakes(cluster: Cluster, hosts: Sequence[Host]) -> Iterator[Mistake]:
    return (mistake for member in cluster["members"] for mistake in _registration.mistakes(member, hosts))
