"""The main job: three control planes and a worker, as a non-root user, with no network plugin."""

import re

import pytest

from tests.scenarios.rig import bare, leaks, observe
from tests.scenarios.rig.controller import install_from_git

NAMES = ("cp1", "cp2", "cp3", "w1")
NUMBERS = (1, 2, 3, 11)


def everyone(outcome):
    return dict.fromkeys(NAMES, outcome)


def as_bare_kubeadm_leaves_them(lab):
    hosts = [*bare.cluster(lab, 3), *bare.blank_hosts(lab, 11)]
    bare.join(hosts[0], hosts[-1], control_plane=False)
    observe.until("the worker's Node", lambda: "n11" in observe.nodes(hosts[0]))
    seen = [observe.as_kubeadm_leaves_it(hosts[0], host) for host in hosts]
    lab.down()
    return seen


@pytest.mark.exhaustive
def test_cluster_builds_what_bare_kubeadm_builds_and_shows_no_credential(lab, controller):
    expected = as_bare_kubeadm_leaves_them(lab)
    hosts = bare.blank_hosts(lab, *NUMBERS)
    first = hosts[0]
    controller.inventory(*NAMES)
    controller.variables["cleanjoin_kubeconfig_dest"] = "admin.conf"
    kubeconfig = controller.folder / "admin.conf"
    blank = [*map(observe.host_state, hosts)]

    rehearsal = controller.play("cluster", "--check").expect(**everyone("unchanged"))

    assert "cp1: would found a cluster" in rehearsal.output
    assert "cp3: would join as a control plane" in rehearsal.output
    assert "w1: would join as a worker" in rehearsal.output
    assert [*map(observe.host_state, hosts)] == blank
    assert not kubeconfig.exists()
    assert all(host.run("test", "-e", "/var/lib/cleanjoin", check=False).returncode for host in hosts)

    controller.environment.update(leaks.SHOW_ARGUMENTS)
    with leaks.command_lines() as command_lines:
        run = controller.play("cluster", "-vvv", cleanjoin_verify_tasks=controller.write("v.yml", [leaks.REMEMBER]))

    run.expect(**everyone("committed"))
    assert len(re.findall(r"(?m)^HOST +OUTCOME", run.output)) == 1
    assert observe.voters(first) == ["n1", "n2", "n3"]
    assert [observe.as_kubeadm_leaves_it(first, host) for host in hosts] == expected
    assert observe.objects(first, "secrets") == []
    assert observe.cluster_state(first)["our keys"] == []
    assert kubeconfig.read_text() == first.run("cat", "/etc/kubernetes/admin.conf").stdout
    assert kubeconfig.stat().st_mode & 0o777 == 0o600

    credentials = leaks.remembered(hosts)
    assert len(credentials) == 4 + 2  # a token for each, and a key for each control plane that joined
    assert "step=claim" in run.output
    assert any("kubeadm join" in line for line in command_lines)
    kept = "".join(
        host.sh("journalctl; find /var/lib/cleanjoin /run/cleanjoin -type f | xargs cat").stdout for host in hosts
    )
    assert leaks.found_in(run.output + str(run.report) + str(command_lines) + kept, credentials) == []

    built = observe.cluster_state(first)["members"], [observe.as_kubeadm_leaves_it(first, host) for host in hosts]
    again = controller.play("cluster").expect(**everyone("unchanged"))

    assert again.output.count("changed=0") == len(NAMES)

    observe.until("every kubelet's Lease", lambda: len(observe.heartbeats(first)) == len(NAMES))
    for host in hosts:
        host.off()
    lab.up(*NUMBERS)
    for host in hosts[:3]:
        observe.until(f"the API server of {host.name}", lambda host=host: observe.is_ready(host))
    after_boot = observe.heartbeats(first)
    observe.until("a heartbeat of each kubelet", lambda: not observe.heartbeats(first).items() & after_boot.items())
    assert len(after_boot) == len(NAMES)
    assert (observe.members(first), [observe.as_kubeadm_leaves_it(first, host) for host in hosts]) == built


@pytest.mark.exhaustive
def test_cluster_works_when_installed_from_git_and_without_pipelining(lab, controller, tmp_path_factory):
    controller.collections = install_from_git(tmp_path_factory.mktemp("from-git"))
    hosts = bare.blank_hosts(lab, *NUMBERS)
    for host in hosts:
        host.install_network_plugin()
    controller.inventory(*NAMES)
    controller.variables["ansible_pipelining"] = controller.variables["ansible_ssh_pipelining"] = False

    run = controller.play("cluster", "-vvv", cleanjoin_verify_tasks=controller.write("v.yml", [leaks.REMEMBER]))

    run.expect(**everyone("committed"))
    assert observe.voters(hosts[0]) == ["n1", "n2", "n3"]
    observe.kubectl(hosts[0], "wait", "--for=condition=Ready", "--timeout=120s", *(f"node/{it.name}" for it in hosts))
    credentials = leaks.remembered(hosts)
    assert len(credentials) == 4 + 2
    assert leaks.found_in(run.output, credentials) == []
    assert controller.play("cluster").expect(**everyone("unchanged")).output.count("changed=0") == len(NAMES)
