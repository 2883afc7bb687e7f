"""What a new release of Kubernetes or etcd asks for, and what it has dropped. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

Release = tuple[int, ...]

# By minor release. Up to this one the lists are from the programs themselves; later ones have only what is announced.
FULLY_KNOWN = 34
DROPPED_FLAGS: dict[int, dict[str, tuple[str, ...]]] = {
    33: {"kube-apiserver": ("cloud-config", "cloud-provider")},
    34: {"kubelet": ("cloud-config", "register-schedulable")},
    35: {"kubelet": ("pod-infra-container-image",)},
}
DROPPED_GATES = {
    32: (
        *("CloudDualStackNodeIPs", "DRAControlPlaneController", "HPAContainerMetrics", "KMSv2", "KMSv2KDF"),
        *("LegacyServiceAccountTokenCleanUp", "MinDomainsInPodTopologySpread", "NewVolumeManagerReconstruction"),
        *("NodeOutOfServiceVolumeDetach", "PodHostIPs", "ServerSideApply", "ServerSideFieldValidation"),
        *("StableLoadBalancerNodeSet", "ValidatingAdmissionPolicy", "ZeroLimitedNominalConcurrencyShares"),
    ),
    33: (
        *("APIListChunking", "AdmissionWebhookMatchConditions", "AggregatedDiscoveryEndpoint", "AppArmor"),
        *("AppArmorFields", "CPUManager", "DisableCloudProviders", "DisableKubeletCloudCredentialProviders"),
        *("EfficientWatchResumption", "JobPodFailurePolicy", "KubeProxyDrainingTerminatingNodes"),
        *("PDBUnhealthyPodEvictionPolicy", "PersistentVolumeLastPhaseTransitionTime", "RemainingItemCount"),
        *("VolumeCapacityPriority", "WatchBookmark"),
    ),
    34: (
        *("DevicePluginCDIDevices", "ElasticIndexedJob", "LegacySidecarContainers", "PodDisruptionConditions"),
        "StatefulSetStartOrdinal",
    ),
}
DROPPED_KUBEADM_GATES = {33: ("EtcdLearnerMode",), 36: ("ControlPlaneKubeletLocalMode",)}

# Below these, members that were removed come back, or voters turn into learners.
_LEAST_ETCD_BEFORE: dict[Release, Release] = {(3, 6): (3, 5, 32), (3, 7): (3, 6, 11)}


def of(text: str) -> Release:
    """Of a version, a tag, or what a program prints. Empty if it has none."""
    found = re.search(r"(?<![\d.])(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()


def in_words(release: Release) -> str:
    return ".".join(map(str, release))


def tag_of(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def default_etcd(kubernetes: Release) -> Release:
    """The minor release that its kubeadm installs."""
    return (3, 7) if kubernetes >= (1, 37) else (3, 6) if kubernetes >= (1, 34) else (3, 5)


def against_etcd(new: Release, members: Sequence[str]) -> str:
    """Why a member cannot go to this release, while the members have these."""
    oldest = min(filter(None, map(of, members)), default=new)
    if new[:2] == oldest[:2]:
        return ""
    if new[:2] != (oldest[0], oldest[1] + 1):
        return f"etcd goes forward by one minor release at a time, and not from {in_words(oldest)} to {in_words(new)}."
    least = _LEAST_ETCD_BEFORE.get(new[:2], ())
    if oldest >= least:
        return ""
    return (
        f"Before etcd {in_words(new[:2])}, every member needs {in_words(least)} or later, and one has"
        f" {in_words(oldest)}. First set etcd.local.imageTag to such a release, or set etcdUpgrade: false in an"
        " UpgradeConfiguration."
    )


def dropped(component: str, settings: Mapping[str, str], new: Release) -> Iterator[str]:
    """Those of a component's flags and feature gates that this release no longer has. See differences.settings_of."""
    minors = range(new[1] + 1)
    gates = [it.partition("=")[0].strip() for it in settings.get("--feature-gates", "").split(",")]
    gates += [key.removeprefix("featureGates.") for key in settings if key.startswith("featureGates.")]
    for minor in minors:
        yield from (f"--{it}" for it in DROPPED_FLAGS.get(minor, {}).get(component, ()) if f"--{it}" in settings)
        yield from (f"the feature gate {it}" for it in DROPPED_GATES.get(minor, ()) if it in gates)


def removed_apis(metrics: str, new: Release) -> Iterator[str]:
    """Those that an API server has been asked for since it started, and that this release no longer serves."""
    for labels in re.findall(r"(?m)^apiserver_requested_deprecated_apis\{(.*)\} 1$", metrics):
        api = dict(re.findall(r'(\w+)="([^"]*)"', labels))
        if () < of(f"{api.get('removed_release')}.0") <= new:
            yield f"{api['resource']} in {'/'.join(filter(None, (api['group'], api['version'])))}"
