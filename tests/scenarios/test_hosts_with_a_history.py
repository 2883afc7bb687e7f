"""Hosts that are not as kubeadm would have left them: their own disks, hand edits and stray files."""

import json

import pytest

from tests.scenarios.rig import bare, observe
from tests.support import newer_kubeadm

MANIFESTS = "/etc/kubernetes/manifests"
SECCOMP = {"spec": {"securityContext": {"seccompProfile": {"type": "Localhost", "localhostProfile": "strict.json"}}}}


def give_a_disk(host, folder):
    host.sh(f"mkdir -p {folder}; mount -t tmpfs disk {folder}; mkdir -m 700 {folder}/lost+found")


def on_the_disk(host, folder):
    return host.sh(f"mountpoint -q {folder}; ls -A {folder}").stdout.split()


@pytest.mark.exhaustive
def test_a_host_with_a_disk_for_etcd_and_a_newer_kubeadm_joins_and_leaves_with_the_copies_of_its_manifests(
    lab, controller, first
):
    [host] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    give_a_disk(host, "/var/lib/etcd")
    real = host.sh("command -v kubeadm").stdout.strip()
    host.write("/usr/local/sbin/kubeadm", newer_kubeadm.around(real), 0o755)
    host.write("/etc/kubeadm-patches/kube-apiserver1+merge.json", json.dumps(SECCOMP))
    before = observe.cluster_state(first), observe.host_state(host)

    run = controller.play("join", "-lcp2", cleanjoin_step_timeout=3600).expect(cp2="reverted")

    assert run.report["cp2"]["cause"].startswith("The kubelet cannot start kube-apiserver: Create")
    assert "/var/lib/kubelet/seccomp/strict.json" in run.report["cp2"]["cause"]
    assert (observe.cluster_state(first), observe.host_state(host)) == before
    assert on_the_disk(host, "/var/lib/etcd") == ["lost+found"]

    host.sh("rm /etc/kubeadm-patches/kube-apiserver1+merge.json")
    controller.play("join", "-lcp2").expect(cp2="committed")
    assert observe.voters(first) == ["n1", "n2"]
    assert "control-plane-join/etcd" not in host.sh("cat /var/lib/cleanjoin/*/logs/kubeadm.log").stdout

    host.sh(f"cd {MANIFESTS}; cp etcd.yaml etcd.yaml.bak; cp kube-apiserver.yaml 'kube-apiserver [old]'")
    for playbook in ("audit", "preflight"):
        assert f"{MANIFESTS}/etcd.yaml.bak" in " ".join(controller.play(playbook).output.split())
    controller.play("remove", cleanjoin_hosts="cp2").expect(cp2="committed")
    observe.require_gone(first, host)
    assert on_the_disk(host, "/var/lib/etcd") == ["lost+found"]

    lab.write_inventory(controller.folder / "hosts.ini", {"cp1": 1}, {"cp2": 2})
    left_over = "/var/lib/kubelet/pki/kubelet-client-current.pem"
    host.write(left_over, first.run("cat", left_over).stdout, 0o600)
    controller.play("join", "-lcp2").expect(cp2="committed")
    assert host.sh(f"ls -A {MANIFESTS}; ctr -n k8s.io containers list -q").stdout == ""


@pytest.mark.exhaustive
def test_a_patch_that_moves_etcds_data_to_a_disk_is_followed(lab, controller, first):
    [host] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    give_a_disk(host, "/mnt/fast")
    patch = {"spec": {"volumes": [{"name": "etcd-data", "hostPath": {"path": "/mnt/fast"}}]}}
    host.write("/etc/kubeadm-patches/etcd1.json", json.dumps(patch))
    tasks = controller.write("verify.yml", [{"command": "test ! -e /mnt/fast/member"}])
    before = observe.host_state(host)

    controller.play("join", "-lcp2", cleanjoin_verify_tasks=tasks).expect(cp2="reverted")

    assert observe.voters(first) == ["n1"]
    assert on_the_disk(host, "/mnt/fast") == ["lost+found"]
    assert observe.host_state(host) == before


@pytest.mark.exhaustive
def test_quorum_is_restored_from_the_data_that_etcd_runs_on_and_not_from_a_stale_folder(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    first.sh(f"""
        systemctl stop kubelet; pkill -x etcd; while pgrep -x etcd; do sleep 0.2; done
        cp -a /var/lib/etcd /var/lib/etcd-restored; cp {MANIFESTS}/etcd.yaml /root
        sed -i 's|path: /var/lib/etcd$|&-restored|' {MANIFESTS}/etcd.yaml
        systemctl start kubelet
    """)
    observe.until("a write", lambda: observe.etcdctl(first, "put", "/since", "the move", check=False).returncode == 0)
    second.off()
    checksums = "find /var/lib/etcd -type f -exec sha256sum {} +"
    stale = first.sh(checksums).stdout

    first.sh(f"systemctl stop kubelet; cp /root/etcd.yaml {MANIFESTS}/etcd.yaml.bak")
    run = controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="refused")
    assert "etcd.yaml.bak, which has etcd's data in /var/lib/etcd and not" in run.report["cp1"]["cause"]
    first.sh(f"rm {MANIFESTS}/etcd.yaml.bak; systemctl start kubelet")

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")

    assert observe.voters(first) == ["n1"]
    assert observe.etcdctl(first, "get", "/since", "--print-value-only").stdout == "the move\n"
    assert first.sh(checksums).stdout == stale
