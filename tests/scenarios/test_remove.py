"""`remove`, on clusters that bare kubeadm built."""

import json
import re

import pytest

from tests.scenarios.rig import bare, observe, tripwire, workloads
from tests.scenarios.rig.writer import writing_to


def make_leader(first, host):
    everyone = ("--endpoints", ",".join(f"https://{url[8:-5]}:2379" for _, url, _ in observe.members(first).values()))
    observe.etcdctl(first, *everyone, "move-leader", observe.member_id(first, host.name))


def test_the_leader_leaves_each_time_from_three_to_one_and_a_budget_holds_a_host(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    controller.inventory("cp3", "cp2", "cp1")
    workloads.run_a_pod(first, third, budget={"minAvailable": 1})
    before = observe.cluster_state(first)

    run = controller.play("remove", cleanjoin_hosts="cp1").expect(cp1="refused")
    assert "controlPlaneEndpoint" in run.report["cp1"]["cause"]

    run = controller.play("remove", cleanjoin_hosts="cp3", cleanjoin_step_timeout=8)
    assert (run.outcomes, run.status) == ({"cp3": "reverted"}, 2), run.output[-6000:]
    assert "default/web (held by the disruption budget default/keep-one" in run.report["cp3"]["cause"]
    assert observe.cluster_state(first) == before
    assert "unschedulable" not in observe.nodes(first)["n3"]["spec"]

    observe.kubectl(first, "delete", "pdb", "keep-one")
    with writing_to(first):
        for name, host in (("cp3", third), ("cp2", second)):
            make_leader(first, host)
            controller.play("remove", cleanjoin_hosts=name).expect(**{name: "committed"})
            observe.require_gone(first, host)
            host.sh("test -s /var/lib/cleanjoin/*/aside/var/lib/etcd/member/snap/db")

    run = controller.play("remove", cleanjoin_hosts="all").expect(cp3="unchanged", cp2="unchanged", cp1="refused")
    assert "last working control plane" in run.report["cp1"]["cause"]
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1"]


@pytest.mark.exhaustive
def test_a_workers_pods_move_and_what_its_volumes_hold_is_not_touched(lab, controller):
    [first] = bare.cluster(lab, 1)
    [worker] = bare.blank_hosts(lab, 11)
    bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "w1")
    for kind, name in (("DaemonSet", "agent"), ("Deployment", "web")):
        spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [workloads.CONTAINER]}
        spec["tolerations"] = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]
        template = {"metadata": {"labels": {"app": name}}, "spec": spec}
        item = {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}}
        item["spec"] = {"selector": {"matchLabels": {"app": name}}, "template": template}
        observe.kubectl(first, "create", "-f-", input=json.dumps(item))
    running = "--field-selector=spec.nodeName=n11,status.phase=Running"
    observe.until("the Pods", lambda: len(observe.objects(first, "pods", running)) == 2)
    volume = "/var/lib/kubelet/plugins/lab.test/disk"
    worker.sh(f"mkdir -p {volume} /srv/disk; echo kept > /srv/disk/data; mount --bind /srv/disk {volume}")

    run = controller.play("remove", "--check", cleanjoin_hosts="w1").expect(w1="unchanged")
    assert re.search(r"The Pods to evict: default/web-[\w-]+$", run.report["w1"]["planned"])
    controller.play("remove", cleanjoin_hosts="w1").expect(w1="committed")

    observe.require_gone(first, worker)
    assert observe.objects(first, "pods", "--field-selector=spec.nodeName=n11") == []
    assert len(observe.objects(first, "pods", "--selector=app=web")) == 1
    assert worker.sh("cat /srv/disk/data; grep /var/lib/kubelet/ /proc/mounts", check=False).stdout == "kept\n"


@pytest.mark.exhaustive
def test_a_worker_holds_the_control_plane_that_it_names_and_leaves_though_a_pod_keeps_coming_back(lab, controller):
    first, second = bare.cluster(lab, 2)
    [worker] = bare.blank_hosts(lab, 11)
    bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "cp2", "w1")
    its_name = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [worker.name]}]}
    preference = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": its_name}]}
    spec = {"hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [workloads.CONTAINER]}
    spec |= {"tolerations": [{"operator": "Exists"}], "affinity": {"nodeAffinity": preference}}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
    item = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}}
    item["spec"] = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    observe.kubectl(first, "create", "-f-", input=json.dumps(item))

    def runs_on():
        pods = observe.objects(first, "pods", "--selector=app=web", "--field-selector=status.phase=Running")
        return [pod["spec"]["nodeName"] for pod in pods]

    def point_the_worker_at(address):
        worker.sh(f"sed -i 's|server: .*|server: https://{address}:6443|' /etc/kubernetes/kubelet.conf")

    observe.until("the Pod", lambda: runs_on() == [worker.name])
    point_the_worker_at(second.address)
    worker.sh("systemctl restart kubelet")

    run = controller.play("remove", "-lcp2", cleanjoin_hosts="cp2").expect(cp2="refused")
    assert f"/etc/kubernetes/kubelet.conf on w1 names {second.address}" in run.report["cp2"]["cause"]
    assert "unschedulable" not in observe.nodes(first)["n2"]["spec"]

    virtual = "10.77.0.100"
    second.sh(f"ip address add {virtual}/24 dev $(ip -o address show to {second.address} | cut -d' ' -f2)")
    point_the_worker_at(virtual)
    controller.play("remove", "--check", cleanjoin_hosts="cp2").expect(cp2="unchanged")
    point_the_worker_at(second.address)

    run = controller.play("remove", cleanjoin_hosts="cp2,w1", cleanjoin_step_timeout=30)

    run.expect(cp2="committed", w1="committed")
    assert re.findall(r"\(item=(cp2|w1)\)", run.output)[-2:] == ["w1", "cp2"]
    observe.require_gone(first, worker)
    observe.require_gone(first, second)
    observe.until("the Pod to run elsewhere", lambda: runs_on() == [first.name])


@pytest.mark.exhaustive
def test_hosts_that_are_out_of_reach_leave_only_if_they_are_dead(lab, controller):
    first, _, third = bare.cluster(lab, 3)
    workers = bare.blank_hosts(lab, 11, 12)
    for worker in workers:
        bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "cp2", "cp3", "w1", "w2")
    for host in (third, workers[0]):
        host.sh("nft 'table inet lab { chain ssh { type filter hook input priority 0; tcp dport 22 reject; }; }'")

    run = controller.play("remove", cleanjoin_hosts="cp3,w1").expect(cp3="refused", w1="refused")
    assert "answers" in run.report["cp3"]["cause"]
    assert "is alive" in run.report["w1"]["cause"]
    assert len(observe.nodes(first)) == 5

    for host in (third, workers[0]):
        host.off()
    run = controller.play("remove", "--check", cleanjoin_hosts="cp2").expect(cp2="refused")
    assert "would cost etcd its quorum" in run.report["cp2"]["cause"]

    with writing_to(first):
        run = controller.play("remove", cleanjoin_hosts="cp2,cp3,w1,w2")

    run.expect(cp2="committed", cp3="committed", w1="committed", w2="committed")
    for host in lab.hosts()[1:]:
        observe.require_gone(first, host)
    controller.play("audit").expect_faults()


@pytest.mark.exhaustive
@pytest.mark.parametrize("step", ["drain", "commit_departure", "remove", "delete_node", "restore"])
def test_a_removal_that_is_cancelled_is_finished_by_running_it_again(lab, controller, step):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    controller.variables.update(cleanjoin_hosts="cp2", cleanjoin_step_timeout=15)
    wire = tripwire.Tripwire()
    wire.after[step] = lambda _: controller.cancel()

    with writing_to(first):
        with wire.on(first, second):
            assert controller.play("remove", **wire.variables).report == {}
        controller.colleague().play("remove").expect(cp2="unchanged" if step == "restore" else "committed")

    observe.require_gone(first, second)


@pytest.mark.exhaustive
def test_recover_wipes_as_the_removal_was_asked_to_and_leaves_the_backups(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    controller.variables.update(cleanjoin_step_timeout=15)
    backup = controller.play("backup", cleanjoin_hosts="cp2").backup["path"]
    wire = tripwire.Tripwire()
    wire.after["commit_departure"] = lambda _: controller.cancel()
    with wire.on(first, second):
        controller.play("remove", cleanjoin_hosts="cp2", cleanjoin_wipe="true", **wire.variables)

    run = controller.colleague().play("recover").expect(cp1="unchanged", cp2="committed")

    observe.require_gone(first, second)
    assert second.sh("grep -rlE 'PRIVATE KEY|/registry/' /var/lib/cleanjoin").stdout.split() == [backup]
    assert backup in run.report["cp2"]["next_steps"][0]


@pytest.mark.exhaustive
def test_a_host_whose_removal_was_cancelled_can_be_the_survivor_and_clears_its_own_record(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    controller.variables.update(cleanjoin_step_timeout=15)
    wire = tripwire.Tripwire()
    wire.after["drain"] = lambda _: controller.cancel()
    with wire.on(first, second):
        controller.play("remove", cleanjoin_hosts="cp2", **wire.variables)
    first.off()

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp2").expect(cp2="committed")
    controller.play("recover", "-lcp2").expect(cp2="reverted")

    assert "unschedulable" not in observe.nodes(second)["n2"]["spec"]
    assert observe.etcdctl(second, "get", "--prefix", "/cleanjoin").stdout == ""


@pytest.mark.exhaustive
def test_a_second_voter_that_loses_power_as_it_leaves_keeps_its_data_until_it_is_back(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    controller.variables.update(cleanjoin_step_timeout=15)
    wire = tripwire.Tripwire()
    wire.after["stop_api_server"] = lambda _: second.off()

    with writing_to(first):
        with wire.on(first, second):
            controller.play("remove", cleanjoin_hosts="cp2", **wire.variables).expect(cp2="needs_operator")
        second.boot()
        observe.until("quorum", lambda: observe.is_ready(first))
        controller.play("audit").expect_faults(("interrupted_attempt", "cp2", "recover"))
        controller.play("recover").expect(cp1="unchanged", cp2="committed")

    observe.require_gone(first, second)
