import pytest


@pytest.mark.parametrize("role", ["join", "revert"])
def test_a_batch_with_no_host_to_act_on_does_not_stop_the_next(ansible, refusing_host, role):
    inventory = {"balancers": {"hosts": {"lb": refusing_host}}, "kube_control_plane": {"hosts": {"cp1": refusing_host}}}

    done = ansible(inventory, {"serial": 1, "roles": [f"cleanjoin.k8s.{role}"]})

    [error] = (line for line in done.stdout.splitlines() if line.startswith("fatal:"))
    assert "cp1 cannot be reached" in error
