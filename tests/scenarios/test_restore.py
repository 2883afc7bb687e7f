"""`restore`, on clusters that bare kubeadm built."""

import json
import shutil
from pathlib import Path

import pytest

from tests.scenarios.rig import backups, bare, leaks, observe, workloads
from tests.scenarios.rig.backups import restoring, secret, store_secret

SIGNING_KEY = "/etc/kubernetes/pki/sa.key"


def revision(host):
    return json.loads(observe.etcdctl(host, "get", "any", "-wjson").stdout)["header"]["revision"]


def is_valid(host, token):
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenReview", "spec": {"token": token}}
    answer = observe.kubectl(host, "create", "-f-", "-ojson", "--validate=false", input=json.dumps(review))
    return json.loads(answer.stdout)["status"].get("authenticated", False)


def a_token(host):
    observe.until("the default account", lambda: "default" in observe.kubectl(host, "get", "sa").stdout)
    return observe.kubectl(host, "create", "token", "default").stdout.strip()


def a_worker(lab, first):
    [worker] = bare.blank_hosts(lab, 11)
    bare.join(first, worker, control_plane=False)
    return worker


def test_a_running_cluster_goes_back_in_time_with_the_keys_of_then(first, controller):
    controller.inventory("cp1")
    store_secret(first, "old", "kept")
    token, name = a_token(first), Path(controller.play("backup").backup["path"]).name
    store_secret(first, "new", "lost")
    first.sh(f"rm {SIGNING_KEY[:-3]}*; kubeadm init phase certs sa")
    newer_key, last_seen = first.run("cat", SIGNING_KEY).stdout, revision(first)

    run = controller.play("restore", **restoring(name)).expect(cp1="committed")

    assert (secret(first, "old"), secret(first, "new"), is_valid(first, token)) == ("kept", "", True)
    watch = observe.etcdctl(first, "watch", "--prefix", "/", f"--rev={last_seen}", check=False, timeout=30)
    assert "compacted" in watch.stdout + watch.stderr
    assert observe.voters(first) == ["n1"]
    aside = f"/var/lib/cleanjoin/{run.report['cp1']['attempt']}/aside"
    assert first.run("cat", f"{aside}{SIGNING_KEY}").stdout == newer_key
    first.sh(f"grep -q secrets/default/new {aside}/var/lib/etcd/before-*/snap/db")
    backups.require_nothing_left(first)


@pytest.mark.exhaustive
def test_the_archive_alone_brings_back_a_cluster_that_has_lost_every_control_plane(lab, controller):
    old = bare.cluster(lab, 3)
    worker = a_worker(lab, old[0])
    backups.encrypt_secrets(*old)
    store_secret(old[0], "kept", "swordfish")
    token, pod_is_the_same = a_token(old[0]), workloads.run_a_pod(old[0], worker)
    controller.inventory("cp1", "cp2", "cp3", "w1")
    passphrase = backups.to_the_controller(controller)
    copy = controller.play("backup", cleanjoin_hosts="cp2", **passphrase).backup["copy"]
    for host in old:
        host.off()
        host.disk.delete()
    first, *others = hosts = lab.up(1, 4, 5)  # with no patches, and the first at the endpoint's address
    controller.inventory("cp1", "cp4", "cp5", "w1")
    controller.variables = {**passphrase, **restoring(copy), "cleanjoin_kubeconfig_dest": "admin.conf"}
    before = observe.untouched(hosts)

    run = controller.play("restore", "--check").expect(**dict.fromkeys(("cp1", "cp4", "cp5", "w1"), "unchanged"))
    assert "as one of the etcd members n1, n4, n5" in run.report["cp4"]["planned"]
    assert observe.untouched(hosts) == before
    with leaks.command_lines() as command_lines:
        run = controller.play("restore", "-vvv").expect(**dict.fromkeys(("cp1", "cp4", "cp5", "w1"), "committed"))

    assert leaks.found_in("\n".join([run.output, *command_lines]), ["{{ battery }}"]) == []
    assert [(secret(host, "kept"), is_valid(host, token)) for host in hosts] == [("swordfish", True)] * 3
    assert pod_is_the_same()
    heartbeat = observe.heartbeats(first)["n11"]
    observe.until("the worker's heartbeat", lambda: observe.heartbeats(first)["n11"] > heartbeat)
    assert observe.voters(first) == ["n1", "n4", "n5"]
    told = " ".join(run.report["cp1"]["next_steps"])
    assert all(it in told for it in ("lacks the Nodes n4, n5", "brings back the Nodes n2, n3", "members n4, n5."))
    assert "members at https://10.77.0.2:2380, https://10.77.0.3:2380 are dropped" in told
    assert (controller.folder / "admin.conf").read_text() == first.run("cat", "/etc/kubernetes/admin.conf").stdout
    for host in hosts:
        backups.require_nothing_left(host)
        host.sh("grep -q kubelet-client-current /etc/kubernetes/kubelet.conf")
    assert "lab.test/patched" in others[0].run("cat", "/etc/kubernetes/manifests/etcd.yaml").stdout

    observe.kubectl(first, "delete", "node", "n2", "n3")
    others[0].reboot()
    observe.until("the rebooted host", lambda: observe.is_ready(others[0]))
    controller.play("audit").expect_faults()
    assert pod_is_the_same()


@pytest.mark.exhaustive
def test_a_restore_whose_api_server_cannot_start_ends_with_the_earlier_cluster_and_all_its_keys(lab, controller):
    hosts = first, *_ = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    first.sh(f"cp {SIGNING_KEY} /tmp/good; echo 'no key' > {SIGNING_KEY}")
    name = Path(controller.play("backup").backup["path"]).name
    first.sh(f"cat /tmp/good > {SIGNING_KEY}")
    store_secret(first, "since", "kept")
    members, keys, files = observe.members(first), backups.keys_on(first), [*map(backups.files_of, hosts)]

    run = controller.play("restore", **restoring(name)).expect(cp1="reverted", cp2="reverted", cp3="reverted")

    assert "kube-apiserver keeps crashing" in run.report["cp1"]["cause"]
    assert "service-account" in run.report["cp1"]["cause"]
    assert [secret(host, "since") for host in hosts] == ["kept"] * 3
    assert (observe.members(first), [*map(backups.files_of, hosts)]) == (members, files)
    after = backups.keys_on(first)
    assert [key for key, its_revision in keys.items() if after.get(key, 0) < its_revision] == []
    for host in hosts:
        backups.require_nothing_left(host)


@pytest.mark.exhaustive
def test_a_plain_snapshot_brings_back_a_cluster_without_quorum_and_ends_a_pod_that_it_lacks(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    worker = a_worker(lab, first)
    controller.inventory("cp1", "cp2", "cp3", "w1")
    a_token(first)
    observe.etcdctl(first, "snapshot", "save", "/tmp/etcd.db")
    shutil.copy(first.outside("/tmp/etcd.db"), controller.folder / "my snapshot.db")
    controller.variables |= restoring("my snapshot.db")
    workloads.run_a_pod(first, worker)
    second.sh("systemctl stop kubelet; pkill -9 -x etcd; rm -r /var/lib/etcd")
    controller.inventory("cp2")
    assert "answers, and would go on" in controller.play("restore").expect(cp2="refused").report["cp2"]["cause"]
    second.block_ports(2379, outgoing=True, verdict="reject")  # So that no member can name the others.
    assert "would make a second one" in controller.play("restore").expect(cp2="refused").report["cp2"]["cause"]
    second.unblock_ports()
    controller.inventory("cp1", "cp2", "cp3", "w1")
    third.off()

    run = controller.play("restore").expect(cp1="refused", cp2="refused", cp3="refused", w1="unchanged")
    assert "leave it out: -e 'cleanjoin_hosts=all,!cp3'" in run.report["cp1"]["cause"]
    run = controller.play("restore", cleanjoin_hosts="cp1").expect(cp1="refused")
    assert "cp2: It would go on with the earlier cluster" in run.report["cp1"]["cause"]
    controller.play("restore", cleanjoin_hosts="all,!cp3").expect(cp1="committed", cp2="committed", w1="committed")

    assert observe.voters(second) == ["n1", "n2"]
    observe.until("the Pod to end", lambda: "RUNNING" not in worker.sh("ctr -n k8s.io tasks list").stdout)


@pytest.mark.exhaustive
def test_what_could_not_come_back_is_refused_before_anything_stops(lab, controller, tmp_path):
    [stranger] = bare.blank_hosts(lab, 1)
    bare.init(stranger)
    controller.inventory("cp1")
    variables = backups.to_the_controller(controller)
    foreign = controller.play("backup", **variables).backup["copy"]
    observe.until(
        "the CA's ConfigMap", lambda: "root-ca" in observe.kubectl(stranger, "get", "cm", "-nkube-system").stdout
    )
    observe.etcdctl(stranger, "snapshot", "save", "/tmp/etcd.db")
    shutil.copy(stranger.outside("/tmp/etcd.db"), tmp_path / "foreign.db")

    [first], [blank] = bare.cluster(lab, 1), bare.blank_hosts(lab, 2)
    backups.encrypt_secrets(first)
    store_secret(first, "kept", "swordfish")
    copy = Path(controller.play("backup", **variables).backup["copy"])
    observe.etcdctl(first, "snapshot", "save", "/tmp/etcd.db")
    shutil.copy(first.outside("/tmp/etcd.db"), tmp_path / "own.db")
    shutil.copy(first.outside("/var/lib/etcd/member/snap/db"), tmp_path / "db")
    (tmp_path / "cut.age").write_bytes(copy.read_bytes()[:-70000])
    first.sh(f"sed -i \"s|secret: .*|secret: $(head -c32 /dev/urandom | base64)|\" '{backups.ENCRYPTION}'")
    controller.variables |= variables

    def processes():
        return first.sh("pgrep -x 'etcd|kubelet|kube-apiserver'; ls /var/lib/cleanjoin /var/lib/etcd").stdout

    def refusal(backup, **more):
        run = controller.play("restore", **restoring(str(backup)), **more)
        return run.expect(**dict.fromkeys(run.report, "refused")).summary()[1]

    before = processes(), backups.files_of(first), observe.untouched([blank])
    assert "set cleanjoin_confirm_restore" in controller.play("restore", cleanjoin_backup=str(copy)).output
    assert "No control plane has kept a backup of that name" in refusal("missing.tar")
    assert "damaged or cut short" in refusal("cut.age")
    assert "passphrase is not the archive's" in refusal(copy, cleanjoin_backup_passphrase="another")
    assert "a member's own file" in refusal("db")
    assert "another cluster: its CA" in refusal(foreign)
    assert "another cluster: its CA" in refusal("foreign.db")
    assert "lacks the aescbc key first" in refusal("own.db")
    controller.inventory("cp2")
    assert "none of the cluster's keys" in refusal("own.db")
    assert "would make a second one" in refusal(copy)
    assert (processes(), backups.files_of(first), observe.untouched([blank])) == before


@pytest.mark.exhaustive
def test_the_only_control_plane_has_lost_its_data_and_its_kubelet_is_stopped(first, controller):
    controller.inventory("cp1")
    store_secret(first, "old", "kept")
    name = Path(controller.play("backup").backup["path"]).name
    first.sh("systemctl stop kubelet; pkill -9 -x etcd; rm -r /var/lib/etcd")

    controller.play("restore", **restoring(name)).expect(cp1="committed")

    assert secret(first, "old") == "kept"
    assert first.sh("find /var/lib/cleanjoin -name 'before-*'").stdout == ""  # as an empty cluster's data would be
    backups.require_nothing_left(first)
