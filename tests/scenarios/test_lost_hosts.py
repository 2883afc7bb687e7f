"""A host that the controller loses, or that is not the machine that the inventory says."""

import pytest

from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.controller import FAIL
from tests.scenarios.rig.writer import writing_to

pytestmark = pytest.mark.exhaustive

CUT = "pkill -9 -f '^sshd.*[d]eploy'"
_FILTER = "nft 'table inet lab {{ chain ssh {{ type filter hook {} priority 0; tcp {}; }}; }}'"
REFUSE = f"{_FILTER.format('input', 'dport 22 reject with tcp reset')}; {CUT}"
SILENCE = _FILTER.format("output", "sport 22 drop")


def reconnect(host):
    host.sh("nft delete table inet lab", check=False)


def test_a_check_that_is_cut_off_never_counts_as_passed(lab, controller):
    [first] = bare.cluster(lab, 1)
    workers = bare.blank_hosts(lab, 11, 12, 13, 14)
    losses = {"w1": REFUSE, "w2": CUT, "w3": SILENCE, "w4": "true"}
    connections = {"w1": {"ansible_connection": "ssh"}, "w2": {"ansible_pipelining": False}}
    controller.inventory(
        "cp1", *losses, **{name: {"loss": losses[name], **connections.get(name, {})} for name in losses}
    )
    verify = [
        {
            "ansible.builtin.stat": {"path": str(controller.folder / "hosts.ini")},
            "delegate_to": "localhost",
            "register": "it",
        },
        {"ansible.builtin.assert": {"that": "it.stat.exists"}},
        {"name": "Check", "ansible.builtin.shell": "{{ loss }}; sleep 3", "failed_when": False},
    ]
    # Gathering opens the shared connections, so they have none of our options.
    play = {"hosts": "all", "become": True, "gather_subset": ["!all"], "roles": ["cleanjoin.k8s.join"]}
    before = [*map(observe.host_state, workers[:3])]

    run = controller.play(
        controller.write("site.yml", [play]), cleanjoin_verify_tasks=controller.write("verify.yml", verify)
    )

    run.expect(cp1="unchanged", w1="residue", w2="reverted", w3="residue", w4="committed")
    assert all("cannot be reached" in run.report[name]["cause"] for name in ("w1", "w2", "w3"))
    assert run.report["w3"]["failed_task"] == "Check"
    assert "may still hold its kubelet's key" in run.report["w3"]["left"][-1]
    assert sorted(observe.nodes(first)) == ["n1", "n14"]
    assert observe.objects(first, "secrets") == []

    for worker in workers:
        reconnect(worker)
    controller.play("recover").expect(cp1="unchanged", w1="reverted", w2="unchanged", w3="reverted", w4="unchanged")

    assert [*map(observe.host_state, workers[:3])] == before
    assert sorted(observe.nodes(first)) == sorted(observe.heartbeats(first)) == ["n1", "n14"]
    assert observe.cluster_state(first)["our keys"] == []


def test_ssh_that_is_cut_after_the_add_leaves_no_learner_and_the_same_job_then_joins(lab, controller):
    first, *others = bare.cluster(lab, 3)
    [joiner] = bare.blank_hosts(lab, 4)
    controller.inventory("cp1", "cp2", "cp3", "cp4")
    before, wire = observe.cluster_state(first), tripwire.Tripwire()

    def cut(_):
        joiner.sh(REFUSE)

    wire.after["add"] = cut
    with wire.on(first, *others, joiner):
        run = controller.play("join", "-lcp4", **wire.variables).expect(cp4="residue")

    assert "removed the etcd member" in run.report["cp4"]["undone"]
    assert "may still hold the cluster's CA keys" in run.report["cp4"]["left"][-1]
    assert observe.cluster_state(first) == before

    reconnect(joiner)
    controller.variables["cleanjoin_step_timeout"] = 30
    controller.play("join", "-lcp4").expect(cp4="committed")

    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n3", "n4"]


@pytest.mark.parametrize("since", ["the verify tasks", "the run"])
def test_a_revert_whose_address_leads_to_a_healthy_control_plane_does_not_touch_it(lab, controller, since):
    first = bare.cluster(lab, 2)[0]
    [joiner] = bare.blank_hosts(lab, 3)
    controller.inventory("cp1", "cp2", "cp3")
    controller.variables.update(cleanjoin_step_timeout=25, cleanjoin_tasks_timeout=10)
    wrong = {"ansible_host": first.address}

    def vitals():
        return first.sh(
            "find /etc/kubernetes -type f -exec sha256sum {} +; pgrep -x 'etcd|kubelet|kube-apiserver'"
        ).stdout

    before, blank = (vitals(), observe.members(first)), observe.host_state(joiner)
    with writing_to(first):
        if since == "the verify tasks":
            verify = controller.write("verify.yml", [{"ansible.builtin.set_fact": wrong}, FAIL])
            run = controller.play("join", "-lcp3", cleanjoin_verify_tasks=verify)
        else:
            verify = controller.write("verify.yml", [FAIL])
            controller.play("join", "-lcp3", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep")
            controller.inventory("cp1", "cp2", "cp3", cp3=wrong)
            kept = observe.members(first)
            # Its kubelet is alive, and its journal cannot be read.
            entry = controller.play("recover", "-lcp3").expect(cp3="needs_operator").report["cp3"]
            assert ("leads to another machine" in entry["left"][1], observe.members(first)) == (True, kept)
            assert "its address" in entry["next_steps"][0]
            run = controller.play("recover", "-lcp3", cleanjoin_in_use="revert")

    run.expect(cp3="residue")
    assert "leads to another machine" in run.report["cp3"]["left"][0]
    assert (vitals(), observe.members(first)) == before
    assert first.sh("ls /var/lib/cleanjoin", check=False).stdout == ""

    controller.inventory("cp1", "cp2", "cp3")
    controller.play("recover", "-lcp3").expect(cp3="reverted")
    assert observe.host_state(joiner) == blank


def test_after_a_cancel_the_same_job_joins_its_hosts_and_recover_finds_one_that_is_gone_for_good(lab, controller):
    [first] = bare.cluster(lab, 1)
    *_, gone = workers = bare.blank_hosts(lab, 11, 12, 13)
    controller.inventory("cp1", "w1", "w2", "w3")
    controller.variables.update(cleanjoin_step_timeout=20, cleanjoin_tasks_timeout=10)
    hang = controller.write("verify.yml", [{"ansible.builtin.shell": "touch /tmp/verifying; sleep 8"}])
    with controller.in_background("join", cleanjoin_verify_tasks=hang):
        observe.until("the verify task", lambda: all(it.sh("ls /tmp/verifying", check=False).stdout for it in workers))
        controller.cancel()
    cancelled = {name: node["metadata"]["uid"] for name, node in observe.nodes(first).items()}
    gone.off()
    successor = controller.colleague()
    successor.inventory("cp1", "w1", "w2")

    successor.play("cluster").expect(cp1="unchanged", w1="committed", w2="committed")

    nodes = observe.nodes(first)
    assert [name for name in sorted(nodes) if nodes[name]["metadata"]["uid"] == cancelled[name]] == ["n1", "n13"]

    run = successor.play("recover")

    [stray] = (entry for name, entry in run.report.items() if name.startswith("w3 "))
    assert (run.status != 0, stray["outcome"]) == (True, "residue")
    assert sorted(observe.nodes(first)) == ["n1", "n11", "n12"]
    assert observe.cluster_state(first)["our keys"] == observe.objects(first, "secrets") == []
    successor.play("recover").expect(cp1="unchanged", w1="unchanged", w2="unchanged")
