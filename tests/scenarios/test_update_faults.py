"""The lab's cells of the fault matrix for `reconfigure` and `upgrade`, on the only control plane."""

import pytest

from tests.scenarios.rig import observe, releases, running, tripwire
from tests.scenarios.test_reconfigure import stored
from tests.scenarios.test_upgrade import NEW, documents, kubernetes, offer, require_to_serve_at  # noqa: F401
from tests.support.change_matrix import UPDATE_CELLS, UPGRADE
from tests.support.matrix import KILLED, POWER_CUT

pytestmark = pytest.mark.exhaustive


@pytest.mark.parametrize("cell", UPDATE_CELLS, ids=str)
def test_cell(lab, first, controller, documents, cell):  # noqa: F811
    controller.inventory("cp1")
    if cell.playbook == UPGRADE:
        offer(lab, first)
    else:
        documents["ClusterConfiguration"]["apiServer"]["extraArgs"][0]["value"] = "45m"
    files, configuration, wire = running.files(first), stored(first), tripwire.Tripwire()
    moment, fault = {
        KILLED: (wire.before, lambda _: controller.cancel()),
        POWER_CUT: (wire.after, lambda host: host.off()),
    }[cell.fault]
    moment[cell.step] = fault
    variables = {"cleanjoin_step_timeout": 60, "cleanjoin_tasks_timeout": 30, **wire.variables}

    with wire.on(first):
        controller.play(cell.playbook, **variables)
    first.boot()
    observe.until("the API server", lambda: observe.is_ready(first))
    colleague = controller.colleague()
    del colleague.variables["cleanjoin_install_tasks"]  # The host's own copies must do.
    colleague.play("recover").expect(cp1=cell.ending)

    version = NEW if (cell.playbook, cell.ending) == (UPGRADE, "committed") else releases.EARLIER
    observe.until("its kubelet's report", lambda: version in str(observe.nodes(first)["n1"]["status"]["nodeInfo"]))
    require_to_serve_at(version, first, first)
    assert ((running.files(first), stored(first)) == (files, configuration)) == (cell.ending == "reverted")
    assert "--event-ttl=30m" in running.flags(first, "kube-apiserver")
    assert observe.cluster_state(first)["our keys"] == []
