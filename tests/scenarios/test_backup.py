"""`backup`, on clusters that bare kubeadm built. Its archives are judged with age, tar and etcd's tools."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.scenarios.rig import backups, bare, leaks, observe, tripwire
from tests.scenarios.rig.backups import FOLDER, PASSPHRASE, archives_on
from tests.support import manual
from tests.support.age import age

OUTBOX = "ls -A /var/lib/cleanjoin-outbox"


def opened_by_hand(copy):
    """With the manual's commands."""
    decrypt, *rest = manual.example("age --decrypt").replace("ARCHIVE", copy.name.removesuffix(".tar.age")).splitlines()
    assert age(*shlex.split(decrypt)[1:], passphrase=PASSPHRASE, cwd=copy.parent) == 0
    subprocess.run(["sh", "-ec", "\n".join(rest)], cwd=copy.parent, check=True, capture_output=True)
    return copy.parent / "opened"


def test_the_archive_has_all_for_a_rebuild_and_leaves_its_host_only_encrypted(first, controller):
    controller.inventory("cp1")
    backups.encrypt_secrets(first)
    backups.store_secret(first, "kept", "swordfish")
    variables, before = backups.to_the_controller(controller), backups.files_of(first)

    run = controller.play("backup", "--check", **variables).expect(cp1="unchanged")
    assert "encrypted, to" in run.report["cp1"]["planned"]
    assert (backups.files_of(first), first.sh("ls -d /var/lib/cleanjoin*", check=False).stdout) == (before, "")

    with leaks.command_lines() as command_lines:
        run = controller.play("backup", "-vvv", **variables).expect(cp1="committed")

    assert leaks.found_in("\n".join([run.output, *command_lines]), ["{{ battery }}"]) == []
    [copy], [name] = (controller.folder / "my backups").iterdir(), archives_on(first)
    assert (run.backup["host"], run.backup["path"], run.backup["copy"]) == ("cp1", f"{FOLDER}/{name}", str(copy))
    assert first.run("stat", "--format=%U %a", FOLDER, run.backup["path"]).stdout == "root 700\nroot 600\n"
    assert (copy.stat().st_mode & 0o777, first.sh(OUTBOX).stdout) == (0o600, "")
    assert b"PRIVATE KEY" not in copy.read_bytes()

    opened = opened_by_hand(copy)
    keys = (f"/etc/kubernetes/pki/{it}.key" for it in ("ca", "etcd/ca", "front-proxy-ca", "sa"))
    for path in (*keys, backups.ENCRYPTION, "/etc/kubernetes/manifests/etcd.yaml", "/var/lib/kubelet/config.yaml"):
        assert Path(f"{opened}/files{path}").read_text() == first.run("cat", path).stdout
    assert b"k8s:enc:aescbc:v1:first:" in (opened / "etcd.db").read_bytes()
    first.sh(f"tar -xf {run.backup['path']} -C /tmp etcd.db; etcdutl snapshot restore /tmp/etcd.db --data-dir /tmp/x")
    status = json.loads(first.sh("etcdutl snapshot status /tmp/etcd.db -wjson").stdout)
    assert status["revision"] == run.backup["revision"]
    described = json.loads((opened / "backup.json").read_text())
    assert described["nodes"] == {"n1": observe.nodes(first)["n1"]["metadata"]["uid"]}
    assert described["versions"]["etcd"].endswith(controller.lab.etcd_tag)


@pytest.mark.exhaustive
def test_only_the_oldest_backups_of_this_cluster_go_and_only_for_a_good_one(first, controller):
    controller.inventory("cp1")
    prefix = Path(controller.play("backup").expect(cp1="committed").backup["path"]).name[:17]
    others = ["cluster-00000000-20200101T000000Z.tar", f"{prefix}before-the-upgrade.tar"]
    future = [f"{prefix}2099010{day}T000000Z.tar" for day in range(1, 6)]  # as if the clock had been wrong
    first.sh(f"cd {FOLDER}; touch {' '.join([*others, *future])}")
    before = archives_on(first)

    first.sh("mv /etc/kubernetes/pki/etcd/healthcheck-client.key /tmp")
    controller.play("backup").expect(cp1="refused")
    assert archives_on(first) == before
    first.sh("mv /tmp/healthcheck-client.key /etc/kubernetes/pki/etcd")

    new = Path(controller.play("backup").expect(cp1="committed").backup["path"]).name
    assert set(archives_on(first)) == {*others, *future[1:], new}


@pytest.mark.exhaustive
def test_a_control_plane_that_cannot_leaves_it_to_the_next(lab, controller):
    hosts = first, second, third = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3", "w1")  # The worker does not even exist.
    variables, wire = backups.to_the_controller(controller), tripwire.Tripwire()
    first.sh("mkdir /var/lib/cleanjoin; mount -t tmpfs -o size=1m tmpfs /var/lib/cleanjoin")
    wire.after["back_up"] = lambda _: wire.after.update(back_up=lambda host: host.off())

    with wire.on(*hosts):
        run = controller.play("backup", **variables, **wire.variables)

    run.expect(cp1="skipped", cp2="skipped", cp3="committed").summary()
    assert "so that room is left for etcd" in run.report["cp1"]["cause"]
    assert "cp2 cannot be reached" in run.report["cp2"]["cause"]
    assert archives_on(first) == []
    assert [it.name for it in (controller.folder / "my backups").iterdir()] == [f"{archives_on(third)[0]}.age"]

    first.off()
    run = controller.play("backup", cleanjoin_hosts="cp3", cleanjoin_step_timeout=5).expect(cp3="refused")
    assert (run.backup, len(archives_on(third))) == (None, 1)
    second.boot()
    second.sh(f"cd /tmp; tar -xf {FOLDER}/*.tar; sha256sum --check SHA256SUMS")


@pytest.mark.exhaustive
def test_a_copy_for_which_the_controller_has_no_room_leaves_the_archive_and_a_next_step(first, controller):
    controller.inventory("cp1")
    variables, dest = backups.to_the_controller(controller), controller.folder / "my backups"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", dest], check=True)
    try:
        entry = controller.play("backup", **variables).expect(cp1="residue").report["cp1"]
        assert [*dest.iterdir()] == []
    finally:
        subprocess.run(["umount", dest], check=True)

    assert entry["left"] == [f"{FOLDER}/{it}" for it in archives_on(first)]
    assert "No space left on device" in entry["cause"]
    assert entry["next_steps"] == ["Mend the cause, and run this again."]


@pytest.mark.exhaustive
def test_what_a_cancelled_job_or_a_power_cut_leaves_is_no_backup_and_does_not_pile_up(first, controller):
    controller.inventory("cp1")
    variables = backups.to_the_controller(controller)
    for number in range(100):
        observe.etcdctl(first, "put", f"/ballast/{number}", input="x" * 1_000_000)

    for _ in range(3):
        wire = tripwire.Tripwire()
        wire.after["back_up"] = lambda _: controller.cancel() or tripwire.DROP
        with wire.on(first):
            assert controller.play("backup", **variables, **wire.variables).report == {}
    assert len(first.sh(OUTBOX).stdout.split()) == 2
    whole = archives_on(first)

    with controller.in_background("backup", **variables) as job:
        first.sh(f"until [ -s {FOLDER}/.backup.draft ]; do sleep 0.01; done; pkill -STOP -u root -x python3.9; sync")
        first.off()
        job.result().expect(cp1="refused")
    first.boot()
    assert archives_on(first) == [".backup.draft", *whole]
    observe.until("the API server", lambda: observe.is_ready(first))

    run = controller.play("backup", **variables).expect(cp1="committed")
    assert archives_on(first) == [*whole, Path(run.backup["path"]).name]
    assert [*map(str, (controller.folder / "my backups").iterdir())] == [run.backup["copy"]]
