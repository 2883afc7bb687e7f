"""Two jobs at once, from controllers that share nothing."""

import threading

import pytest

from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.writer import writing_to


def meeting_at(step, *hosts):
    """Holds each host's run at the step, until all have reached it."""
    barrier, wires = threading.Barrier(len(hosts), timeout=120), [tripwire.Tripwire() for _ in hosts]

    def wait(_):
        barrier.wait()

    for wire in wires:
        wire.before[step] = wait
    return wires


def test_three_control_planes_dwindle_to_one_and_two_jobs_bring_the_others_back_at_once(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    observe.etcdctl(first, "put", "/last", "write")
    dead = observe.member_id(first, "n3")
    third = bare.reimage(lab, third)
    observe.until("the Node to go", lambda: not observe.kubectl(first, "delete", "node", "n3", check=False).returncode)
    controller.inventory("cp1", "cp2")
    controller.play("reconcile").expect(cp1="unchanged", cp2="unchanged", **{f"etcd member {dead} (n3)": "committed"})
    assert observe.voters(first) == ["n1", "n2"]

    joiners = [bare.reimage(lab, second), third]
    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")
    assert observe.voters(first) == ["n1"]
    observe.until("the API server", lambda: observe.is_ready(first))

    controller.inventory("cp1", "cp2", "cp3")
    one, other = meeting_at("begin", *joiners)

    with (
        writing_to(first),
        one.on(first, joiners[0]),
        other.on(joiners[1]),
        controller.colleague().in_background("replace", cleanjoin_hosts="cp2", **one.variables) as job,
    ):
        runs = {"cp3": controller.play("join", "-lcp3", **other.variables), "cp2": job.result()}

    for name, run in runs.items():
        run.expect(**{name: "committed"})
    assert "it is held by cp2 (attempt" in runs["cp3"].output or "it is held by cp3 (attempt" in runs["cp2"].output
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2", "n3"]
    assert observe.cluster_state(first)["our keys"] == []
    assert observe.etcdctl(third, "get", "/last", "--print-value-only").stdout == "write\n"


@pytest.mark.exhaustive
def test_a_removal_whose_helper_another_job_removes_goes_on_through_a_third_host(lab, controller):
    first, second, third = bare.cluster(lab, 3)
    controller.inventory("cp2", "cp1", "cp3")  # So cp2 is the first choice of the job that removes cp3.
    is_waiting, one, other = threading.Event(), tripwire.Tripwire(), tripwire.Tripwire()
    one.after["claim_leaver"] = lambda _: is_waiting.wait(120) and None
    other.before["claim_leaver"] = lambda _: is_waiting.set()

    with (
        writing_to(first),
        one.on(first, third),
        other.on(second),
        controller.colleague().in_background("remove", cleanjoin_hosts="cp2", **one.variables) as job,
    ):
        observe.until("the claim", lambda: "/cleanjoin/claim" in observe.cluster_state(first)["our keys"])
        run = controller.play("remove", cleanjoin_hosts="cp3", **other.variables)

    job.result().expect(cp2="committed")
    assert "The control plane n2, through which this ran, has left" in run.expect(cp3="committed").output
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1"]


@pytest.mark.exhaustive
def test_recover_leaves_alone_a_job_that_is_in_its_verify_tasks(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    verify = controller.write("verify.yml", [{"ansible.builtin.shell": "touch /tmp/verifying; sleep 60"}])
    # This one does not know the joiner, and has only the cluster to go by.
    stranger = controller.colleague()
    stranger.inventory("cp1")

    with controller.in_background("join", cleanjoin_verify_tasks=verify, cleanjoin_step_timeout=25) as job:
        observe.until("the verify task", lambda: joiner.sh("ls /tmp/verifying", check=False).stdout, 300)
        with stranger.in_background("recover") as blind:
            recovery = controller.colleague().play("recover")

    job.result().expect(cp1="unchanged", cp2="committed")
    recovery.expect(cp1="unchanged", cp2="skipped")
    assert "is live" in recovery.report["cp2"]["cause"]
    blind.result().expect(cp1="unchanged", **{f"cp2 (attempt {recovery.report['cp2']['attempt']})": "skipped"})
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1", "n2"]


@pytest.mark.exhaustive
def test_a_nameless_learner_whose_etcd_takes_90_s_to_start_is_not_taken_for_abandoned(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    joiner.write("/etc/systemd/system/kubelet.service.d/slow.conf", "[Service]\nExecStart=\nExecStart=/bin/sh /slow\n")
    arguments = "$KUBELET_KUBECONFIG_ARGS $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS"
    joiner.write("/slow", f"until [ -e /tmp/go ]; do sleep 0.5; done; exec kubelet {arguments}\n")
    joiner.run("systemctl", "daemon-reload")
    controller.inventory("cp1", "cp2")

    with controller.in_background("join") as job:
        learner = observe.until(
            "the learner", lambda: [it for it, (name, *_) in observe.members(first).items() if not name]
        )
        joiner.run("sleep", "30")
        with (
            controller.colleague().in_background("recover") as recovery,
            controller.colleague().in_background("cleanup", cleanjoin_hosts="cp2") as cleanup,
        ):
            audit = controller.colleague().play("audit").expect_faults()
            joiner.sh("sleep 50; touch /tmp/go")

    assert audit.audit["rows"][1]["member"]["id"] == learner[0]
    assert "is live" in cleanup.result().expect(cp2="refused").report["cp2"]["cause"]
    recovery.result().expect(cp1="unchanged", cp2="skipped")
    job.result().expect(cp1="unchanged", cp2="committed")
    assert observe.members(first)[learner[0]] == ("n2", "https://10.77.0.2:2380", "voter")


@pytest.mark.exhaustive
def test_a_job_gives_up_on_a_kept_attempts_claim_and_recover_ends_that(lab, controller, first):
    joiners = bare.blank_hosts(lab, 2, 3)
    controller.inventory("cp1", "cp2", "cp3")
    before = observe.cluster_state(first), [*map(observe.host_state, joiners)]
    verify = controller.write("verify.yml", [{"ansible.builtin.fail": {}}])
    controller.play("join", "-lcp2", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep").expect(cp2="kept")

    run = controller.play("join", "-lcp3", cleanjoin_step_timeout=5).expect(cp3="reverted")

    assert "held by cp2" in run.report["cp3"]["cause"]
    for playbook in ("recover", "cluster"):
        check = controller.play(playbook, "--check")
        assert (check.status, check.report["cp2"]["planned"][:14]) == (0, "finish attempt")
    assert observe.voters(first) == ["n1", "n2"]

    controller.play("recover").expect(cp1="unchanged", cp2="reverted", cp3="unchanged")

    assert (observe.cluster_state(first), [*map(observe.host_state, joiners)]) == before
    controller.play("recover").expect(cp1="unchanged", cp2="unchanged", cp3="unchanged")


@pytest.mark.exhaustive
def test_of_two_bootstraps_at_once_at_most_one_founds_a_cluster(lab, controller):
    hosts = bare.blank_hosts(lab, 1, 2)
    controller.inventory("cp1", "cp2")
    before = [*map(observe.host_state, hosts)]
    # Both have found the inventory blank by then.
    one, other = meeting_at("begin", *hosts)
    # So that either could succeed.
    colleague = controller.colleague()
    colleague.write("kubeadm.yaml", (controller.folder / "kubeadm.yaml").read_text().replace("10.77.0.1", "10.77.0.2"))

    with one.on(hosts[0]), other.on(hosts[1]), colleague.in_background("bootstrap", "-lcp2", **other.variables) as job:
        outcomes = controller.play("bootstrap", "-lcp1", **one.variables).outcomes | job.result().outcomes

    assert sorted(outcomes.values()) == ["committed", "reverted"]
    for host, state in zip(hosts, before, strict=True):
        if outcomes[f"cp{host.number}"] == "committed":
            assert observe.voters(host) == [host.name]
        else:
            assert observe.host_state(host) == state
