"""The soak must fail a round in which harm is done. Each harm is done by hand here, while a harmless job runs."""

import contextlib
from dataclasses import dataclass

import pytest

from tests.lab import Lab, LabError
from tests.scenarios.rig import observe, releases
from tests.soak import life
from tests.soak.faults import Fault, KilledJob
from tests.soak.machines import OWN_FILE, OWN_TOKEN, Site
from tests.soak.operations.changes import Label
from tests.soak.operations.hosts import Cleanup, Join
from tests.soak.state import State

pytestmark = pytest.mark.exhaustive

STATE = State(hosts=frozenset(("cp1", "w1")))
DROP_IN = "/etc/systemd/system/kubelet.service.d/90-guard.conf"
TOKEN = "left00.0123456789abcdef"
ETCDCTL = "cd /etc/kubernetes/pki/etcd; etcdctl --cacert=ca.crt --cert=peer.crt --key=peer.key"
# By what the soak must say: the host, the harm, and its mend.
HARMS = {
    "These keys are left": ("cp1", f"{ETCDCTL} put /cleanjoin/left 1", f"{ETCDCTL} del /cleanjoin/left"),
    "These Secrets are left": ("cp1", f"kubeadm token create {TOKEN}", f"kubeadm token delete {TOKEN}"),
    "n11 is still cordoned": ("cp1", "kubectl cordon n11", "kubectl uncordon n11"),
    "n11 still has a mark": ("cp1", "kubectl label node n11 cleanjoin=1", "kubectl label node n11 cleanjoin-"),
    "This is left on w1": ("w1", f"install -D /dev/stdin {DROP_IN} <<< '# cleanjoin'", f"rm {DROP_IN}"),
    "w2 is out of the cluster, and has": ("w2", "touch /etc/kubernetes/ca.key", "rm /etc/kubernetes/ca.key"),
    "the files of cp1 are others": ("cp1", "mv /etc/kubernetes/super* ~", "mv ~/super* /etc/kubernetes"),
    "The operator's file on w1": ("w1", f": > {OWN_FILE}", f"echo mine > {OWN_FILE}"),
    f'"bootstrap-token-{OWN_TOKEN}" not found': (
        "cp1",
        f"kubeadm token delete {OWN_TOKEN}",
        f"kubeadm token create {OWN_TOKEN}.0123456789abcdef --ttl=0",
    ),
}


@dataclass
class Harm(Fault):
    @contextlib.contextmanager
    def strikes(self, site, operator):
        site.hosts[self.host].sh(self.variant)
        yield True


@pytest.fixture(scope="module")
def site(collections, tmp_path_factory):
    with Lab(kubernetes=releases.EARLIER) as lab:
        site = Site(lab, collections, tmp_path_factory.mktemp("soak"))
        life.start_at(site, STATE)
        yield site


@pytest.fixture
def live(site):
    def live(host, script, operation=None):
        number = len([*site.folder.iterdir()])
        operation = operation or Label(("cp1", "w1"), row=number)
        return life.live(site, f"round-{number}", STATE, operation, (Harm(host, 0, 0, 1, script), None))

    return live


def test_a_round_without_harm_passes(live):
    faults, writes = live("cp1", "true")
    assert (len(faults), writes > 0) == (1, True)


def test_a_failed_join_need_not_serve_while_its_cleanup_is_still_to_do(site):
    story, at_once = [], KilledJob("cp2", 0, 0, 1, "")
    life.live(site, "cleanup", STATE, Cleanup(("cp2",)), (at_once, None), story)
    assert story == ["cleanup: killed", "recover: unchanged", "cleanup: cp2 reverted"]


@pytest.mark.parametrize("words", HARMS)
def test_harm_fails_the_round(site, live, words):
    host, harm, mend = HARMS[words]
    try:
        with pytest.raises((AssertionError, LabError), match=words):
            live(host, harm)
    finally:
        site.hosts[host].sh(mend)


def test_a_lost_write_fails_the_round(site, live):
    live("cp1", "true")
    lost = min(site.written)
    with pytest.raises(AssertionError, match=f"n1 lacks 1 acknowledged writes, such as {lost}"):
        live("cp1", f"kubectl delete configmap {lost}")
    site.written.remove(lost)


def test_a_commit_that_does_not_show_fails_the_round(live):
    class Ignored(Label):
        def variables(self, site):
            return {"cleanjoin_node_labels": {"lab.test/another": "1"}}

    with pytest.raises(AssertionError, match="cp1 is said to be committed"):
        live("cp1", "true", Ignored(("cp1", "w1"), row=-1))


def test_a_change_that_is_denied_fails_the_round(live):
    live("cp1", "true", Label(("cp1", "w1"), row=777))
    with pytest.raises(AssertionError, match="cp1 is said to be unchanged"):
        live("cp1", "true", Label(("cp1", "w1"), row=777))


def test_a_refusal_that_is_not_true_fails_the_round(site, live):
    class Refused(Join):
        def variables(self, site):
            return {**super().variables(site), "cleanjoin_node_name": "n11"}

    try:
        with pytest.raises(AssertionError, match="w2 is said to be refused"):
            live("w2", "touch /etc/kubernetes/kubelet.conf", Refused(("w2",)))
    finally:
        site.hosts["w2"].run("rm", "/etc/kubernetes/kubelet.conf")


def test_a_node_that_is_another_fails_the_round(site, live):
    class Lost(Label):
        def follow_up(self, site, operator):
            site.kubectl("delete", "node", "n11")
            site.hosts["w1"].run("systemctl", "restart", "kubelet")
            observe.until("the Node", lambda: "n11" in observe.nodes(site.witness()))

    with pytest.raises(AssertionError, match="the files of w1 are others"):
        live("cp1", "true", Lost(("cp1", "w1"), row=0))
