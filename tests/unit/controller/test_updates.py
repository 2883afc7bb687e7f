"""The rules of `reconfigure` and `upgrade` that need no host."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules import releases
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._changing import _configuration
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings

CLUSTER = {
    "kind": "ClusterConfiguration",
    "kubernetesVersion": "v1.33.4",
    "controlPlaneEndpoint": "lb:6443",
    "etcd": {"local": {"imageTag": "3.5.32-0"}},
}
STORED = {"ClusterConfiguration": CLUSTER, "KubeletConfiguration": {"kind": "KubeletConfiguration", "maxPods": 9}}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"networking": {"serviceSubnet": "10.0.0.0/8"}}, "networking.serviceSubnet is 10.0.0.0/8"),
        ({"controlPlaneEndpoint": "other:6443"}, "controlPlaneEndpoint is other:6443"),
        ({"certificatesDir": "/pki"}, "certificatesDir"),
        ({"caCertificateValidityPeriod": "1h"}, "caCertificateValidityPeriod"),
        ({"etcd": {"external": {"endpoints": ["https://e:2379"]}}}, "etcd.local.dataDir"),
        ({"kubernetesVersion": "1.34.0"}, "cleanjoin.k8s.upgrade"),
    ],
)
def test_what_cannot_be_changed_is_refused_by_name(change, named):
    with pytest.raises(Refusal, match=named):
        _configuration.for_a_reconfiguration([CLUSTER | change], STORED)


@pytest.mark.parametrize("version", ["stable", "v1.31.4"])
def test_a_file_from_before_an_upgrade_changes_nothing(version):
    given = [CLUSTER | {"kubernetesVersion": version, "controlPlaneEndpoint": "lb"}]
    wanted = _configuration.for_a_reconfiguration(given, STORED)
    assert (wanted.cluster, wanted.kubelet) == (*STORED.values(),)
    assert _configuration.is_stored(wanted)
    assert len([*_configuration.left_out(given, STORED, "")]) == (version != "stable")


@pytest.mark.parametrize(
    ("tag", "options", "expected"),
    [("3.6.5-0", {}, "3.6.5-0"), ("3.5.16-0", {}, "3.5.32-0"), ("3.6.5-0", {"etcdUpgrade": False}, "3.5.32-0")],
)
def test_an_upgrade_takes_only_a_newer_tag_for_etcd_from_the_file(tag, options, expected):
    cluster = CLUSTER | {"etcd": {"local": {"imageTag": tag}}, "clusterName": "other"}
    wanted = _configuration.for_an_upgrade(
        [cluster, {"kind": "UpgradeConfiguration", "node": options}], STORED, "1.34.3"
    )
    assert wanted.cluster == CLUSTER | {"kubernetesVersion": "v1.34.3", "etcd": {"local": {"imageTag": expected}}}


@pytest.mark.parametrize("options", [{"dryRun": True}, {"kubernetesVersion": "v1.34.1"}])
def test_an_upgrade_configuration_that_means_something_else_is_refused(options):
    with pytest.raises(Refusal, match="The UpgradeConfiguration"):
        _configuration.for_an_upgrade([{"kind": "UpgradeConfiguration", "apply": options}], STORED, "1.34.3")


@pytest.mark.parametrize(
    ("new", "members", "why"),
    [
        ((3, 5, 33), ["3.5.16"], ""),
        ((3, 6, 5), ["3.5.32", "3.6.5"], ""),
        ((3, 6, 5), ["3.5.33", "3.5.24"], "needs 3.5.32"),
        ((3, 7), ["3.6.8"], "needs 3.6.11"),
        ((3, 7, 0), ["3.5.33"], "one minor release at a time"),
    ],
)
def test_etcds_least_version(new, members, why):
    found = releases.against_etcd(new, members)
    assert why in found if why else not found


def test_the_version_is_a_whole_release():
    for given in ("1.34.3", " v1.34.3\r\n", "V1.34.3"):
        assert _settings.parse({"cleanjoin_kubernetes_version": given}).kubernetes_version == "1.34.3"
    for given in (1.34, "1.34", "latest", "1.34.3-1.1", "1.34.3; true"):
        with pytest.raises(Refusal, match="must be a release with its patch"):
            _settings.parse({"cleanjoin_kubernetes_version": given})
