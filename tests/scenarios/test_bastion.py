"""Hosts that the controller reaches only through a bastion."""

from contextlib import contextmanager

import pytest

from tests.lab import addresses, ssh
from tests.scenarios.rig import bare, observe

pytestmark = pytest.mark.exhaustive

BASTION = 50
WAYS = {
    "jump": {"ansible_ssh_common_args": "-F bastion.conf -J bastion"},
    "ProxyCommand": {"ansible_ssh_extra_args": "-o 'ProxyCommand=ssh -F bastion.conf -W %h:%p bastion'"},
    "ssh_config": {"ansible_ssh_common_args": "-F jumping.conf"},
}
NOT_FROM_THE_CONTROLLER = f"""table inet lab {{
    chain ssh {{
        type filter hook input priority 0
        ip saddr {addresses.address(addresses.MACHINE)} tcp dport 22 reject with tcp reset
    }}
}}
"""
SLOW_KUBEADM = """#!/bin/sh
[ "$1" = join ] || exec /usr/bin/kubeadm "$@"
touch /tmp/joining
while [ -e /tmp/joining ]; do echo "Taking my time"; sleep 1; done
exit 1
"""
# Gathering opens the shared connections, so they have no keep-alives of ours.
PLAY = {"hosts": "all", "become": True, "gather_subset": ["!all"], "roles": ["cleanjoin.k8s.join"]}


@pytest.fixture
def bastion(lab, first, controller):
    [bastion] = lab.up(BASTION)
    key = lab.ssh_argv(bastion)[-2]
    options = [option for option in ssh.OPTIONS if "=" in option]
    lines = ["Host bastion", f"HostName {bastion.address}", "User deploy", f"IdentityFile {key}", *options]
    controller.write("bastion.conf", "\n".join(lines))
    controller.write("jumping.conf", "\n".join([*lines, "Host * !bastion", "ProxyJump bastion"]))
    return bastion


@pytest.fixture
def joiner(lab, first, controller):
    [joiner] = bare.blank_hosts(lab, 11)
    joiner.write("/usr/local/bin/kubeadm", SLOW_KUBEADM, 0o755)
    for host in (first, joiner):
        host.run("nft", "--file", "-", input=NOT_FROM_THE_CONTROLLER)
        assert "refused" in lab.ctl([*lab.ssh_argv(host), "true"], capture_output=True).stderr
    controller.inventory("cp1", "w1")
    controller.variables["cleanjoin_step_timeout"] = 30
    return joiner


@contextmanager
def in_mid_join(controller, joiner):
    """Yields the future of a run that has shown what kubeadm says on the host."""
    with controller.in_background(controller.write("site.yml", [PLAY])) as running:
        try:
            observe.until("kubeadm join", lambda: joiner.sh("ls /tmp/joining", check=False).stdout)
            log = controller.folder / "run-1.log"
            observe.until("progress", lambda: "s] waiting for `kubeadm join`: Taking my time" in log.read_text(), 60)
            yield running
        finally:
            if not running.done():
                controller.cancel()
                controller.lab.down()  # Its workers would go on waiting for a lost host.


@pytest.mark.parametrize("way", WAYS)
def test_progress_is_shown_and_a_joiner_that_loses_power_is_given_up(controller, first, bastion, joiner, way):
    controller.variables.update(WAYS[way])
    before = observe.cluster_state(first)

    with in_mid_join(controller, joiner) as running:
        assert observe.cluster_state(first) != before
        joiner.off()
        run = running.result(180)

    run.expect(cp1="unchanged", w1="residue")
    assert "cannot be reached" in run.report["w1"]["cause"]
    assert observe.cluster_state(first) == before


def test_a_bastion_that_loses_power_ends_the_run_and_recover_then_reverts(controller, first, bastion, joiner):
    controller.variables.update(WAYS["jump"])
    before = observe.cluster_state(first), observe.host_state(joiner)

    with in_mid_join(controller, joiner) as running:
        bastion.off()
        run = running.result(300)

    run.expect(cp1="unchanged", w1="needs_operator")
    assert "cannot be reached" in run.report["w1"]["cause"]

    joiner.run("rm", "/tmp/joining")
    bastion.boot()
    controller.play("recover").expect(cp1="unchanged", w1="reverted")

    assert (observe.cluster_state(first), observe.host_state(joiner)) == before
