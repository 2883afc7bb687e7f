"""`teardown`, on clusters that bare kubeadm built."""

import pytest

from tests.scenarios.rig import bare, observe, tripwire, workloads
from tests.scenarios.test_external_etcd import first as on_external_etcd  # noqa: F401
from tests.support.matrix import FAILS, KILLED, POWER_CUT, TEARDOWN_CELLS

CONFIRMED = {"cleanjoin_confirm_teardown": "10.77.0.1:6443"}


def require_blank(host):
    assert host.sh("find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f 2>&-", check=False).stdout == ""
    assert host.sh("ctr -n k8s.io containers list -q; ss -Hltn '( sport 6443 or sport 2379 )'").stdout == ""
    assert host.sh("grep -rl cleanjoin /etc; grep /var/lib/kubelet/ /proc/mounts", check=False).stdout == ""


def at_work(host):
    """Its settings, its containers and its kubelet. The logs and etcd's data change by themselves."""
    script = "find /etc -type f -exec sha256sum {} +; ctr -n k8s.io tasks list; systemctl show kubelet -p MainPID"
    return set(host.sh(script).stdout.splitlines())


def secrets_on(host):
    return host.sh("grep -rlE 'PRIVATE KEY|/registry/' /var/lib/cleanjoin", check=False).stdout.split()


def test_it_needs_the_clusters_name_and_keeps_the_keys_and_the_data(controller, first):
    controller.inventory("cp1")

    run = controller.play("teardown", cleanjoin_confirm_teardown="kubernetes").expect(cp1="refused")
    assert "10.77.0.1:6443" in run.report["cp1"]["cause"]
    assert observe.is_ready(first)

    controller.play("teardown", **CONFIRMED).expect(cp1="committed")
    require_blank(first)
    first.sh("cd /var/lib/cleanjoin/*/aside && test -s var/lib/etcd/member/snap/db -a -s etc/kubernetes/pki/ca.key")


@pytest.mark.exhaustive
def test_a_cluster_is_wiped_but_for_its_backup_and_its_volumes(lab, controller):
    first, second = bare.cluster(lab, 2)
    worker, blank = bare.blank_hosts(lab, 11, 12)
    bare.join(first, worker, control_plane=False)
    controller.inventory("cp1", "cp2", "w1", "w2")
    workloads.run_a_pod(first, worker, budget={"minAvailable": 1})
    volume = "/var/lib/kubelet/plugins/lab.test/disk"
    worker.sh(f"mkdir -p {volume} /srv/disk; echo kept > /srv/disk/data; mount --bind /srv/disk {volume}")
    backup = controller.play("backup", cleanjoin_hosts="cp1").backup["path"]
    copy = "/var/lib/cleanjoin/20200101T000000Z-00000000/etcd-data"  # as restore_quorum leaves one
    second.sh(f"mkdir -p {copy}; cp -a /var/lib/etcd/member {copy}")
    before, unchanged = observe.untouched([blank]), dict.fromkeys(("cp1", "cp2", "w1", "w2"), "unchanged")

    run = controller.play("teardown", "--check", cleanjoin_wipe=True).expect(**unchanged)
    assert "cleanjoin_confirm_teardown=10.77.0.1:6443" in run.report["w1"]["planned"]
    run = controller.play("teardown", "--limit=cp1,cp2", **CONFIRMED).expect(cp1="refused", cp2="refused")
    assert "leaves out w1," in run.report["cp1"]["cause"]

    run = controller.play("teardown", cleanjoin_wipe=True, **CONFIRMED)

    run.expect(cp1="committed", cp2="committed", w1="committed", w2="unchanged")
    for host in (first, second, worker):
        require_blank(host)
    assert [*map(secrets_on, (first, second, worker))] == [[backup], [], []]
    assert backup in run.report["cp1"]["next_steps"][0]
    assert worker.sh("cat /srv/disk/data").stdout == "kept\n"
    assert observe.untouched([blank]) == before

    before = observe.untouched([first, worker])
    controller.play("teardown", cleanjoin_wipe=True, **CONFIRMED).expect(**unchanged)
    assert observe.untouched([first, worker]) == before


@pytest.mark.exhaustive
def test_without_quorum_it_takes_each_host_when_it_is_there_and_a_new_cluster_is_built(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    second.off()

    controller.play("teardown", **CONFIRMED).expect(cp1="committed", cp2="residue")
    require_blank(first)

    second.boot()
    controller.play("teardown", **CONFIRMED).expect(cp1="unchanged", cp2="committed")
    require_blank(second)

    controller.play("cluster").expect(cp1="committed", cp2="committed")
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2"]


@pytest.mark.exhaustive
def test_an_external_etcd_keeps_its_data_and_is_named(lab, controller, on_external_etcd):  # noqa: F811
    controller.inventory("cp1")

    run = controller.play("teardown", cleanjoin_wipe=True, **CONFIRMED).expect(cp1="committed")

    require_blank(on_external_etcd)
    assert "the external etcd at 10.77.0.21" in run.report["cp1"]["left"][0]
    assert observe.etcdctl(on_external_etcd, "get", "--keys-only", "/registry/namespaces/kube-system").stdout


@pytest.mark.exhaustive
@pytest.mark.parametrize(("step", "fault", "ending"), TEARDOWN_CELLS)
def test_cell(lab, controller, step, fault, ending):
    hosts = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    controller.variables.update(cleanjoin_step_timeout=10)
    before = observe.cluster_state(hosts[0]), [*map(at_work, hosts)]
    wire = tripwire.Tripwire()
    moment, action = {
        FAILS: (wire.before, lambda _: tripwire.FAIL),
        KILLED: (wire.before, lambda _: controller.cancel()),
        POWER_CUT: (wire.after, lambda host: host.off()),
    }[fault]
    moment[step] = action

    with wire.on(*hosts):
        run = controller.play("teardown", cleanjoin_wipe=True, **CONFIRMED, **wire.variables)
    assert run.status
    if fault != FAILS:
        for host in hosts:
            host.boot()
        run = controller.colleague().play("recover")
        assert run.status == 0, run.output[-6000:]

    assert {ending} <= set(run.outcomes.values()) <= {ending, "unchanged", "refused"}, run.output[-6000:]
    if ending == "reverted":
        assert (observe.cluster_state(hosts[0]), [*map(at_work, hosts)]) == before
        controller.play("audit").expect_faults()
    for host in hosts if ending == "committed" else ():
        require_blank(host)
        assert secrets_on(host) == []
