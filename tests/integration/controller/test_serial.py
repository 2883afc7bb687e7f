def test_workers_that_come_before_any_control_plane_are_told_of_serial(ansible, refusing_host):
    inventory = {"kube_node": {"hosts": {"w1": refusing_host}}, "kube_control_plane": {"hosts": {"cp1": refusing_host}}}
    play = {"hosts": "kube_node:kube_control_plane", "serial": 1, "roles": ["cleanjoin.k8s.bootstrap"]}

    [error] = (line for line in ansible(inventory, play).stdout.splitlines() if line.startswith("fatal:"))

    assert "`serial` puts cp1 into a later batch" in error
