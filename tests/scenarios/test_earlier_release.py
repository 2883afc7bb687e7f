"""What a cancelled job of an earlier release has left is recovered by this one."""

import subprocess

import pytest

from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.controller import galaxy
from tests.support.programs import CHECKOUT

pytestmark = pytest.mark.exhaustive

RELEASE = "802c780"


def test_its_journals_and_records_are_rolled_back_and_forward(lab, controller, first, tmp_path):
    source, wire = tmp_path / "source", tripwire.Tripwire()
    subprocess.run(["git", "clone", "-q", CHECKOUT, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "-q", RELEASE], check=True)
    (tmp_path / "installed").mkdir()
    galaxy("install", source, cwd=tmp_path / "installed")
    joiner, worker = bare.blank_hosts(lab, 2, 11)
    controller.inventory("cp1", "cp2", "w1")
    controller.variables["cleanjoin_step_timeout"] = 30
    before = observe.cluster_state(first), observe.host_state(joiner)

    def cancel_after(step, name):
        job = controller.colleague()
        job.collections = tmp_path / "installed"
        wire.after[step] = lambda _: job.cancel()
        with wire.on(first, joiner, worker):
            assert job.play("join", f"-l{name}", **wire.variables).report == {}
        assert '"format": 3' in observe.etcdctl(first, "get", "--prefix", "/cleanjoin/attempts/").stdout

    cancel_after("start_control_plane", "cp2")
    assert observe.voters(first) == ["n1", "n2"]
    controller.play("recover").expect(cp1="unchanged", cp2="reverted", w1="unchanged")
    observe.require_cluster_state(first, before[0])
    assert observe.host_state(joiner) == before[1]

    cancel_after("commit", "w1")
    controller.play("recover").expect(cp1="unchanged", cp2="unchanged", w1="committed")
    assert (sorted(observe.nodes(first)), observe.cluster_state(first)["our keys"]) == (["n1", "n11"], [])
