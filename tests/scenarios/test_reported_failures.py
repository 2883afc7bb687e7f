"""Failures that operators of kubeadm and its peers have reported, each with its right outcome."""

import json
from pathlib import Path

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.controller import FAIL
from tests.scenarios.rig.writer import writing_to

ETCDCTL = (
    "etcdctl --cacert /etc/kubernetes/pki/etcd/ca.crt"
    " --cert /etc/kubernetes/pki/etcd/server.crt --key /etc/kubernetes/pki/etcd/server.key"
)
TAKE_THE_LEAD = {
    "ansible.builtin.shell": f"{ETCDCTL} member list | grep ', n2,' | cut -d, -f1 | tee /tmp/id"
    f" | xargs {ETCDCTL} --endpoints https://10.77.0.1:2379 move-leader"
}


@pytest.fixture
def pair(lab, controller):
    """One voter, and a blank host to join it."""
    hosts = *bare.cluster(lab, 1), *bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    return hosts


@pytest.mark.exhaustive
def test_lost_replies_change_nothing_and_a_new_leader_is_removed_while_it_runs(controller, pair):
    """Also: an operator's own token and kubeadm-certs survive, and the retry gets a new ID and none of the old data."""
    first, joiner = pair
    dropper = Path(__file__).with_name("rig").joinpath("drop_replies.py").read_text()
    first.write("/opt/python3.9/lib/python3.9/site-packages/sitecustomize.py", dropper)
    first.run("kubeadm", "token", "create")
    bare.upload_certificates(first)
    before = observe.cluster_state(first), observe.host_state(joiner)

    with writing_to(first):
        verify = controller.write("verify.yml", [TAKE_THE_LEAD, FAIL])
        run = controller.play("join", cleanjoin_verify_tasks=verify).expect(cp1="unchanged", cp2="reverted")

        assert run.report["cp2"]["cause"] == "A later check failed."
        dropped = set(first.run("cat", "/tmp/dropped").stdout.split())
        assert dropped == {"/member/add", "/member/promote", "/member/remove", "/kv/txn"}
        assert (observe.cluster_state(first), observe.host_state(joiner)) == before
        assert joiner.sh("ls /var/lib/cleanjoin/*/aside/var/lib/etcd/member/wal/*.wal").stdout

        controller.play("join").expect(cp1="unchanged", cp2="committed")

    assert observe.voters(first) == ["n1", "n2"]
    assert joiner.run("cat", "/tmp/id").stdout.strip() not in observe.members(first)
    now = observe.cluster_state(first)
    assert {key: now[key] for key in now if "Secret" in key} == {k: v for k, v in before[0].items() if "Secret" in k}
    assert now["our keys"] == []


@pytest.mark.exhaustive
def test_a_default_route_that_the_members_cannot_reach_costs_nothing(controller, pair):
    first, joiner = pair
    joiner.add_interface("10.99.0.2/24", default_route=True)
    before = observe.cluster_state(first)

    with writing_to(first) as writes:
        controller.inventory("cp1", "cp2", cp2={"cleanjoin_address": "10.99.0.2"})
        run = controller.play("join").expect(cp1="unchanged", cp2="refused")

    assert "cp1 (no answer) cannot reach 10.99.0.2 on any port" in run.report["cp2"]["cause"]
    assert writes.failed == []
    assert observe.cluster_state(first) == before

    controller.inventory("cp1", "cp2")
    controller.play("join").expect(cp1="unchanged", cp2="committed")

    assert ("n2", "https://10.77.0.2:2380", "voter") in observe.members(first).values()
    assert {"type": "InternalIP", "address": "10.77.0.2"} in observe.nodes(first)["n2"]["status"]["addresses"]


@pytest.mark.exhaustive
def test_a_second_voter_whose_etcd_has_stopped_is_started_again_and_removed(controller, pair):
    first, joiner = pair
    before = observe.cluster_state(first), observe.host_state(joiner)
    kill_etcd = {"ansible.builtin.shell": "systemctl stop kubelet; pkill -9 -x etcd"}

    with writing_to(first):
        run = controller.play("join", cleanjoin_verify_tasks=controller.write("verify.yml", [kill_etcd, FAIL]))

    run.expect(cp1="unchanged", cp2="reverted")
    assert run.report["cp2"]["cause"] == "A later check failed."
    assert "started the host's etcd again, for quorum" in run.report["cp2"]["done"]
    assert observe.members(first) == before[0]["members"]
    assert sorted(observe.nodes(first)) == ["n1"]
    assert observe.host_state(joiner) == before[1]


@pytest.mark.exhaustive
def test_a_broken_kubelet_leaves_no_nameless_learner_to_block_the_next_host(lab, controller):
    first = bare.cluster(lab, 3)[0]
    broken, _ = bare.blank_hosts(lab, 4, 5)
    broken.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--no-such-flag\n")
    controller.inventory("cp1", "cp2", "cp3", "cp4", "cp5")
    before = observe.members(first)

    with writing_to(first):
        run = controller.play("join", cleanjoin_hosts="cp4").expect(cp4="reverted")

        assert "The kubelet keeps crashing" in run.report["cp4"]["cause"]
        assert "unknown flag: --no-such-flag" in run.report["cp4"]["cause"]
        assert "removed the etcd member" in run.report["cp4"]["undone"]
        assert observe.members(first) == before

        controller.play("join", cleanjoin_hosts=["cp5"]).expect(cp5="committed")

    assert observe.voters(first) == ["n1", "n2", "n3", "n5"]


@pytest.mark.exhaustive
def test_the_member_that_kubeadm_reset_leaves_is_named_and_removed_from_a_survivor(lab, controller):
    first, _, third = bare.cluster(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    before = observe.members(first)
    [old_id] = (member_id for member_id, (name, *_) in before.items() if name == "n3")
    third.sh("rm /etc/kubernetes/admin.conf; kubeadm reset --force")

    run = controller.play("join", "--limit", "cp3").expect(cp3="refused")

    assert old_id in run.report["cp3"]["cause"]
    assert observe.members(first) == before

    assert controller.module("cp1", "etcd_member", state="absent", id=old_id).status == 0
    assert controller.module("cp1", "k8s_node_cleanup", name="n3", force=True).status == 0
    controller.play("join", "--limit", "cp3").expect(cp3="committed")

    assert observe.voters(first) == ["n1", "n2", "n3"]
    assert old_id not in observe.members(first)


@pytest.mark.exhaustive
def test_expired_credentials_do_not_matter(controller, pair):
    first, _ = pair
    bare.upload_certificates(first)
    observe.kubectl(first, "delete", "secret", "kubeadm-certs", "--namespace=kube-system")
    first.run("kubeadm", "token", "create", "--ttl=1s")

    def secrets():
        return [secret["metadata"]["name"] for secret in observe.objects(first, "secrets")]

    observe.until("the token to expire", lambda: len(secrets()) == 1)
    before = secrets()

    controller.play("join").expect(cp1="unchanged", cp2="committed")

    assert observe.voters(first) == ["n1", "n2"]
    assert secrets() == before


@pytest.mark.exhaustive
def test_a_stranger_that_takes_the_peer_url_after_the_survey_is_not_adopted(controller, pair):
    first, joiner = pair
    # The survey has passed by the time that the attempt touches systemd.
    joiner.run("mv", "/usr/bin/systemctl", "/usr/bin/systemctl.real")
    hold = '[ "$1" != daemon-reload ] || { touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.1; done; }'
    joiner.write("/usr/bin/systemctl", f'#!/bin/bash\n{hold}\nexec -a systemctl /usr/bin/systemctl.real "$@"\n', 0o755)

    with controller.in_background("join") as finished:
        observe.until(
            "the attempt to begin", lambda: not joiner.run("test", "-e", "/tmp/waiting", check=False).returncode
        )
        added = observe.etcdctl(
            first, "member", "add", "x", "--learner", "--peer-urls=https://10.77.0.2:2380", "-wjson"
        )
        joiner.run("touch", "/tmp/go")

    stranger = f"{json.loads(added.stdout)['member']['ID']:x}"
    run = finished.result().expect(cp1="unchanged", cp2="reverted")
    assert f"etcd member {stranger} has the peer URL" in run.report["cp2"]["cause"]
    assert stranger in observe.members(first)
    assert observe.cluster_state(first)["our keys"] == []
