"""tests/integration/kube/test_drift.py has what real kubeadm stores."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _drift


def differences(given, stored):
    return _drift.differences({"kind": "ClusterConfiguration", **given}, {"kind": "ClusterConfiguration", **stored})


def api_server(field, *pairs):
    return {"apiServer": {field: [{"name": name, "value": value} for name, value in pairs]}}


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({"kubernetesVersion": "stable-1.34"}, {"kubernetesVersion": "v1.34.3"}),
        ({"controlPlaneEndpoint": "fd00::1"}, {"controlPlaneEndpoint": "[fd00::1]:6443"}),
        (api_server("extraArgs", ("a", "1"), ("b", "2")), api_server("extraArgs", ("b", "2"), ("a", "1"))),
        ({"etcd": {"external": {"endpoints": ["e"]}}}, {"etcd": {"external": {"endpoints": ["e"], "caFile": ""}}}),
    ],
)
def test_another_spelling_is_no_difference(given, stored):
    assert differences(given, stored) == []


@pytest.mark.parametrize(
    ("given", "stored", "words"),
    [
        ({"kubernetesVersion": "1.35.0"}, {"kubernetesVersion": "v1.34.3"}, "is 1.35.0 there and v1.34.3"),
        ({"controlPlaneEndpoint": "lb:443"}, {"controlPlaneEndpoint": "lb:6443"}, "is lb:443 there and lb:6443"),
        ({}, {"clusterName": "prod"}, "clusterName is kubernetes there and prod"),
        ({"featureGates": {"Gate": False}}, {}, "featureGates.Gate is false there and not set"),
        (api_server("extraArgs", ("a", "0")), {}, "extraArgs.a is 0 there and not set"),
        (api_server("extraArgs", ("a", "1"), ("a", "2")), api_server("extraArgs", ("a", "2")), "is [1, 2] there and 2"),
    ],
)
def test_a_difference_is_told_with_both_values(given, stored, words):
    [found] = differences(given, stored)
    assert words in found


@pytest.mark.parametrize(
    ("field", "name", "value"),
    [
        ("extraArgs", "oidc-client-secret", "hunter{}"),
        ("extraArgs", "webhook", "https://me:hunter{}@example.com"),
        ("extraEnvs", "DB_PASS", "hunter{}"),
    ],
)
def test_a_secret_that_differs_is_named_and_not_shown(field, name, value):
    [found] = differences(api_server(field, (name, value.format(1))), api_server(field, (name, value.format(2))))
    assert name in found
    assert "hunter" not in found
