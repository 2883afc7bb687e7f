"""What the cluster's configuration is to be, from what it has stored and what the user has given. No I/O."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils._distributions.kubeadm import config
from ...module_utils._distributions.kubeadm.config import Document
from ...module_utils._errors import Refusal
from ...module_utils._preflight.components import KUBELET, PROXY
from ...module_utils._rules import releases
from ...module_utils._rules.attempt import KUBEADM_CONFIG, UPGRADE
from ...module_utils._rules.update import Configuration
from .._joining import _drift
from .._outcome import playbook_command

ETCD_TAG = ("etcd", "local", "imageTag")

_VERSION = "kubernetesVersion"
_FIXED = (
    *("networking.", "controlPlaneEndpoint", "clusterName", "certificatesDir", "caCertificateValidityPeriod"),
    "etcd.local.dataDir",
)
_OF_ADDONS = ("dns.", "proxy.")
_OF_A_HOST = ("kind", "patches", "timeouts", "nodeRegistration")


def for_a_reconfiguration(given: Sequence[Document], stored: Mapping[str, Document]) -> Configuration:
    """Both by kind. What the user has no document for stays as it is stored."""
    if not given:
        raise Refusal(f"reconfigure needs {KUBEADM_CONFIG}, which says what the cluster is to be.")
    own, base = _by_kind(given), _as_stored(given, stored)
    cluster = own.get(config.CLUSTER, base.cluster)
    if fixed := [it for it in _drift.differences(cluster, base.cluster) if it.startswith(_FIXED)]:
        raise Refusal(f"This cannot be changed in a running cluster, but in {KUBEADM_CONFIG} {'; '.join(fixed)}.")
    if _is_external(cluster) != _is_external(base.cluster):
        raise Refusal(f"etcd cannot be changed between local and external, as {KUBEADM_CONFIG} has it.")
    if releases.of(str(cluster.get(_VERSION))) > releases.of(str(base.cluster.get(_VERSION))):
        upgrade = playbook_command(UPGRADE, cleanjoin_kubernetes_version=str(cluster[_VERSION]))
        raise Refusal(f"{KUBEADM_CONFIG} has a newer {_VERSION} than the cluster. For that, run: {upgrade}")
    kept = {key: base.cluster[key] for key in (_VERSION, "controlPlaneEndpoint") if key in base.cluster}
    return replace(base, cluster={**cluster, **kept}, kubelet=own.get(KUBELET, base.kubelet))


def for_an_upgrade(given: Sequence[Document], stored: Mapping[str, Document], version: str) -> Configuration:
    """Of the user's ClusterConfiguration only etcd's tag counts, and only if that is newer."""
    base, own = _as_stored(given, stored), _by_kind(given)
    base = replace(base, upgrade=own.get(config.UPGRADE, {}))
    if base.upgrade_option("dryRun"):
        raise Refusal("The UpgradeConfiguration has dryRun. For a plan, run this with --check.")
    if releases.of(asked := str(base.upgrade_option(_VERSION, version))) != releases.of(version):
        raise Refusal(f"The UpgradeConfiguration is for {asked}, and cleanjoin_kubernetes_version is {version}.")
    cluster = {**copy.deepcopy(base.cluster), _VERSION: f"v{version}"}
    tag = etcd_tag(own.get(config.CLUSTER, {}))
    if releases.of(tag) > releases.of(etcd_tag(cluster)) and base.upgrades_etcd:
        config.put(cluster, ETCD_TAG, tag)
    return replace(base, cluster=cluster)


def etcd_tag(cluster: Document) -> str:
    return str(config.lookup(cluster, *ETCD_TAG) or "")


def is_stored(configuration: Configuration) -> bool:
    """As far as the documents tell. The kubelet's is stored with defaults, which hide what the user has taken out."""
    pairs = (configuration.cluster, configuration.stored_cluster), (configuration.kubelet, configuration.stored_kubelet)
    return not any(_drift.differences(wanted, stored) for wanted, stored in pairs if wanted)


def left_out(given: Sequence[Document], stored: Mapping[str, Document], version: str) -> Iterator[str]:
    """What the user's documents say, and the run does not apply."""
    own, cluster = _by_kind(given), stored[config.CLUSTER]
    if version:
        wanted = {**own.get(config.CLUSTER, cluster), _VERSION: cluster.get(_VERSION)}
        if [it for it in _drift.differences(wanted, cluster) if not it.startswith(".".join(ETCD_TAG))]:
            yield f"The ClusterConfiguration in {KUBEADM_CONFIG} differs from the cluster's. reconfigure applies that."
        return
    yield from _drift.warnings([own[PROXY]] if PROXY in own else [], stored, KUBEADM_CONFIG)
    for difference in _drift.differences(own.get(config.CLUSTER, cluster), cluster):
        if difference.startswith(_VERSION):
            yield f"The cluster keeps its version: in {KUBEADM_CONFIG}, {difference}."
        elif difference.startswith(_OF_ADDONS):
            yield f"The addons take this only at the next upgrade: in {KUBEADM_CONFIG}, {difference}."


def _as_stored(given: Sequence[Document], stored: Mapping[str, Document]) -> Configuration:
    if KUBELET not in stored:
        raise Refusal("The cluster has no ConfigMap kubelet-config, as one that kubeadm built would.")

    def of_a_host(kind: str) -> Document:
        """Without its credentials."""
        return {key: it for key, it in _by_kind(given).get(kind, {}).items() if key in _OF_A_HOST}

    cluster, kubelet = stored[config.CLUSTER], stored[KUBELET]
    return Configuration(cluster, kubelet, cluster, kubelet, of_a_host(config.INIT), of_a_host(config.JOIN))


def _by_kind(given: Sequence[Document]) -> dict[str, Document]:
    return {it["kind"]: it for it in given}


def _is_external(cluster: Document) -> bool:
    return bool(config.lookup(cluster, "etcd", "external"))
