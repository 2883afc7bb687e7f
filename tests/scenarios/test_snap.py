"""The k8s snap, on its stand-in. test_variants.py has its plain story."""

import json

import pytest

from tests.scenarios.rig import bare, leaks, observe, snap, systemd_etcd, workloads
from tests.scenarios.rig.writer import writing_to
from tests.support import manual

pytestmark = pytest.mark.exhaustive

REJECT = [{"ansible.builtin.fail": {"msg": "The rack is on fire."}}]


@pytest.fixture
def controller(controller):
    controller.variables = {"cleanjoin_distribution": "k8s-snap", "cleanjoin_step_timeout": 25}
    return controller


def stores(host):
    return observe.voters(host), sorted(observe.nodes(host)), snap.members(host)


def test_a_member_that_only_the_snap_remembers_is_named_and_removed_before_a_rejoin(lab, controller):
    gone, second, _ = snap.cluster(lab, 1, 2, 3)
    controller.inventory("cp1", "cp2", "cp3")
    observe.until(
        "etcd to let it go",
        lambda: observe.etcdctl(second, "member", "remove", observe.member_id(second, "n1"), check=False).stdout,
    )
    gone.off()
    observe.kubectl(second, "delete", "node", "n1")
    bare.reimage(lab, gone)
    [successor] = snap.blank_hosts(lab, 1)
    assert 'name "n1" already exists' in snap.join(second, successor, check=False).stderr
    assert stores(second) == (["n2", "n3"], ["n2", "n3"], ["n1", "n2", "n3"])

    run = controller.play("join").expect(cp1="refused", cp2="unchanged", cp3="unchanged")
    assert "The snap's own member n1" in run.report["cp1"]["cause"]
    controller.play("audit").expect_faults(("stale_snap_member", "cp1", "cleanup"))

    controller.play("cleanup", cleanjoin_hosts="cp1").expect(cp1="reverted")
    assert stores(second) == (["n2", "n3"],) * 3
    controller.play("join").expect(cp1="committed", cp2="unchanged", cp3="unchanged")
    assert stores(second) == (["n1", "n2", "n3"],) * 3

    controller.play("remove", cleanjoin_hosts="cp1").expect(cp1="committed")
    assert stores(second) == (["n2", "n3"],) * 3
    successor.sh("ls /var/lib/cleanjoin/*/aside/var/snap/k8s/common/var/lib/etcd/data/member/wal/*.wal")
    controller.play("audit").expect_faults()
    controller.play("join").expect(cp1="committed", cp2="unchanged", cp3="unchanged")


def test_joins_that_the_snap_takes_for_good_are_reverted_in_all_three_stores(lab, controller):
    [first] = snap.cluster(lab, 1)
    joiners = snap.blank_hosts(lab, 2, 11)
    controller.inventory("cp1", "cp2", "w1")
    before = snap.cluster_state(first), [*map(observe.host_state, joiners)]

    controller.environment.update(leaks.SHOW_ARGUMENTS)
    with writing_to(first):
        run = controller.play("join", "-vvv", cleanjoin_verify_tasks=controller.write("verify.yml", REJECT))

    run.expect(cp1="unchanged", cp2="reverted", w1="reverted")
    assert {"removed the etcd member", "had the snap remove its own member"} <= {*run.report["cp2"]["undone"]}
    assert "deleted the Node and what it left" in run.report["w1"]["undone"]
    assert (snap.cluster_state(first), [*map(observe.host_state, joiners)]) == before
    saved = joiners[0].sh("cat /var/lib/cleanjoin/*/logs/k8s.log").stdout
    assert "k8s join-cluster" in saved
    assert leaks.found_in(run.output + saved, ["eyJzZWNyZXQi"]) == []  # how its tokens begin


@pytest.mark.parametrize(
    ("release", "base"), [("1.35", "/data/k8s-containerd"), ("1.36", "/data"), (snap.REAL, "/data")]
)
def test_hosts_whose_containerd_is_elsewhere_are_reverted_joined_and_removed(lab, controller, release, base):
    [first] = snap.cluster(lab, 1, release=release)
    joiners = snap.blank_hosts(lab, 2, 11, release=release)
    container = {**workloads.CONTAINER, "command": ["httpd", "-f", "-p", "2112"]}
    spec = {"hostNetwork": True, "containers": [container]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec}
    for host in joiners:
        host.write("/data/pods/web.json", json.dumps(pod))
    given = {
        "containerd-base-dir": "/data",
        "disable-system-tuning": True,
        "extra-node-kubelet-args": {"--pod-manifest-path": "/data/pods"},
    }
    controller.variables["cleanjoin_snap_config"] = {"control_plane": given, "worker": given}
    controller.variables["cleanjoin_step_timeout"] = 90
    controller.inventory("cp1", "cp2", "w1")
    before = snap.cluster_state(first), [*map(observe.host_state, joiners)]
    awaited = ({"path": f"{base}/run/containerd/containerd.sock"}, {"port": 2112})
    verify = [*({"ansible.builtin.wait_for": {**it, "timeout": 60}} for it in awaited), *REJECT]

    run = controller.play("join", cleanjoin_verify_tasks=controller.write("verify.yml", verify))
    run.expect(cp1="unchanged", cp2="reverted", w1="reverted")
    assert all("on fire" in run.report[name]["cause"] for name in ("cp2", "w1"))
    assert (snap.cluster_state(first), [*map(observe.host_state, joiners)]) == before

    controller.play("join").expect(cp1="unchanged", cp2="committed", w1="committed")
    assert stores(first) == (["n1", "n2"], ["n1", "n11", "n2"], ["n1", "n2"])

    controller.play("remove", cleanjoin_hosts="cp2,w1").expect(cp2="committed", w1="committed")
    assert stores(first) == (["n1"],) * 3
    for host in joiners:
        host.sh(f'test ! -e {base}/run/containerd; test -z "$(ss -Hltn sport = :2112)"')
        assert "not part of a Kubernetes cluster" in snap.k8s(host, "local-node-status", check=False).stderr


@pytest.mark.parametrize(("quirk", "is_left_to_us"), [({"revert_after": 15}, False), ({"crash": True}, True)])
def test_the_snaps_own_revert_is_not_raced_and_not_relied_on(lab, controller, quirk, is_left_to_us):
    [first] = snap.cluster(lab, 1)
    [joiner] = snap.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    snap.damage(joiner, "kube-apiserver")
    snap.on_failure(joiner, **quirk)
    before = snap.cluster_state(first), observe.host_state(joiner)

    with writing_to(first):
        run = controller.play("join", "-lcp2").expect(cp2="reverted")

    for deed in ("removed the etcd member", "had the snap remove its own member"):
        assert (deed in run.report["cp2"]["undone"]) == is_left_to_us
    assert (snap.cluster_state(first), observe.host_state(joiner)) == before


def test_a_failed_bootstrap_is_reverted_and_the_settings_reach_the_snap(lab, controller):
    [host] = snap.blank_hosts(lab, 1)
    controller.inventory("cp1")
    before = observe.host_state(host)

    snap.damage(host, "etcd")
    assert "failed to wait" in controller.play("bootstrap").expect(cp1="reverted").report["cp1"]["cause"]
    assert observe.host_state(host) == before
    snap.mend(host, "etcd")

    controller.play("bootstrap", cleanjoin_verify_tasks=controller.write("verify.yml", REJECT)).expect(cp1="reverted")
    assert observe.host_state(host) == before

    controller.play("bootstrap", "-e", f"@{controller.write('snap.yml', manual.example('# snap.yml'))}").expect(
        cp1="committed"
    )
    assert observe.nodes(host)["n1"]["status"]["capacity"]["pods"] == "77"


def test_a_kept_join_whose_host_has_rebooted_is_reverted_by_recover(lab, controller):
    first, _ = snap.cluster(lab, 1, 3)
    [joiner] = snap.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2", "cp3")
    before = snap.cluster_state(first), observe.host_state(joiner)
    verify = controller.write("verify.yml", REJECT)
    controller.play("join", "-lcp2", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep").expect(cp2="kept")
    joiner.reboot()

    controller.play("recover", "-lcp2").expect(cp2="reverted")

    assert (snap.cluster_state(first), observe.host_state(joiner)) == before


def test_another_datastore_is_said_and_skipped(lab, controller, tmp_path):
    first, joiner = snap.blank_hosts(lab, 1, 2)
    [etcd] = lab.up(21)
    pki, endpoint = systemd_etcd.install(tmp_path, etcd), f"https://{etcd.address}:2379"
    files = {"ca-crt": pki.ca_cert, "client-crt": pki.client_cert, "client-key": pki.client_key}
    config = {"type": "external", "servers": [endpoint], **{name: it.read_text() for name, it in files.items()}}
    first.write("/tmp/config.yaml", json.dumps({f"datastore-{name}": it for name, it in config.items()}))
    snap.k8s(first, "bootstrap", "--file=/tmp/config.yaml")
    first.write(observe.SETTINGS, f"ETCD={endpoint} PAIR=../apiserver-etcd-client PATH=$PATH:{snap.SNAP}/bin\n")
    observe.until("the cluster to settle", lambda: snap.has_settled(first))
    controller.inventory("cp1", "cp2")
    before = snap.cluster_state(first), observe.host_state(joiner)

    run = controller.play("join", "-lcp2", cleanjoin_verify_tasks=controller.write("verify.yml", REJECT))

    assert "datastore is external" in run.expect(cp2="reverted").report["cp2"]["warnings"][0]
    assert (snap.cluster_state(first), observe.host_state(joiner)) == before
    controller.play("join", "-lcp2").expect(cp2="committed")
    assert "The datastore is external" in controller.play("audit").expect_faults().output


def test_k3s_rke2_and_a_snap_that_was_not_asked_for_are_refused_by_name(lab, controller):
    bare.cluster(lab, 1)
    k3s, rke2 = bare.blank_hosts(lab, 11, 12)
    hosts = [k3s, rke2, *snap.blank_hosts(lab, 13)]
    k3s.run("mkdir", "-p", "/var/lib/rancher/k3s/agent")
    rke2.write("/usr/local/bin/rke2", "", 0o755)
    controller.inventory("cp1", "w1", "w2", "w3")
    before = [*map(observe.host_state, hosts)]

    for playbook in ("join", "cleanup"):
        run = controller.play(playbook, cleanjoin_distribution="", cleanjoin_hosts="kube_node")
        run.expect(w1="refused", w2="refused", w3="refused")
        for name, words in (("w1", "It has k3s"), ("w2", "It has RKE2"), ("w3", "It has the k8s snap")):
            assert words in run.report[name]["cause"]

    run = controller.play("backup", "-lkube_node", cleanjoin_control_plane_group="kube_node", cleanjoin_distribution="")
    assert "velero backup create" in run.expect(w1="refused", w2="refused", w3="refused").report["w3"]["cause"]
    assert "It has k3s" in run.report["w1"]["cause"]

    assert "lacks the snap" in controller.play("join", "-lw3").expect(w3="refused").report["w3"]["cause"]
    assert [*map(observe.host_state, hosts)] == before
