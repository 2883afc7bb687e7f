"""The lab's cells of the fault matrix for `maintain` and `renew_certificates`, on the only control plane."""

import pytest

from tests.scenarios.rig import expiry, observe, tripwire
from tests.scenarios.rig.controller import FAIL
from tests.support.change_matrix import LAB_CELLS, RENEW
from tests.support.matrix import FAILS, KILLED, POWER_CUT, REPLY_LOST

pytestmark = pytest.mark.exhaustive


@pytest.mark.parametrize("cell", LAB_CELLS, ids=str)
def test_cell(first, controller, cell):
    controller.inventory("cp1")
    earlier, wire = expiry.leaves(first), tripwire.Tripwire()
    moment, fault = {
        FAILS: (wire.before, lambda _: tripwire.FAIL),
        REPLY_LOST: (wire.after, lambda _: tripwire.DROP),
        KILLED: (wire.before, lambda _: controller.cancel()),
        POWER_CUT: (wire.after, lambda host: host.off()),
    }[cell.fault]
    moment[cell.step] = fault
    variables = {"cleanjoin_step_timeout": 45, "cleanjoin_tasks_timeout": 10, **wire.variables}
    variables["cleanjoin_maintenance_tasks"] = controller.write("tasks.yml", [{"ping": {}}])
    if cell.step == "put_back_certificates":
        variables["cleanjoin_verify_tasks"] = controller.write("verify.yml", [FAIL])

    with wire.on(first):
        run = controller.play(cell.playbook, **variables)
    if run.outcomes.get("cp1") not in ("committed", "reverted", "refused"):
        first.boot()
        observe.until("the API server", lambda: observe.is_ready(first))
        run = controller.colleague().play("recover")

    assert run.outcomes == {"cp1": cell.ending}, run.output[-6000:]
    assert observe.is_ready(first)
    assert not observe.nodes(first)["n1"]["spec"].get("unschedulable")
    assert (expiry.leaves(first) != earlier) == ((cell.playbook, cell.ending) == (RENEW, "committed"))
    assert expiry.shown_at(first, 6443) == expiry.leaves(first)[f"{expiry.PKI}/apiserver.crt"]
    assert observe.cluster_state(first)["our keys"] == []
