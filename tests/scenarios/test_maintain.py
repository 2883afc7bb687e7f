"""`maintain`, on hosts that really reboot."""

import pytest

from tests.scenarios.rig import bare, firmware, five_hosts, observe, workloads
from tests.scenarios.rig.controller import FAIL
from tests.scenarios.rig.writer import writing_to


def cordoned(host):
    return sorted(name for name, node in observe.nodes(host).items() if node["spec"].get("unschedulable"))


@pytest.mark.exhaustive
def test_five_hosts_reboot_with_no_write_lost_and_no_budget_broken(lab, controller):
    hosts, client = five_hosts.build(lab, controller, bare.documents())
    first, workers, names = hosts[0], hosts[3:], five_hosts.NAMES
    observe.kubectl(first, "cordon", "n2")
    boots = {name: it["status"]["nodeInfo"]["bootID"] for name, it in observe.nodes(first).items()}

    with (
        writing_to(client, witness=first) as writes,
        workloads.counting_pods(client, workers) as counts,
        firmware.booting(*hosts) as booted,
    ):
        run = controller.play("maintain").expect(**dict.fromkeys(names, "committed"))

    assert booted == [it.name for it in hosts]
    assert len(counts) > 20
    assert min(counts) >= 2
    assert writes.longest_pause < 30
    assert cordoned(first) == ["n2"]
    assert "stays cordoned" in run.report["cp2"]["summary"]
    assert "default/web" in run.report["w1"]["done"][0]
    assert all(it["status"]["nodeInfo"]["bootID"] != boots[name] for name, it in observe.nodes(first).items())
    assert "leadership transfer finished" in first.sh("cat /var/log/pods/*_etcd-*/etcd/*.log").stdout
    assert observe.cluster_state(first)["our keys"] == []


@pytest.mark.exhaustive
def test_the_only_control_plane_reboots_and_stays_cordoned_after_failed_tasks(lab, first, controller):
    controller.inventory("cp1")
    first.install_network_plugin()
    plan = controller.play("maintain", "--check").expect(cp1="unchanged").report["cp1"]
    assert "reboot it" in plan["planned"]
    assert "the API pauses" in plan["warnings"][0]

    with firmware.booting(first) as booted:
        controller.play("maintain").expect(cp1="committed")
    assert (booted, cordoned(first), observe.is_ready(first)) == (["n1"], [], True)

    tasks = controller.write("tasks.yml", [{"command": "touch /root/maintained"}, FAIL])
    run = controller.play("maintain", cleanjoin_maintenance_tasks=tasks).expect(cp1="needs_operator")
    assert run.report["cp1"]["cause"] == FAIL["ansible.builtin.fail"]["msg"]
    assert cordoned(first) == ["n1"]
    controller.play("recover").expect(cp1="reverted")
    assert (cordoned(first), observe.cluster_state(first)["our keys"]) == ([], [])
    first.run("test", "-e", "/root/maintained")


@pytest.mark.exhaustive
def test_a_host_that_does_not_come_back_stays_cordoned_stops_the_rest_and_can_be_removed(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    boot = third.run("cat", "/proc/sys/kernel/random/boot_id").stdout

    run = controller.play("maintain", "-lcp2,cp3", cleanjoin_tasks_timeout=30, cleanjoin_step_timeout=30)
    run.expect(cp2="needs_operator", cp3="skipped")
    assert "cp2 has not come back within 15 s" in run.report["cp2"]["cause"]
    assert "still at: Reboot" in run.output
    assert cordoned(first) == ["n2"]

    second.off()
    cause = controller.play("maintain", "-lcp3").expect(cp3="refused").report["cp3"]["cause"]
    assert "no voter to spare" in cause
    assert (cordoned(first), third.run("cat", "/proc/sys/kernel/random/boot_id").stdout) == (["n2"], boot)

    controller.play("remove", cleanjoin_hosts="cp2").expect(cp2="committed")
    observe.require_gone(first, second)


def test_a_budget_that_allows_no_eviction_keeps_the_host_from_its_reboot(lab, first, controller):
    controller.inventory("cp1")
    still_runs = workloads.run_a_pod(first, first, budget={"minAvailable": 1})

    run = controller.play("maintain", cleanjoin_step_timeout=5).expect(cp1="reverted")

    assert "disruption budget default/keep-one" in run.report["cp1"]["cause"]
    assert still_runs()
    assert (cordoned(first), observe.cluster_state(first)["our keys"]) == ([], [])


@pytest.mark.exhaustive
def test_no_task_starts_once_the_time_for_all_of_them_is_up(first, controller):
    controller.inventory("cp1")
    slow = {"command": "sleep 5", "ignore_errors": True}
    tasks = controller.write("tasks.yml", [slow, slow, {"command": "touch /root/late"}])

    run = controller.play("maintain", cleanjoin_maintenance_tasks=tasks, cleanjoin_tasks_timeout=8)

    assert "cleanjoin_tasks_timeout" in run.expect(cp1="needs_operator").report["cp1"]["cause"]
    assert first.sh("ls /root/late", check=False).stdout == ""
