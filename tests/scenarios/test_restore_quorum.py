"""`restore_quorum`, on clusters that bare kubeadm built."""

import pytest

from tests.lab import images
from tests.scenarios.rig import bare, observe, releases
from tests.scenarios.rig.backups import keys_on

FLAG = "grep -rls force-new-cluste[r] /etc /var/lib/kubelet /proc/[0-9]*/cmdline"


@pytest.mark.exhaustive
def test_the_survivor_of_three_keeps_every_key_and_the_two_that_join_it_survive_its_restart(lab, controller):
    first, *others = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    observe.etcdctl(first, "put", "/last", "write")
    for host in others:
        bare.reimage(lab, host)
    before = keys_on(first)

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")

    after = keys_on(first)
    assert [key for key, revision in before.items() if after.get(key, 0) < revision] == []
    assert observe.voters(first) == ["n1"]
    assert first.sh(FLAG, check=False).stdout == ""
    first.sh("test -s /var/lib/cleanjoin/*/etcd-data/member/snap/db")

    controller.play("replace", cleanjoin_hosts="cp2,cp3").expect(cp2="committed", cp3="committed")
    members = observe.members(others[0])
    first.reboot()
    observe.until("the survivor", lambda: observe.is_ready(first))

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n3"]
    assert observe.members(first) == observe.members(others[0]) == members
    assert observe.etcdctl(others[1], "get", "/last", "--print-value-only").stdout == "write\n"


@pytest.mark.exhaustive
def test_who_joins_a_survivor_that_had_a_power_cut_gets_the_same_data(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    # A follower's log says that a write is committed only once the next one comes.
    observe.etcdctl(first, f"--endpoints=https://{second.address}:2379", "move-leader", observe.member_id(first, "n2"))
    observe.etcdctl(first, "put", "/last", "write")
    bare.reimage(lab, second)
    first.reboot()
    observe.until("the survivor's etcd", lambda: first.sh("ss -Hltn sport = 2380").stdout)

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")
    controller.play("replace", cleanjoin_hosts="cp2").expect(cp2="committed")

    observe.require_same_data([first, second])


@pytest.mark.exhaustive
def test_an_etcd_that_does_not_start_afterwards_is_told_with_its_log(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    bare.reimage(lab, second)
    releases.let_crash(lab, first, images.tags()["etcd"])

    run = controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="needs_operator")

    assert run.report["cp1"]["cause"].startswith("etcd keeps crashing")
    assert releases.LAST_WORDS in run.report["cp1"]["cause"]


@pytest.mark.exhaustive
def test_it_is_refused_until_the_majority_is_gone_and_works_on_a_survivor_that_has_rebooted(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")

    def refusal():
        run = controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="refused")
        first.sh("test ! -e /var/lib/cleanjoin")
        return run.report["cp1"]["cause"]

    assert "etcd has quorum" in refusal()

    third.off()
    for host, other in ((first, second), (second, first)):
        rule = f"ip daddr {other.address} tcp dport 2380 drop"
        host.sh(f"nft 'table inet lab {{ chain out {{ type filter hook output priority 0; {rule}; }}; }}'")
    assert "answers at https://10.77.0.2:2379" in refusal()

    first.sh("nft delete table inet lab")
    second.sh("systemctl stop kubelet; pkill -9 -x etcd")
    assert "cp2 still has the data" in refusal()

    second.off()
    first.reboot()
    observe.until("the survivor's etcd", lambda: first.sh("ss -Hltn sport = 2380").stdout)
    run = controller.play("audit").expect_faults(
        ("no_quorum", "cluster", "restore_quorum"), ("dead_voter", "cp2", "audit"), ("dead_voter", "cp3", "audit")
    )
    assert run.audit["faults"][0]["command"].endswith("cleanjoin_confirm_survivor=cp1")
    run = controller.play("restore_quorum", "--check", cleanjoin_confirm_survivor="cp1").expect(cp1="unchanged")
    assert "(n2)" in run.report["cp1"]["planned"]
    first.sh("test ! -e /var/lib/cleanjoin")

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")
    controller.play("remove", cleanjoin_hosts="cp2,cp3").expect(cp2="committed", cp3="committed")

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1"]
