"""`upgrade`, judged by the hosts' programs and files. The reports are named in the tests that have them."""

import json

import pytest
import yaml

from tests.lab import given_etcd, images
from tests.scenarios.rig import bare, five_hosts, observe, releases, running, tripwire, workloads
from tests.scenarios.rig.controller import FAIL, WORKERS
from tests.scenarios.rig.releases import EARLIER, LAST_WORDS
from tests.scenarios.rig.writer import writing_to
from tests.scenarios.test_reconfigure import stored
from tests.support.programs import KUBERNETES_VERSION as NEW

API_SERVER, ETCD = images.tags()["kube-apiserver"], "registry.k8s.io/etcd"
UNKNOWN_FLAG = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--no-such-flag"}]
PATCH = "/etc/kubeadm-patches/kube-apiserver1+json.json"


@pytest.fixture
def kubernetes():
    return EARLIER


@pytest.fixture
def documents(lab, controller):
    found = releases.documents(lab)
    controller.variables |= {"cleanjoin_kubeadm_config": [*found.values()], "cleanjoin_kubernetes_version": f"v{NEW}"}
    controller.variables["cleanjoin_install_tasks"] = controller.write("install.yml", releases.INSTALL_TASKS)
    return found


def offer(lab, *hosts):
    for version in (EARLIER, NEW):
        releases.offer(lab, version, [it for it in hosts if it.number < 10], [it for it in hosts if it.number > 10])


def backups(host):
    return host.sh("ls /var/lib/cleanjoin/backups/*").stdout.split()


def require_to_serve_at(version, host, witness):
    node = observe.nodes(witness)[host.name]
    assert releases.versions_on(host) == {version}
    assert (node["status"]["nodeInfo"]["kubeletVersion"], node["spec"].get("unschedulable")) == (f"v{version}", None)
    if host.number < 10:
        assert json.loads(observe.kubectl(host, "get", "--raw=/version").stdout)["gitVersion"] == f"v{version}"
        assert observe.is_ready(host)


def reverted(controller, host, later, witness, outcomes, **variables):
    """Returns the cause."""
    files, processes = running.files(host), [*map(running.processes, later)]
    theirs = [*map(running.files, later)]
    run = controller.play("upgrade", **variables).expect(**outcomes)
    observe.until(
        "its kubelet's report", lambda: EARLIER in str(observe.nodes(witness)[host.name]["status"]["nodeInfo"])
    )
    require_to_serve_at(EARLIER, host, witness)
    assert running.files(host) == files
    assert [*map(running.files, later)] == theirs
    for its, other in zip(processes, later, strict=True):  # Their controllers may lose an election.
        assert running.restarted(other, its) <= {"kube-controller", "kube-scheduler"}
    assert observe.cluster_state(witness)["our keys"] == []
    return next(it["cause"] for it in run.report.values() if it["outcome"] == "reverted")


def test_a_control_plane_moves_to_the_next_release_after_a_backup(lab, first, controller, documents):
    controller.inventory("cp1")
    releases.offer(lab, NEW, [first])

    with writing_to(first):
        controller.play("upgrade").expect(cp1="committed")

    require_to_serve_at(NEW, first, first)
    assert f"kubernetesVersion: v{NEW}" in stored(first)
    assert len(backups(first)) == 1


@pytest.mark.exhaustive
def test_the_only_control_plane_comes_back_by_apt_without_a_repository_and_the_rerun_finishes(
    lab, first, controller, documents
):
    controller.inventory("cp1")
    offer(lab, first)
    del controller.variables["cleanjoin_install_tasks"]
    releases.in_a_repository(first, EARLIER, NEW)
    first.write("/etc/default/kubelet", own := "KUBELET_EXTRA_ARGS=--v=1\n")
    packages = "dpkg-query -W -f='${Version} ${db:Status-Want}\\n' kubeadm kubectl kubelet; dpkg --audit"
    plan = controller.play("upgrade", "--check").expect(cp1="unchanged").report["cp1"]
    assert plan["planned"].startswith("back up, since the first API server of 1.34")

    first.write(PATCH, json.dumps(UNKNOWN_FLAG))
    assert "unknown flag: --no-such-flag" in reverted(controller, first, [], first, {"cp1": "reverted"})
    first.run("rm", PATCH)
    releases.let_crash(lab, first, API_SERVER)
    assert LAST_WORDS in reverted(controller, first, [], first, {"cp1": "reverted"})
    assert first.sh(packages).stdout.splitlines() == [f"{EARLIER}-1.1 {it}" for it in ("hold", "install", "hold")]
    assert first.run("cat", "/usr/share/kubeadm/release").stdout.strip() == EARLIER

    [before_both, _] = backups(first)
    binding = ("clusterrolebinding", "kubeadm:node-autoapprove-certificate-rotation")
    observe.kubectl(first, "delete", *binding)  # cluster-api#13770: kubeadm's RBAC phase must bring what is missing.
    releases.offer(lab, NEW, [first])
    run = controller.play("upgrade").expect(cp1="committed")

    require_to_serve_at(NEW, first, first)
    assert first.sh(packages).stdout.splitlines() == [f"{NEW}-1.1 {it}" for it in ("hold", "install", "hold")]
    assert first.run("cat", "/etc/default/kubelet").stdout == own
    assert f"kubernetesVersion: v{NEW}" in stored(first)
    [oldest, newest] = backups(first)
    assert (oldest, newest in run.report["cp1"]["done"][0]) == (before_both, True)
    observe.kubectl(first, "get", *binding)
    observe.kubectl(first, "logs", "--namespace=kube-system", "etcd-n1", "--tail=1")
    controller.play("upgrade").expect(cp1="unchanged")
    controller.play("reconfigure").expect(cp1="unchanged")


@pytest.mark.exhaustive
def test_an_external_ca_needs_no_super_admin_conf(lab, first, controller, documents):
    controller.inventory("cp1")
    offer(lab, first)
    first.run("rm", "/etc/kubernetes/pki/ca.key")
    first.write("/tmp/own.yaml", yaml.safe_dump_all(bare.documents(EARLIER).values()))
    first.run("kubeadm", "init", "phase", "control-plane", "controller-manager", "--config=/tmp/own.yaml")
    first.run("rm", "/etc/kubernetes/super-admin.conf")
    documents["ClusterConfiguration"]["scheduler"] = {"extraArgs": [{"name": "v", "value": "3"}]}

    controller.play("reconfigure").expect(cp1="committed")
    controller.play("upgrade").expect(cp1="committed")

    require_to_serve_at(NEW, first, first)
    assert "--v=3" in running.flags(first, "kube-scheduler")
    assert "--cluster-signing-key-file= " in running.flags(first, "kube-controller")
    assert "super-admin" not in first.sh("ls /etc/kubernetes; cat /proc/mounts").stdout
    assert f"kubernetesVersion: v{NEW}" in stored(first)


@pytest.fixture
def hosts(lab, controller, documents):
    found = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    offer(lab, *found)
    return found


@pytest.fixture
def on_the_first(hosts):
    return hosts[0], hosts[1:], hosts[1], {"cp1": "reverted", "cp2": "skipped", "cp3": "skipped"}


@pytest.mark.exhaustive
def test_a_pod_that_does_not_start_leaves_its_host_as_before_and_the_later_ones_untouched(
    lab, controller, documents, hosts, on_the_first
):
    first = hosts[0]
    local = documents["ClusterConfiguration"]["etcd"]["local"]
    earlier, local["imageTag"] = local["imageTag"], "3.5.99-0"
    assert "lacks the image" in controller.play("upgrade").report["cp3"]["cause"]
    for host in hosts:
        releases.let_crash(lab, host, f"{ETCD}:3.5.99-0")
    assert f"etcd keeps crashing, last with status 1:\n{LAST_WORDS}" in reverted(controller, *on_the_first)
    local["imageTag"] = earlier

    first.write(PATCH, json.dumps(UNKNOWN_FLAG))
    assert "unknown flag: --no-such-flag" in reverted(controller, *on_the_first)
    first.run("rm", PATCH)

    releases.let_crash(lab, first, API_SERVER)
    assert LAST_WORDS in reverted(controller, *on_the_first)


@pytest.mark.exhaustive
def test_so_do_a_kubelet_a_check_and_the_last_api_server_and_the_rerun_finishes(lab, controller, hosts, on_the_first):
    first, second, third = hosts
    # kubernetes#127653
    state = "/var/lib/kubelet/cpu_manager_state"
    script = f'[ "$1" != --version ] || exec echo v{NEW}\necho new > {state}; echo "Error: cannot read {state}"; exit 1'
    first.write(f"/opt/releases/{NEW}/kubelet", f"#!/bin/sh\n{script}\n", 0o755)
    assert f"cannot read {state}" in reverted(controller, *on_the_first)
    assert "policyName" in first.run("cat", state).stdout
    releases.offer(lab, NEW, [], [first])

    verify = controller.write("verify.yml", [FAIL])
    assert reverted(controller, *on_the_first, cleanjoin_verify_tasks=verify) == FAIL["ansible.builtin.fail"]["msg"]

    releases.let_crash(lab, third, API_SERVER)
    outcomes = {"cp1": "committed", "cp2": "committed", "cp3": "reverted"}
    assert LAST_WORDS in reverted(controller, third, [], second, outcomes)
    assert f"kubernetesVersion: v{EARLIER}" in stored(first)
    [finding] = (it for it in controller.play("audit").audit["warnings"] if "half upgraded" in it["message"])
    assert "cleanjoin.k8s.upgrade" in finding["command"]

    releases.offer(lab, NEW, [third])
    controller.play("upgrade").expect(cp1="committed", cp2="unchanged", cp3="committed")
    for host in hosts:
        require_to_serve_at(NEW, host, first)
    assert f"kubernetesVersion: v{NEW}" in stored(first)


@pytest.mark.exhaustive
def test_it_goes_on_where_kubeadm_by_hand_has_stopped_and_takes_workers_together(lab, first, controller, documents):
    workers = bare.blank_hosts(lab, WORKERS["w1"], WORKERS["w2"])
    for worker in workers:
        bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "w1", "w2")
    offer(lab, first, *workers)
    releases.add_addons(lab, documents, first, *workers)
    first.run("install", f"/opt/releases/{NEW}/kubeadm", "/usr/bin")
    by_hand = ("--patches=/etc/kubeadm-patches", "--etcd-upgrade=false")
    first.run("kubeadm", "upgrade", "apply", "phase", "control-plane", f"v{NEW}", *by_hand)
    manifests = [it for it in running.files(first) if "/manifests/" in it]

    run = controller.play("upgrade", cleanjoin_batch_size=2).expect(cp1="committed", w1="committed", w2="committed")

    assert [it for it in running.files(first) if "/manifests/" in it] == manifests
    assert run.output.count("Cordon and drain the Node] *") == 2
    for host in (first, *workers):
        require_to_serve_at(NEW, host, first)
    assert f"kubernetesVersion: v{NEW}" in stored(first)
    wanted = first.run("kubeadm", "config", "images", "list", f"--kubernetes-version={NEW}").stdout.split()
    for addon in ("daemonset/kube-proxy", "deployment/coredns"):
        assert observe.kubectl(first, "get", addon, "-nkube-system", "-ojsonpath={..image}").stdout in wanted


@pytest.mark.exhaustive
def test_the_only_member_keeps_etcds_next_minor_release_though_it_is_down_when_recover_looks(
    lab, first, controller, documents
):
    """kubernetes#65580, after k3s#13485"""
    controller.inventory("cp1")
    offer(lab, first)
    local, wire = documents["ClusterConfiguration"]["etcd"]["local"], tripwire.Tripwire()
    last_of_3_5, newer = given_etcd.image("3.5"), given_etcd.image("3.6")
    for image in (last_of_3_5, newer):
        first.import_image(image.archive)
    local["imageTag"] = newer.name.partition(":")[2]
    assert "needs 3.5.32 or later" in controller.play("upgrade").expect(cp1="refused").report["cp1"]["cause"]
    local["imageTag"] = last_of_3_5.name.partition(":")[2]
    controller.play("reconfigure").expect(cp1="committed")

    local["imageTag"] = newer.name.partition(":")[2]
    wire.before["commit_update"] = lambda host: (releases.let_crash(lab, host, newer.name), host.off())[1]
    with wire.on(first):
        controller.play("upgrade", cleanjoin_step_timeout=45, **wire.variables).expect(cp1="needs_operator")
    first.boot()
    controller.play("recover", cleanjoin_in_use="revert")
    assert newer.name in first.run("cat", "/etc/kubernetes/manifests/etcd.yaml").stdout

    first.import_image(newer.archive)
    first.reboot()
    observe.until("the API server", lambda: observe.is_ready(first))
    controller.play("recover").expect(cp1="committed")


@pytest.mark.exhaustive
@pytest.mark.parametrize("kubernetes", ["1.31.4"])
def test_five_hosts_go_from_1_31_to_1_34_with_no_write_lost_and_no_budget_broken(lab, controller, documents):
    last_of_3_5, newer = given_etcd.image("3.5"), given_etcd.image("3.6")
    hosts, client = five_hosts.build(lab, controller, documents)
    first, control_planes, workers, names = hosts[0], hosts[:3], hosts[3:], five_hosts.NAMES
    cluster = documents["ClusterConfiguration"]
    for host in control_planes:
        for image in (last_of_3_5, newer):
            host.import_image(image.archive)
        releases.tag(host, newer.name, f"{ETCD}:3.6.5-0")  # as kubeadm 1.34.3 asks for it

    def upgrade(version):
        releases.offer(lab, version, control_planes, workers)
        run = controller.play("upgrade", cleanjoin_kubernetes_version=version)
        run.expect(**dict.fromkeys(names, "committed"))
        for host in hosts:
            require_to_serve_at(version, host, first)
            host.run("rm", "-r", "/opt/releases")
        return run

    with writing_to(client, interval=1, witness=first) as writes, workloads.counting_pods(client, workers) as counts:
        cluster["etcd"]["local"]["imageTag"] = last_of_3_5.name.partition(":")[2]
        upgrade("1.32.3")
        del cluster["etcd"]["local"]["imageTag"]  # From now on kubeadm chooses.
        controller.play("reconfigure").expect(cp1="committed", **dict.fromkeys(names[1:], "unchanged"))
        # kubeadm#2957: its choice is no newer, so etcd's manifest stays, and nothing waits for it to change.
        manifest = first.run("cat", "/etc/kubernetes/manifests/etcd.yaml").stdout
        assert "updated etcd" not in str(upgrade("1.33.4").report)
        assert first.run("cat", "/etc/kubernetes/manifests/etcd.yaml").stdout == manifest
        run = upgrade(NEW)

    assert min(counts) >= 2
    assert writes.longest_pause < 30
    statuses = json.loads(observe.etcdctl(first, "endpoint", "status", "--cluster", "-wjson").stdout)
    assert [it["Status"]["version"][:4] for it in statuses] == ["3.6."] * 3
    assert "no member can run an earlier one" in str(run.report["cp3"]["done"])
    assert observe.cluster_state(first)["our keys"] == []
    print(f"The longest pause was {writes.longest_pause:.1f} s, and {len(writes.failed)} writes were refused.")
