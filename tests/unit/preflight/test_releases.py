import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _releases

from tests.support.surveyed import blank, cluster, joined


def findings(kubeadm, own, theirs, **facts):
    joiner = blank("cp2", kubeadm=kubeadm, etcd_image=f"r.test/etcd:{own}")
    hosts = [joined("cp1", cluster=cluster(), etcd_image=f"r.test/etcd:{theirs}", **facts), joiner]
    return " ".join(_releases.problems(joiner, hosts)), " ".join(_releases.cautions(joiner, hosts))


@pytest.mark.parametrize(
    ("kubeadm", "own", "theirs", "problem", "caution"),
    [
        ("v1.34.3", "3.5.16-0", "3.5.30-0", "", ""),
        ("v1.34.3", "3.5.16-0", "v3.6.5", "cannot join members that run r.test/etcd:v3.6.5", ""),
        ("v1.37.0", "3.7.0-0", "3.6.8-0", "", "and the members run r.test/etcd:3.6.8-0"),
        ("v1.36.0", "3.5.30-0", "3.5.30-0", "gives etcd flags", ""),
        ("v1.35.0", "3.5.30-0", "3.5.30-0", "", ""),
        ("v1.36.0", "ours", "3.6.8-0", "", ""),
        ("v1.36.0", "3.6.8-0", "ours", "", ""),
    ],
)
def test_the_joiners_etcd_must_fit_the_members_and_its_kubeadm(kubeadm, own, theirs, problem, caution):
    for found, expected in zip(findings(kubeadm, own, theirs), (problem, caution), strict=True):
        assert expected in found if expected else not found


@pytest.mark.parametrize(("kubeadm", "needs"), [("v1.32.13", 0), ("v1.34.7", 0), ("v1.34.8", 1), ("v1.37.0", 1)])
def test_a_newer_kubeadm_needs_the_binding_for_calling_kubelets(kubeadm, needs):
    assert findings(kubeadm, "x", "x", lacks_kubelet_binding=True)[1].count("create clusterrolebinding") == needs
    assert findings(kubeadm, "x", "x", lacks_kubelet_binding=False) == ("", "")
