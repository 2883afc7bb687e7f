"""An etcd that systemd runs: the example that grows it, and a kubeadm cluster on it."""

import re
import shutil

import pytest
import yaml

from tests.scenarios.rig import backups, bare, expiry, observe, systemd_etcd, tripwire
from tests.scenarios.rig.controller import FAIL
from tests.support.programs import CHECKOUT


@pytest.mark.exhaustive
def test_the_example_grows_etcd_to_three_and_reverts_a_failure_at_each_step(lab, controller, tmp_path):
    seed, *joiners = hosts = lab.up(21, 22, 23)
    systemd_etcd.install(tmp_path, *hosts)
    shutil.copy(CHECKOUT / "docs/examples/grow_etcd.yml", tmp_path)
    inventory = lab.write_inventory(tmp_path / "hosts.ini", {host.name: host.number for host in hosts}, {})
    inventory.write_text(inventory.read_text().replace("kube_control_plane", "etcd"))
    assert observe.etcdctl(seed, "put", "kept", "yes").stdout == "OK\n"
    assert seed.sh(
        f"etcdctl --cacert={systemd_etcd.PKI}/ca.crt --endpoints=https://127.0.0.1:2379 get kept", check=False
    ).returncode

    def grow(host, **variables):
        return controller.play("grow_etcd.yml", f"--limit={host.name}", **variables)

    def state(host):
        unit = host.sh("systemctl show etcd -p UnitFileState,DropInPaths,MainPID").stdout
        files = host.sh(f"find /etc -type f -exec sha256sum {{}} +; ls {systemd_etcd.DATA}/member", check=False).stdout
        return observe.members(seed), unit, files

    def is_reverted(host, task, **variables):
        before, run = state(host), grow(host, **variables)
        assert f'"msg": "{task}: ' in run.errors()[-1], run.output
        assert state(host) == before
        return run.status != 0

    def with_the_reply_lost(step, host, task):
        wire = tripwire.Tripwire()
        wire.after[step] = lambda _: tripwire.DROP
        with wire.on(seed, host):
            return is_reverted(host, task, **wire.variables)

    for joiner in joiners:
        assert with_the_reply_lost("add", joiner, "Add a learner")

        joiner.run("mount", "-t", "tmpfs", "-o", "ro", "tmpfs", systemd_etcd.DROP_INS)
        assert is_reverted(joiner, "Tell etcd of its cluster")
        joiner.run("umount", systemd_etcd.DROP_INS)

        joiner.run("systemctl", "mask", "etcd")
        assert is_reverted(joiner, "Start etcd")
        joiner.run("systemctl", "unmask", "etcd")

        joiner.block_ports(2380, outgoing=True)
        assert is_reverted(joiner, "Promote the learner", patience=8)
        joiner.unblock_ports()

        assert with_the_reply_lost("promote", joiner, "Promote the learner")
        joiner.sh(f"ls {systemd_etcd.DATA}/member.removed-*/wal/*.wal")

        assert grow(joiner).status == 0
        assert observe.etcdctl(joiner, "get", "kept", "--consistency=s").stdout == "kept\nyes\n"

    assert observe.voters(seed) == ["n21", "n22", "n23"]
    assert re.findall(r"changed=(\d+)", controller.play("grow_etcd.yml").output) == ["0", "0"]


@pytest.fixture
def first(lab, controller, tmp_path):
    """A control plane that bare kubeadm has founded on the etcd of host 21."""
    first, etcd = bare.blank_hosts(lab, 1, 21)
    pki, folder = systemd_etcd.install(tmp_path, etcd), "/etc/ssl/etcd"
    files = {"caFile": pki.ca_cert, "certFile": pki.client_cert, "keyFile": pki.client_key}
    for file in files.values():
        first.write(f"{folder}/{file.name}", file.read_text())
    endpoint, documents = f"https://{etcd.address}:2379", bare.documents()
    external = {"endpoints": [endpoint], **{name: f"{folder}/{file.name}" for name, file in files.items()}}
    documents["ClusterConfiguration"]["etcd"] = {"external": external}
    for kind in ("InitConfiguration", "JoinConfiguration"):  # The lab's etcd is a few patch releases behind.
        documents[kind]["nodeRegistration"]["ignorePreflightErrors"].append("ExternalEtcdVersion")
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    first.write("/tmp/kubeadm.yaml", yaml.safe_dump_all(documents.values()))
    first.run("kubeadm", "init", "--config=/tmp/kubeadm.yaml")
    first.write(observe.SETTINGS, f"PKI={folder} ETCD={endpoint}\n")
    observe.until("the founder to settle", lambda: observe.has_settled(first))
    return first


@pytest.mark.exhaustive
def test_a_control_plane_is_reverted_joins_and_leaves_and_etcd_is_not_touched(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    cluster_before, host_before = observe.cluster_state(first), observe.host_state(joiner)
    failing = controller.write("verify.yml", [{"ansible.builtin.fail": {}}])

    run = controller.play("join", cleanjoin_verify_tasks=failing, cleanjoin_on_failure="keep")
    run.expect(cp1="unchanged", cp2="kept")
    midway = observe.cluster_state(first)
    assert midway.keys() >= {"Node /n2", "Secret kube-system/cleanjoin-attempts"}
    assert (midway["members"], midway["our keys"]) == (cluster_before["members"], [])

    controller.play("recover").expect(cp1="unchanged", cp2="reverted")
    assert observe.cluster_state(first) == cluster_before
    assert observe.host_state(joiner) == host_before
    assert joiner.sh("grep -rl 'PRIVATE KEY' /var/lib/cleanjoin", check=False).stdout == ""

    controller.play("join").expect(cp1="unchanged", cp2="committed")
    assert observe.is_ready(joiner)
    assert "The datastore is external" in controller.play("audit").expect_faults().output
    [member_id] = cluster_before["members"]
    assert member_id in controller.module("cp2", "etcd_member_info", wait_timeout=9).output

    joiner.write("/etc/kubernetes/pki/etcd/peer.key", "of a member that systemd runs here")
    controller.play("remove", cleanjoin_hosts="cp2").expect(cp2="committed")
    assert joiner.sh("find /etc/kubernetes -type f").stdout == "/etc/kubernetes/pki/etcd/peer.key\n"
    assert observe.cluster_state(first) == cluster_before


@pytest.mark.exhaustive
def test_a_backup_has_the_keys_and_says_that_the_data_is_left_out(controller, first):
    controller.inventory("cp1")

    run = controller.play("backup").expect(cp1="committed")

    assert "leaves out the data of the external etcd" in run.output
    listed = first.run("tar", "-tf", run.backup["path"]).stdout.split()
    assert {"files/etc/kubernetes/pki/sa.key", "files/etc/ssl/etcd/ca.crt"} <= set(listed)
    assert ("etcd.db" in listed, len(run.backup["left_out"])) == (False, 1)


@pytest.mark.exhaustive
def test_a_restore_brings_back_the_keys_and_a_lost_host_but_not_onto_an_empty_etcd(lab, controller, first):
    controller.inventory("cp1")
    etcd, settings = lab.host(21), first.run("cat", observe.SETTINGS).stdout
    backups.encrypt_secrets(first)
    backups.store_secret(first, "kept", "swordfish")
    variables = backups.to_the_controller(controller)
    variables |= backups.restoring(controller.play("backup", **variables).backup["copy"])
    files = backups.files_of(first)

    verify = controller.write("verify.yml", [FAIL])
    controller.play("restore", **variables, cleanjoin_verify_tasks=verify).expect(cp1="reverted")
    assert "external etcd" in controller.play("restore", **variables).expect(cp1="committed").output
    assert (backups.files_of(first), backups.secret(first, "kept")) == (files, "swordfish")

    member = f"{systemd_etcd.DATA}/member"
    etcd.sh(f"systemctl stop etcd; mv {member} /root/member; systemctl start etcd")
    first.run("pkill", "-KILL", "kube-apiserver")
    observe.until(
        "an empty cluster",
        lambda: observe.etcdctl(etcd, "get", "/registry/namespaces/kube-system", "--keys-only").stdout,
    )
    assert "holds another" in controller.play("restore", **variables).expect(cp1="refused").report["cp1"]["cause"]

    blank = bare.reimage(lab, first)
    before = observe.host_state(blank)
    etcd.sh(f"systemctl stop etcd; rm -r {member}; systemctl start etcd")
    assert "holds no cluster" in controller.play("restore", **variables).expect(cp1="refused").report["cp1"]["cause"]
    assert observe.host_state(blank) == before

    etcd.sh(f"systemctl stop etcd; rm -r {member}; mv /root/member {member}; systemctl start etcd")
    controller.play("restore", **variables).expect(cp1="committed")
    blank.write(observe.SETTINGS, settings)
    assert backups.secret(blank, "kept") == "swordfish"
    assert blank.sh("ls /etc/kubernetes/manifests/etcd* /var/lib/etcd/*", check=False).stdout == ""


@pytest.mark.exhaustive
def test_a_renewal_and_a_maintenance_say_that_etcd_is_left_out(controller, first):
    controller.inventory("cp1")
    earlier, tasks = expiry.leaves(first), controller.write("tasks.yml", [{"ping": {}}])

    run = controller.play("renew_certificates").expect(cp1="committed")
    assert "etcd is external" in str(run.report["cp1"]["warnings"])
    assert [file for file, it in expiry.leaves(first).items() if it == earlier[file]] == [expiry.KUBELETS]

    run = controller.play("maintain", cleanjoin_maintenance_tasks=tasks).expect(cp1="committed")
    assert "etcd is external" in str(run.report["cp1"]["warnings"])
    assert [it for it in observe.cluster_state(first) if "cleanjoin" in it] == []
